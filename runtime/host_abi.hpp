// How a kernel that was compiled for the CPU is called.
#pragma once

namespace tilesmith::runtime::host {

// Plain arrays: every kernel includes this file, and <array> would double its compile time.
// NOLINTBEGIN(modernize-avoid-c-arrays)
struct LaunchRequest {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  unsigned argument_count;
  void* const* arguments;
  const long* argument_bytes;
};
// NOLINTEND(modernize-avoid-c-arrays)

// What a texture object points to.
struct TextureView {
  const char* data;
  long width;
  long height;
  long pitch_bytes;
};

// A binary exports one for each variable that its plans set, as tilesmith_variable_NAME.
struct Variable {
  volatile void* address;
  unsigned long bytes;
};

// A binary exports one for each kernel, as tilesmith_launch_NAME. Returns null, or why it refused.
using Entry = const char*(const LaunchRequest*);

}  // namespace tilesmith::runtime::host
