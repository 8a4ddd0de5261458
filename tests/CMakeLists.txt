find_package(doctest 2.4 CONFIG QUIET)
if(NOT doctest_FOUND)
  message(STATUS "doctest was not found (sudo apt-get install doctest-dev), so the tests are not built")
  return()
endif()
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(hwy CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

# The tests spend their time in the library, so optimising them would only slow the build.
add_compile_options(-O0)

add_executable(gramian_tests)
gramian_add_folders(gramian_tests support support)
set(stages core kernel projection gram robust filter solve metric plan io)
set(models contract harmless pca spectral regression operator theory)
gramian_add_folders(gramian_tests stages ${stages})
gramian_add_folders(gramian_tests models ${models})
target_include_directories(gramian_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR})
target_link_libraries(gramian_tests PRIVATE gramian gramian_internal doctest::doctest OpenMP::OpenMP_CXX hwy::hwy
                                            ZLIB::ZLIB)

# One test for each folder. Cases that read the shared data skip, and say so, if it is absent.
set(GRAMIAN_SHARED ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "The folder of shared data and reference values")
foreach(folder ${stages} ${models})
  add_test(NAME ${folder} COMMAND gramian_tests --source-file=*tests/${folder}/*)
  set_tests_properties(${folder} PROPERTIES FAIL_REGULAR_EXPRESSION "test cases: +0 "
                       ENVIRONMENT "GRAMIAN_SHARED=${GRAMIAN_SHARED};GRAMIAN_TESTS=${CMAKE_CURRENT_SOURCE_DIR}")
endforeach()

# A program written against release 1.0.0, with the public headers alone.
add_executable(gramian_release_program release/program.cpp)
target_link_libraries(gramian_release_program PRIVATE gramian::gramian)
add_test(NAME release COMMAND gramian_release_program)
