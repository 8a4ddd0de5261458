find_package(doctest 2.4 CONFIG QUIET)
if(NOT doctest_FOUND)
  message(STATUS "doctest was not found (sudo apt-get install doctest-dev), so the tests are not built")
  return()
endif()
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

# The tests spend their time in the library, so optimising them would only slow the build.
add_compile_options(-O0)

add_library(test_support OBJECT)
gramian_add_folder(test_support support)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC gramian gramian_internal doctest::doctest)

# One program for each folder. Tests that read the shared data skip, and say so, if it is absent.
set(GRAMIAN_SHARED ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "The folder of shared data and reference values")
function(gramian_add_tests folder)
  add_executable(test_${folder})
  gramian_add_folder(test_${folder} ${folder})
  target_link_libraries(test_${folder} PRIVATE test_support ${ARGN})
  add_test(NAME ${folder} COMMAND test_${folder})
  set_tests_properties(${folder} PROPERTIES
                       ENVIRONMENT "GRAMIAN_SHARED=${GRAMIAN_SHARED};GRAMIAN_TESTS=${CMAKE_CURRENT_SOURCE_DIR}")
endfunction()

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(hwy CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
gramian_add_tests(core OpenMP::OpenMP_CXX)
gramian_add_tests(kernel hwy::hwy)
gramian_add_tests(io ZLIB::ZLIB)
foreach(folder projection gram filter pca regression theory contract)
  gramian_add_tests(${folder})
endforeach()
