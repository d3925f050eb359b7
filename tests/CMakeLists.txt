find_package(doctest REQUIRED)

# Files under a data/ folder are inputs of the tests, not parts of this program.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX "(^|/)data/")
add_executable(tilesmith_tests ${sources})
target_link_libraries(tilesmith_tests PRIVATE tilesmith_cli doctest::doctest)
target_precompile_headers(tilesmith_tests PRIVATE ${common_headers} <doctest/doctest.h>)
target_compile_options(tilesmith_tests PRIVATE -O0)
target_compile_definitions(tilesmith_tests PRIVATE TILESMITH_SOURCE="${PROJECT_SOURCE_DIR}")
set_target_properties(tilesmith_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(tilesmith_tests tilesmith)

configure_file(register.cmake.in register.cmake @ONLY)
set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/register.cmake)

if(TILESMITH_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/python)
  set_tests_properties(python PROPERTIES ENVIRONMENT
    "PYTHONPATH=${PROJECT_BINARY_DIR}/site;TILESMITH_CACHE=${PROJECT_BINARY_DIR}/test-cache")
endif()

# The unit tests again, under ASan and UBSan. Only the code that they test is compiled a second
# time, and those tests that instantiate runtime/. The other tests' objects are linked as they are,
# and come later, so that of two copies of a function the linker keeps the checked one.
file(GLOB_RECURSE checked CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ../support/*.cpp
  ../generator/*.cpp ../db/*.cpp ../tuner/search/*.cpp ../tuner/formats/*.cpp)
add_executable(tilesmith_sanitized_tests EXCLUDE_FROM_ALL ${checked}
  ../tuner/campaign/campaign.cpp ../tuner/cli/table.cpp
  ../tuner/measure/race.cpp ../tuner/measure/statistics.cpp
  runtime/choice_test.cpp runtime/dispatcher_test.cpp runtime/plan_test.cpp)
string(JOIN | unit_tests common/ support/arrays_ db/ fuzz/
  "generator/(expression/|export/dispatch|space/|t1/values|workbench)"
  "generator/manifest/(manifest|single_file|sources)"
  "tuner/search/(cost_model|family_budget|generated|strategy)"
  tuner/formats/formats_ tuner/cli/table_ tuner/campaign/campaign_ tuner/measure/race_)
tilesmith_group_by_folder(tilesmith_sanitized_tests checked ${checked})
list(FILTER sources EXCLUDE REGEX "^common/")  # doctest's own code is compiled there.
tilesmith_group_by_folder(tilesmith_tests "" ${sources})
list(FILTER sources INCLUDE REGEX "^(${unit_tests})")
tilesmith_group_by_folder(tilesmith_tests unit_ ${sources})
set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
target_link_libraries(tilesmith_sanitized_tests PRIVATE ${sanitizers} -Wl,-z,muldefs
  "$<FILTER:$<TARGET_OBJECTS:tilesmith_tests>,INCLUDE,unity_unit_|\\.dir/[./]*(${unit_tests})>"
  tilesmith_cli Eigen3::Eigen doctest::doctest)
target_precompile_headers(tilesmith_sanitized_tests PRIVATE ${common_headers})
target_compile_options(tilesmith_sanitized_tests PRIVATE -O0 -g1 ${sanitizers})
target_compile_definitions(tilesmith_sanitized_tests PRIVATE _GLIBCXX_ASSERTIONS)
set_target_properties(tilesmith_sanitized_tests PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  EXPORT_COMPILE_COMMANDS OFF)  # Or clang-tidy would read these files twice.
add_dependencies(tilesmith_sanitized_tests tilesmith_tests)
