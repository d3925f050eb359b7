#include "tuner/formats/format.hpp"

namespace tilesmith {

FileFormat apsp_format(), attention_format(), conv2d_format(), lombscargle_format();

const std::vector<FileFormat>& file_formats() {
  static const std::vector all{apsp_format(), attention_format(), conv2d_format(),
                               lombscargle_format()};
  return all;
}

}  // namespace tilesmith
