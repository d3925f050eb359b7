# tilesmith_add_header(TARGET OPERATION name DATABASE file [HEADER name.hpp] [OPTIONS words...])
#
# Makes an interface library whose header `tilesmith export` writes at build time, and again
# whenever the database changes. OPTIONS are export's. It needs no GPU.
function(tilesmith_add_header target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "OPERATION;DATABASE;HEADER" "OPTIONS")
  if(NOT given_OPERATION OR NOT given_DATABASE OR given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Expected tilesmith_add_header(TARGET OPERATION name DATABASE file "
                        "[HEADER name.hpp] [OPTIONS words...])")
  endif()
  if(NOT given_HEADER)
    set(given_HEADER "${given_OPERATION}.hpp")
  endif()
  cmake_path(ABSOLUTE_PATH given_DATABASE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.include")
  set(header "${folder}/${given_HEADER}")
  cmake_path(GET header PARENT_PATH parent)

  # What a build makes must not depend on the device that its shell happens to name.
  add_custom_command(OUTPUT "${header}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${parent}"
    COMMAND "${CMAKE_COMMAND}" -E env --unset=TILESMITH_DEVICE "$<TARGET_FILE:tilesmith::tilesmith>"
            export "${given_OPERATION}" --db "${given_DATABASE}" -o "${header}" ${given_OPTIONS}
    DEPENDS "${given_DATABASE}" "$<TARGET_FILE:tilesmith::tilesmith>"
    VERBATIM)
  add_library(${target} INTERFACE "${header}")
  target_include_directories(${target} INTERFACE "${folder}")
  target_compile_features(${target} INTERFACE cxx_std_17)
  target_link_libraries(${target} INTERFACE ${CMAKE_DL_LIBS} pthread)
endfunction()
