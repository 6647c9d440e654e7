#include "spy.hpp"

#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <new>

namespace spardial::cli {
namespace {

constexpr std::int64_t max_pixels = 1024;

std::string big_endian(std::uint64_t number) {
  return {static_cast<char>(number >> 24U), static_cast<char>(number >> 16U),
          static_cast<char>(number >> 8U), static_cast<char>(number)};
}

/// `text` is the chunk's four letters, then its data.
std::string png_chunk(const std::string& text) {
  return big_endian(text.size() - 4) + text +
         big_endian(crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size()));
}

/// Each line of pixels follows a zero, which says that it is not filtered.
std::string grey_png(std::int64_t width, std::int64_t height, const std::string& lines) {
  uLongf size = compressBound(lines.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size,
               reinterpret_cast<const Bytef*>(lines.data()), lines.size()) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::string eight_bit_grey{8, 0, 0, 0, 0};
  return "\x89PNG\r\n\x1a\n" +
         png_chunk("IHDR" + big_endian(width) + big_endian(height) + eight_bit_grey) +
         png_chunk("IDAT" + packed.substr(0, size)) + png_chunk("IEND");
}

/// Of an extent, in cells of `size`; at least one.
std::int64_t cells_of(std::int64_t extent, std::int64_t size) {
  return (std::max<std::int64_t>(extent - 1, 0) / size) + 1;
}

} // namespace

std::string spy_picture(const AnyTensor& list) {
  // A cell is a square of entries, drawn as a square of pixels. One of the two has the side 1.
  const std::vector<std::int64_t> extents = list.extents();
  const std::int64_t cell = cells_of(std::ranges::max(extents), max_pixels);
  const std::int64_t rows = cells_of(extents[0], cell);
  const std::int64_t cols = cells_of(extents[1], cell);
  const std::int64_t zoom = max_pixels / std::max(rows, cols);

  std::vector<std::int64_t> counts(rows * cols);
  const std::span is = list.coordinates(0);
  const std::span js = list.coordinates(1);
  for (std::size_t entry = 0; entry < is.size(); ++entry) {
    ++counts[(is[entry] / cell * cols) + (js[entry] / cell)];
  }

  // On a logarithmic scale, so that a lone entry shows beside a full diagonal.
  const double fullest = std::log(static_cast<double>(std::ranges::max(counts)));
  const auto grey = [&](std::int64_t count) {
    constexpr double lightest = 170;
    const double darkness = fullest > 0 ? std::log(static_cast<double>(count)) / fullest : 1;
    return static_cast<char>(count == 0 ? 255 : std::lround(lightest * (1 - darkness)));
  };
  std::string lines;
  for (std::int64_t line = 0; line < rows * zoom; ++line) {
    lines += '\0';
    for (std::int64_t col = 0; col < cols; ++col) {
      lines.append(zoom, grey(counts[(line / zoom * cols) + col]));
    }
  }
  return grey_png(cols * zoom, rows * zoom, lines);
}

} // namespace spardial::cli
