# Compiles each folder's files as one translation unit, which halves the time of a whole build. So
# two files of a folder may not give one local name to different things.
option(TILESMITH_UNITY "Compile each folder as one translation unit" ON)

# Commands and formats use the same local names by design. After a precompiled header, GCC 12 fails
# on Eigen's prefetches at -O0.
set(compiled_alone "tuner/(cli/commands|formats)/[a-z0-9_]+\\.cpp$")
set(eigen_users "tuner/search/(cost_model|gaussian_process)\\.cpp$")

# Groups the files that follow by their folders. `prefix` sets these groups apart from others.
function(tilesmith_group_by_folder target prefix)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TILESMITH_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${prefix}${folder}" group)
    if(source MATCHES "${eigen_users}")
      set_property(SOURCE ${source} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
    elseif(NOT source MATCHES "${compiled_alone}" OR source MATCHES "_test\\.cpp$")
      set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()
