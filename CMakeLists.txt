cmake_minimum_required(VERSION 3.25)
project(tilesmith VERSION 0.1.0 LANGUAGES CXX)

option(TILESMITH_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TILESMITH_INSTALL "Add the rules for installing" ${PROJECT_IS_TOP_LEVEL})
option(TILESMITH_PYTHON "Build the Python package" OFF)
option(TILESMITH_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
else()
  # The build type is the other project's to choose, but a tuner without optimisation is slow.
  add_compile_options($<$<CONFIG:>:-O2>)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

# Parsing these takes longer than compiling most of our files.
set(common_headers <algorithm> <chrono> <cmath> <condition_variable> <deque> <filesystem> <fstream>
  <functional> <future> <map> <memory> <mutex> <numeric> <optional> <random> <set> <span> <sstream>
  <string> <thread> <variant> <vector> <fmt/format.h>)

# The libraries may be linked into a shared one. That is no reason to inline less.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-semantic-interposition)

# Everything links statically, so that the program runs on cluster nodes that have none of it.
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_path(CLI11_INCLUDE CLI/CLI.hpp REQUIRED)
foreach(library sqlite3 yaml-cpp xxhash boost_context png z netpbm csv lz4)
  find_library(${library}_ARCHIVE lib${library}.a REQUIRED)
endforeach()

# The GPU libraries load at run time and are declared in this tree: no toolkit is needed to build.
add_library(tilesmith_runtime INTERFACE)
target_include_directories(tilesmith_runtime INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(tilesmith_runtime INTERFACE ${CMAKE_DL_LIBS} Threads::Threads)
target_compile_options(tilesmith_runtime INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>  # GCC 12 raises it wrongly on string concatenation.
  $<$<BOOL:${TILESMITH_WERROR}>:-Werror>)

add_library(tilesmith_fmt STATIC cmake/fmt.cpp)
target_include_directories(tilesmith_fmt SYSTEM PUBLIC
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
# Or clang would keep only one of a destructor's symbols.
target_compile_options(tilesmith_fmt PRIVATE
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -mno-constructor-aliases>")

include(cmake/Unity.cmake)

function(tilesmith_library folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "^${folder}/cli/|/(main|fibers|injected/.*)\\.cpp$")
  add_library(tilesmith_${name} STATIC ${sources})
  target_link_libraries(tilesmith_${name} PUBLIC tilesmith_runtime tilesmith_fmt ${ARGN})
  target_precompile_headers(tilesmith_${name} PRIVATE ${common_headers})
  tilesmith_group_by_folder(tilesmith_${name} "" ${sources})
endfunction()

tilesmith_library(support ${xxhash_ARCHIVE} ${csv_ARCHIVE})
tilesmith_library(db tilesmith_support ${sqlite3_ARCHIVE})
tilesmith_library(generator tilesmith_support ${yaml-cpp_ARCHIVE} ${lz4_ARCHIVE}
  nlohmann_json::nlohmann_json)
tilesmith_library(tuner tilesmith_generator tilesmith_db)
target_link_libraries(tilesmith_tuner PRIVATE Eigen3::Eigen
  ${png_ARCHIVE} ${z_ARCHIVE} ${netpbm_ARCHIVE})
tilesmith_library(tuner/cli tilesmith_tuner)
# It mostly waits, and -O1 builds it a fifth sooner. There GCC 12 misreads an optional Value.
target_compile_options(tilesmith_cli PRIVATE $<$<CONFIG:Release>:-O1>
  $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
target_include_directories(tilesmith_cli SYSTEM PRIVATE ${CLI11_INCLUDE})
foreach(library tilesmith_tuner tilesmith_cli)
  target_compile_definitions(${library} PRIVATE TILESMITH_VERSION="${PROJECT_VERSION}")
endforeach()

# Every kernel that is compiled for the host links this object, which has Boost.Context inside.
add_library(tilesmith_fibers OBJECT tuner/backend/host/fibers.cpp)
target_link_libraries(tilesmith_fibers PRIVATE tilesmith_runtime)
set_target_properties(tilesmith_fibers PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_compile_options(tilesmith_fibers PRIVATE -g0 -fno-sanitize=all)
add_custom_command(OUTPUT fibers.o
  COMMAND ${CMAKE_LINKER} -r -o fibers.o $<TARGET_OBJECTS:tilesmith_fibers> ${boost_context_ARCHIVE}
  DEPENDS tilesmith_fibers $<TARGET_OBJECTS:tilesmith_fibers>)

# `capture` has the driver load this into a user's program. It shares no symbol with that program,
# whose libstdc++ may be older.
add_library(tilesmith_recorder MODULE tuner/capture/injected/recorder.cpp)
target_link_libraries(tilesmith_recorder PRIVATE tilesmith_runtime)
set_target_properties(tilesmith_recorder PROPERTIES
  PREFIX "" OUTPUT_NAME recorder LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}>)
target_compile_options(tilesmith_recorder PRIVATE -g0 -fno-sanitize=all -ffunction-sections)
file(CONFIGURE OUTPUT recorder.map CONTENT "{ global: InitializeInjection; local: *; };")
target_link_options(tilesmith_recorder PRIVATE -s -fno-sanitize=all -static-libstdc++ -static-libgcc
  LINKER:--gc-sections,-z,nodelete,--version-script=${PROJECT_BINARY_DIR}/recorder.map)

include(cmake/Embed.cmake)
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  templates/* runtime/* tuner/report/page/* python/tilesmith/_reference.py)
list(TRANSFORM embedded REPLACE "^.+$" "\\0=${PROJECT_SOURCE_DIR}/\\0")
tilesmith_embed(${PROJECT_BINARY_DIR}/embedded.cpp ${embedded}
  fibers.o=${PROJECT_BINARY_DIR}/fibers.o recorder.so=${PROJECT_BINARY_DIR}/recorder.so)
add_dependencies(tilesmith_support tilesmith_recorder)
target_sources(tilesmith_support PRIVATE ${PROJECT_BINARY_DIR}/embedded.cpp)

add_executable(tilesmith tuner/cli/main.cpp)
target_link_libraries(tilesmith PRIVATE tilesmith_cli)
add_executable(tilesmith::tilesmith ALIAS tilesmith)
include(cmake/TilesmithHeader.cmake)

include(cmake/Library.cmake)

if(TILESMITH_PYTHON)
  add_subdirectory(python)
endif()

if(TILESMITH_INSTALL)
  include(cmake/Install.cmake)
endif()

if(TILESMITH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
