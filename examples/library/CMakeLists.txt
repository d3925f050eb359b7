# cmake -S examples/library -B out -DCMAKE_PREFIX_PATH=PREFIX && cmake --build out && out/tune_gemm
cmake_minimum_required(VERSION 3.25)
project(tune_gemm LANGUAGES CXX)

find_package(tilesmith 0.1 REQUIRED)
add_executable(tune_gemm tune_gemm.cpp)
target_link_libraries(tune_gemm PRIVATE tilesmith::library)
