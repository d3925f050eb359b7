# tilesmith_embed(OUTPUT NAME=PATH...) writes a C++ file that defines embedded_files().
function(tilesmith_embed output)
  set(definitions "")
  set(entries "")
  set(paths "")
  foreach(pair IN LISTS ARGN)
    string(REGEX MATCH "^([^=]+)=(.+)$" _ "${pair}")
    set(name "${CMAKE_MATCH_1}")
    set(path "${CMAKE_MATCH_2}")
    string(MAKE_C_IDENTIFIER "tilesmith_${name}" symbol)
    string(APPEND definitions
      "asm(R\"(.pushsection .rodata\n${symbol}:\n.incbin \"${path}\"\n${symbol}_end:\n.popsection)\");\n"
      "extern \"C\" [[gnu::visibility(\"hidden\")]] const char ${symbol}[], ${symbol}_end[];\n")
    string(APPEND entries "      {\"${name}\", {${symbol}, ${symbol}_end}},\n")
    list(APPEND paths "${path}")
  endforeach()
  file(CONFIGURE OUTPUT "${output}" @ONLY CONTENT [[
#include "support/files.hpp"

@definitions@
const std::map<std::string_view, std::string_view>& tilesmith::embedded_files() {
  static const std::map<std::string_view, std::string_view> files{
@entries@  };
  return files;
}
]])
  set_source_files_properties("${output}" PROPERTIES OBJECT_DEPENDS "${paths}")
endfunction()
