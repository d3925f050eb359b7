# For find_package(tilesmith): the program as tilesmith::tilesmith, and tilesmith_add_header().
include("${CMAKE_CURRENT_LIST_DIR}/tilesmithTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/TilesmithHeader.cmake")
