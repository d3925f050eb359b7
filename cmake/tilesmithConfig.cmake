# For find_package(tilesmith): the program as tilesmith::tilesmith, tilesmith::library, and
# tilesmith_add_header().
@PACKAGE_INIT@
include("${CMAKE_CURRENT_LIST_DIR}/tilesmithTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/TilesmithHeader.cmake")

if(NOT TARGET tilesmith::library)
  add_library(tilesmith::library INTERFACE IMPORTED)
  target_compile_features(tilesmith::library INTERFACE cxx_std_20)
  target_include_directories(tilesmith::library INTERFACE "@PACKAGE_CMAKE_INSTALL_INCLUDEDIR@")
  target_compile_definitions(tilesmith::library INTERFACE
    "TILESMITH_PROGRAM=\"$<TARGET_FILE:tilesmith::tilesmith>\"")
  foreach(tilesmith_part tuner generator db support fmt)
    target_link_libraries(tilesmith::library INTERFACE
      "@PACKAGE_CMAKE_INSTALL_LIBDIR@/tilesmith/libtilesmith_${tilesmith_part}.a")
  endforeach()
  # By name, so that a project that wants only the program needs none of them, and a shared library
  # gets their shared forms.
  target_link_libraries(tilesmith::library INTERFACE
    sqlite3 yaml-cpp xxhash csv lz4 png z netpbm ${CMAKE_DL_LIBS} pthread)
endif()
