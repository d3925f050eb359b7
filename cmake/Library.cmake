# tilesmith::library, for programs that include <tilesmith/tilesmith.hpp>. The installed one is
# in tilesmithConfig.cmake.
add_library(tilesmith_library INTERFACE)
add_library(tilesmith::library ALIAS tilesmith_library)
target_compile_features(tilesmith_library INTERFACE cxx_std_20)
target_include_directories(tilesmith_library INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
# LINK_ONLY keeps this project's warning options out of the user's build.
target_link_libraries(tilesmith_library INTERFACE $<LINK_ONLY:tilesmith_tuner>)
target_compile_definitions(tilesmith_library INTERFACE
  "TILESMITH_PROGRAM=\"$<TARGET_FILE:tilesmith>\"")
add_dependencies(tilesmith_library tilesmith)
