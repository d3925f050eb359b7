# The extension links the libraries that the program does, so it costs one more source file.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# With this folder on its path, Python imports the package from the build tree.
set(site ${PROJECT_BINARY_DIR}/site)

nanobind_add_module(_native NB_STATIC NOMINSIZE NB_SUPPRESS_WARNINGS native.cpp)
target_link_libraries(_native PRIVATE tilesmith_tuner)
target_compile_definitions(_native PRIVATE TILESMITH_VERSION="${PROJECT_VERSION}")
# The interpreter has an SQLite of its own, among others.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${site}/tilesmith)

# Distributions' static yaml-cpp cannot go into a shared object, so the package carries the shared one.
find_library(yaml-cpp_SHARED libyaml-cpp.so REQUIRED)
file(READ_SYMLINK ${yaml-cpp_SHARED} yaml_name)
cmake_path(GET yaml_name FILENAME yaml_name)
configure_file(${yaml-cpp_SHARED} ${site}/tilesmith/${yaml_name} COPYONLY)
target_link_options(_native PRIVATE LINKER:--push-state,--no-as-needed,${yaml-cpp_SHARED},--pop-state)
set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
# A RUNPATH would hide the interpreter's RPATH, through which conda finds its newer libstdc++.
target_link_options(_native PRIVATE LINKER:--disable-new-dtags)

add_custom_target(tilesmith_python ALL
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/tilesmith ${site}/tilesmith
  COMMAND ${CMAKE_COMMAND} -E make_directory ${site}/tilesmith/bin
  COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:tilesmith> ${site}/tilesmith/bin
  DEPENDS _native tilesmith)

if(SKBUILD)
  install(TARGETS _native DESTINATION tilesmith)
  install(FILES ${site}/tilesmith/${yaml_name} DESTINATION tilesmith)
  install(TARGETS tilesmith DESTINATION tilesmith/bin)
endif()
