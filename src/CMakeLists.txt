include(dependencies.cmake)

# gramian_objects is compiled once. The shared library wraps it; the Python module embeds it.
add_library(gramian_objects OBJECT)
gramian_add_folders(gramian_objects features data linalg kernel kernel/kinds features gram)
gramian_add_folders(gramian_objects graphs cells graph models/spectral)
gramian_add_folders(gramian_objects stages operator solve solve/filters robust robust/policies estimators select)
gramian_add_folders(gramian_objects learning metric loss outliers)
gramian_add_folders(gramian_objects regression models/regression models/classes models/running)
gramian_add_folders(gramian_objects models plan options models models/pca models/covariance models/outliers)
gramian_add_folders(gramian_objects plumbing core io table explain theory)
# Highway includes these files once for each instruction set, so they stay out of unity builds.
file(GLOB simd_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*.cpp)
target_sources(gramian_objects PRIVATE ${simd_sources})

set_target_properties(gramian_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
# Under the sanitizers, this makes the tests five times faster.
target_compile_options(gramian_objects PRIVATE $<$<CONFIG:Sanitize>:-O1>)
# Optimised even inside a project that names no build type; the inner loops are so in every build.
target_compile_options(gramian_objects PRIVATE -fno-semantic-interposition $<$<CONFIG:>:-O2>)
set_source_files_properties(${simd_sources} PROPERTIES COMPILE_OPTIONS -O2)
set_source_files_properties(linalg/platform.cpp PROPERTIES COMPILE_DEFINITIONS GRAMIAN_VERSION="${PROJECT_VERSION}")
target_include_directories(gramian_objects PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(gramian_objects SYSTEM PRIVATE ${GRAMIAN_SPECTRA_INCLUDE} ${GRAMIAN_OPENBLAS_INCLUDE}
                                                  ${GRAMIAN_UTF8PROC_INCLUDE})
target_link_libraries(gramian_objects PUBLIC gramian_internal
                      PRIVATE OpenMP::OpenMP_CXX hwy::hwy ZLIB::ZLIB ${GRAMIAN_UTF8PROC} ${GRAMIAN_OPENBLAS} ${CMAKE_DL_LIBS})
target_link_libraries(gramian_internal INTERFACE Eigen3::Eigen fmt::fmt nlohmann_json::nlohmann_json)

if(SKBUILD OR GRAMIAN_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(SKBUILD)
  return()
endif()

add_library(gramian SHARED)
add_library(gramian::gramian ALIAS gramian)
target_compile_features(gramian PUBLIC cxx_std_20)
target_include_directories(gramian PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                          $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(gramian PUBLIC Eigen3::Eigen PRIVATE $<BUILD_INTERFACE:gramian_objects>)
target_link_options(gramian PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/gramian.map)
set_target_properties(gramian PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                                         INSTALL_RPATH_USE_LINK_PATH ON)

include(CMakePackageConfigHelpers)
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gramian)
configure_package_config_file(gramianConfig.cmake.in gramianConfig.cmake INSTALL_DESTINATION ${config_folder})
write_basic_package_version_file(gramianConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS gramian EXPORT gramianTargets)
install(EXPORT gramianTargets NAMESPACE gramian:: DESTINATION ${config_folder})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/gramian TYPE INCLUDE)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gramianConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/gramianConfigVersion.cmake
        DESTINATION ${config_folder})
