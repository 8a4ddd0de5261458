# Every example is a program that uses the public headers alone, and a test.
file(GLOB examples CONFIGURE_DEPENDS *.cpp papers/*.cpp)
foreach(source ${examples})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE gramian::gramian)
  add_test(NAME example_${name} COMMAND ${name})
endforeach()

# This one times the library against the very BLAS that it links.
add_executable(update_cost benchmarks/update_cost.cpp)
target_include_directories(update_cost SYSTEM PRIVATE ${GRAMIAN_OPENBLAS_INCLUDE})
target_link_libraries(update_cost PRIVATE gramian::gramian ${GRAMIAN_OPENBLAS})
add_test(NAME example_update_cost COMMAND update_cost 2000 20)

# And this one times its inner loops, so it includes the library's own headers.
find_package(hwy CONFIG REQUIRED)
add_executable(inner_loops benchmarks/inner_loops.cpp)
target_include_directories(inner_loops PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(inner_loops PRIVATE gramian gramian_internal hwy::hwy)
add_test(NAME example_inner_loops COMMAND inner_loops 1024)
