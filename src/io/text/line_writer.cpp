#include "io/text/line_writer.hpp"

namespace spardial::io {
namespace {

constexpr std::size_t buffer_size = std::size_t{128} * 1024;

} // namespace

LineWriter::LineWriter(std::string_view operation, const std::filesystem::path& path)
    : file_(operation, path), text_(buffer_size) {
  if (path.native().ends_with(".gz")) {
    compressed_.resize(buffer_size);
    gzip_ = start_deflation();
  }
}

void LineWriter::write_text(std::string_view line) {
  for (const char byte : line) {
    append_byte(byte);
  }
  append_byte('\n');
}

void LineWriter::commit() {
  flush(true);
  file_.commit();
}

void LineWriter::append_byte(char byte) {
  if (used_ == text_.size()) {
    flush(false);
  }
  text_[used_++] = byte;
}

void LineWriter::flush(bool is_last) {
  if (gzip_) {
    z_stream& stream = *gzip_;
    stream.next_in = reinterpret_cast<Bytef*>(text_.data());
    stream.avail_in = static_cast<uInt>(used_);
    do {
      stream.next_out = reinterpret_cast<Bytef*>(compressed_.data());
      stream.avail_out = static_cast<uInt>(compressed_.size());
      deflate(&stream, is_last ? Z_FINISH : Z_NO_FLUSH);
      file_.write({compressed_.data(), compressed_.size() - stream.avail_out});
    } while (stream.avail_out == 0);
  } else {
    file_.write({text_.data(), used_});
  }
  used_ = 0;
}

} // namespace spardial::io
