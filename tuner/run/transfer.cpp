#include "tuner/run/transfer.hpp"

#include <algorithm>
#include <cstring>
#include <future>

#include "support/reporter.hpp"

namespace tilesmith {
namespace {

constexpr Integer readers = 6;  // Together they outrun the link to the card.

class Pieces {
 public:
  // Only `slots` pieces have memory at a time.
  Pieces(const Layout& layout, Integer piece_bytes, Integer slots)
      : layout_(layout),
        pitch_bytes_(layout.pitch * layout.type.bytes),
        rows_(std::clamp<Integer>(piece_bytes / pitch_bytes_, 1, layout.rows)) {
    while (std::ssize(slots_) < std::min(slots, count())) {
      slots_.emplace_back(rows_ * pitch_bytes_);
    }
  }

  Integer count() const { return (layout_.rows + rows_ - 1) / rows_; }

  Rows operator[](Integer index) {
    const Integer first = index * rows_;
    return {layout_.type, first,           std::min(rows_, layout_.rows - first),
            layout_.rows, layout_.columns, slots_[index % slots_.size()].data()};
  }

  // Where the rows lie in the buffer, with their padding.
  Integer offset(const Rows& rows) const { return rows.first * pitch_bytes_; }
  Integer bytes(const Rows& rows) const { return rows.count * pitch_bytes_; }

  void add_padding(const Rows& rows) const {
    for (Integer row = rows.count - 1; row > 0 && row_bytes() < pitch_bytes_; --row) {
      std::memmove(rows.data + row * pitch_bytes_, rows.data + row * row_bytes(), row_bytes());
    }
  }

  void remove_padding(const Rows& rows) const {
    for (Integer row = 1; row < rows.count && row_bytes() < pitch_bytes_; ++row) {
      std::memmove(rows.data + row * row_bytes(), rows.data + row * pitch_bytes_, row_bytes());
    }
  }

 private:
  Integer row_bytes() const { return layout_.columns * layout_.type.bytes; }

  Layout layout_;
  Integer pitch_bytes_;
  Integer rows_;  // In each but the last.
  std::vector<std::vector<char>> slots_;
};

}  // namespace

void upload_rows(Device& device, Address target, const Layout& layout, const ReadRows& read,
                 Integer piece_bytes, const std::stop_token& stop) {
  Pieces pieces(layout, piece_bytes, readers);
  std::vector<std::future<void>> reading;
  for (Integer index = 0; index < pieces.count(); ++index) {
    while (std::ssize(reading) < std::min(index + readers, pieces.count())) {
      reading.push_back(std::async(std::launch::async, [&, rows = pieces[std::ssize(reading)]] {
        read(rows);
        pieces.add_padding(rows);
      }));
    }
    reading[index].get();
    throw_if_stopped(stop);
    const Rows rows = pieces[index];
    device.upload(target + pieces.offset(rows), rows.data, pieces.bytes(rows));
  }
}

void download_rows(Device& device, Address source, const Layout& layout, const WriteRows& write,
                   OutputFile& file, Integer piece_bytes, const std::stop_token& stop) {
  Pieces pieces(layout, piece_bytes, 2);
  std::future<void> writing;
  for (Integer index = 0; index < pieces.count(); ++index) {
    const Rows rows = pieces[index];
    device.download(rows.data, source + pieces.offset(rows), pieces.bytes(rows));
    pieces.remove_padding(rows);
    if (writing.valid()) writing.get();
    throw_if_stopped(stop);
    writing = std::async(std::launch::async, [&, rows] { write(rows, file); });
  }
  writing.get();
}

}  // namespace tilesmith
