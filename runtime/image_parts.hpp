// An image is one binary, unless some steps have macros of their own. Then it holds a binary for
// each set of macros, and a plan writes `NAME@2` for a name of the second after the first.
#pragma once

#include <algorithm>
#include <charconv>
#include <string>
#include <string_view>
#include <vector>

namespace tilesmith::runtime {

// Each part follows, after a line with its size. One that no step uses is empty.
inline constexpr std::string_view parts_heading = "tilesmith binaries\n";

inline std::string join_parts(const std::vector<std::string>& parts) {
  std::string image(parts_heading);
  for (const std::string& part : parts) image += std::to_string(part.size()) + '\n' + part;
  return image;
}

inline std::vector<std::string_view> parts_of(std::string_view image) {
  if (image.substr(0, parts_heading.size()) != parts_heading) return {image};
  image.remove_prefix(parts_heading.size());
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = image.find('\n')) != std::string_view::npos;) {
    std::size_t size = 0;
    std::from_chars(&image[0], &image[end], size);
    parts.push_back(image.substr(end + 1, size));
    image.remove_prefix(end + 1 + parts.back().size());
  }
  return parts;
}

struct PartName {
  std::string name;
  std::size_t part = 0;

  std::string text() const { return part == 0 ? name : name + '@' + std::to_string(part); }
};

inline PartName part_name(const std::string& text) {
  const std::size_t mark = std::min(text.find('@'), text.size());
  PartName result{text.substr(0, mark)};
  if (mark < text.size()) std::from_chars(&text[mark + 1], &text[text.size()], result.part);
  return result;
}

}  // namespace tilesmith::runtime
