// Headers that a compiler finds by itself: through its options, the environment or its own folders.
// They are not put in place, since a library may have thousands, but an edit to one must still
// show. Results are judged where there is no compiler, and NVRTC and hiprtc do not tell what they
// read, so these are the headers that any compiler could read, in any branch of an #if.
#pragma once

#include <optional>
#include <set>

#include "generator/manifest/sources.hpp"

namespace tilesmith {

struct LibraryHeaders {
  // The toolkit's and the system's make one entry. It counts as built in: as with a new compiler,
  // a change to them is no edit of the user's.
  SourceFiles files;
  std::string text;              // Of the others.
  std::set<std::string> macros;  // That a header or an option defines.
};

LibraryHeaders find_library_headers(const std::string& text,
                                    const std::vector<std::string>& options);

// A comment for the end of a source. The compile cache goes by the text, so an edit to a header
// that is not in it must show there.
std::string headers_comment(const SourceFiles& headers);

// The first of the user's `headers` that is not as the comment in `source` has it, or nothing.
std::optional<std::string> changed_header(const SourceFiles& headers, const std::string& source);

// Today's fingerprint of an entry of those `files`, if the compiler finds it by its name.
std::optional<std::string> header_fingerprint(const std::string& path, const std::string& old);

// Where a compiler with these options may look.
std::vector<std::string> header_folders(const std::vector<std::string>& options);

// The name in "name" or <name>. Empty for anything else.
std::string header_name(const std::string& operand);

// $CUDA_HOME, or /usr/local/cuda.
std::string toolkit_folder();
std::string nvcc_path();  // That toolkit's, or else the one on the PATH.

}  // namespace tilesmith
