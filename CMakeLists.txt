cmake_minimum_required(VERSION 3.25)
project(gramian VERSION 1.0.0 LANGUAGES CXX
        DESCRIPTION "Robust kernel PCA, covariance and spectral regression")

option(GRAMIAN_BUILD_CLI "Build the gramian command" ${PROJECT_IS_TOP_LEVEL})
option(GRAMIAN_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(GRAMIAN_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(GRAMIAN_BUILD_PYTHON "Build the Python package in python/ under the build folder" OFF)
option(GRAMIAN_UNITY "Compile each folder as one unit, which makes a clean build much faster" ON)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
include(GNUInstallDirs)

# Compiler settings and private headers for the project's own targets.
add_library(gramian_internal INTERFACE)
target_compile_features(gramian_internal INTERFACE cxx_std_20)
target_compile_options(gramian_internal INTERFACE -Wall -Wextra -Wshadow)
target_compile_definitions(gramian_internal INTERFACE EIGEN_DONT_PARALLELIZE)
target_include_directories(gramian_internal INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)

# Adds the .cpp files of a folder to a target, as one unity group.
function(gramian_add_folder target folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  target_sources(${target} PRIVATE ${sources})
  cmake_path(ABSOLUTE_PATH folder NORMALIZE)
  string(REGEX REPLACE "/$" "" folder ${folder})
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${GRAMIAN_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

add_subdirectory(src)
if(SKBUILD)
  return()
endif()
if(GRAMIAN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
