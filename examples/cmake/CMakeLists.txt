# Builds ../gemm.cpp on a header that is made from a database at build time.
#
#   tilesmith tune configs/quickstart.yaml --db tuned.db
#   cmake -S examples/cmake -B example -DDATABASE=tuned.db && cmake --build example
#
# That takes an installed tilesmith. With -DREPOSITORY=URL it fetches and builds one instead.
cmake_minimum_required(VERSION 3.25)
project(gemm_example LANGUAGES CXX)

set(DATABASE tuned.db CACHE FILEPATH "Has a winner for gemm in f32")
set(REPOSITORY "" CACHE STRING "The git URL of tilesmith")
set(REVISION main CACHE STRING "Its branch, tag or commit")

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(tilesmith GIT_REPOSITORY "${REPOSITORY}" GIT_TAG "${REVISION}")
  FetchContent_MakeAvailable(tilesmith)
else()
  find_package(tilesmith 0.1 REQUIRED)
endif()

tilesmith_add_header(tuned_gemm OPERATION gemm DATABASE "${DATABASE}")
add_executable(gemm ../gemm.cpp)
target_link_libraries(gemm PRIVATE tuned_gemm)

# The header does not need the driver at link time. This example allocates its memory with it.
find_library(GPU_DRIVER NAMES libcuda.so.1 amdhip64 PATHS /opt/rocm/lib)
if(GPU_DRIVER)
  target_link_libraries(gemm PRIVATE "${GPU_DRIVER}")
endif()
