# The program has its templates inside, so it is complete by itself. The rest is the library,
# and what is there to be read.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tilesmith)
install(TARGETS tilesmith EXPORT tilesmithTargets)
install(EXPORT tilesmithTargets NAMESPACE tilesmith:: DESTINATION ${package_folder})
write_basic_package_version_file(tilesmithConfigVersion.cmake COMPATIBILITY SameMinorVersion)
configure_package_config_file(cmake/tilesmithConfig.cmake package/tilesmithConfig.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
install(FILES ${PROJECT_BINARY_DIR}/package/tilesmithConfig.cmake cmake/TilesmithHeader.cmake
  ${PROJECT_BINARY_DIR}/tilesmithConfigVersion.cmake DESTINATION ${package_folder})

install(TARGETS tilesmith_tuner tilesmith_generator tilesmith_db tilesmith_support tilesmith_fmt
  ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/tilesmith)
install(DIRECTORY include/tilesmith TYPE INCLUDE)
install(FILES support/error.hpp support/reporter.hpp
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tilesmith/support)

# These stay side by side, since the manual links to the others.
set(shared_folder ${CMAKE_INSTALL_DATADIR}/tilesmith)
install(FILES README.md CHANGELOG.md DESTINATION ${shared_folder})
install(DIRECTORY configs docs examples templates DESTINATION ${shared_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Code-generating GPU autotuner")
  set(CPACK_PACKAGE_DESCRIPTION
    "Tunes GPU kernels, keeps the results in SQLite, and exports the winners as a C++ header.")
  set(CPACK_PACKAGE_CONTACT tilesmith CACHE STRING "The Debian package's maintainer")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS g++)  # For --device host.
  include(CPack)
endif()
