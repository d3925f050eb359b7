#include "generator/manifest/vector_types.hpp"

#include <map>

namespace tilesmith {

std::optional<VectorType> find_vector_type(const std::string& name) {
  static const std::map<std::string, std::string> aliases{{"dim3", "uint3"},
                                                          {"cuComplex", "float2"},
                                                          {"cuFloatComplex", "float2"},
                                                          {"cuDoubleComplex", "double2"}};
  static const std::map<std::string, std::string> elements{
      {"char", "i8"},      {"uchar", "u8"},      {"short", "i16"}, {"ushort", "u16"},
      {"int", "i32"},      {"uint", "u32"},      {"long", "i64"},  {"ulong", "u64"},
      {"longlong", "i64"}, {"ulonglong", "u64"}, {"float", "f32"}, {"double", "f64"}};
  if (aliases.contains(name)) return find_vector_type(aliases.at(name));
  if (name.empty() || name.back() < '1' || name.back() > '4') return std::nullopt;
  const auto element = elements.find(name.substr(0, name.size() - 1));
  if (element == elements.end()) return std::nullopt;
  const Integer count = name.back() - '0';
  const Integer bytes = runtime::element_type(element->second).bytes;
  return VectorType{element->second, count, vector_alignment(bytes, count)};
}

}  // namespace tilesmith
