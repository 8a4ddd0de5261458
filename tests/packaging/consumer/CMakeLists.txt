# A user's project. It takes gramian from a git URL if given one, and otherwise from an installation.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(GRAMIAN_URL)
  include(FetchContent)
  FetchContent_Declare(gramian GIT_REPOSITORY ${GRAMIAN_URL} GIT_TAG ${GRAMIAN_TAG})
  FetchContent_MakeAvailable(gramian)
else()
  find_package(gramian 1.0 REQUIRED)
endif()

add_executable(heavy_tails heavy_tails.cpp)
target_link_libraries(heavy_tails PRIVATE gramian::gramian)
# Under these flags Eigen allocates and aligns differently from the library, which must not matter.
target_compile_options(heavy_tails PRIVATE -march=native -fsanitize=address)
target_link_options(heavy_tails PRIVATE -fsanitize=address)
