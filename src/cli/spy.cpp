#include "spy.hpp"

#include <spardial/error.hpp>

#include <png.h>

#include <algorithm>
#include <cmath>

namespace spardial::cli {
namespace {

constexpr std::int64_t max_pixels = 1024;

std::string grey_png(std::int64_t width, std::int64_t height, const std::string& pixels) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(width);
  image.height = static_cast<png_uint_32>(height);
  image.format = PNG_FORMAT_GRAY;
  image.flags = PNG_IMAGE_FLAG_FAST;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr) == 0) {
    throw Error(std::string("--spy: cannot encode the picture: ") + image.message);
  }
  bytes.resize(size);
  return bytes;
}

/// The number of cells of `size` that cover an extent, which is at least one.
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

  // The scale is logarithmic, so that a lone entry shows beside a full diagonal.
  const double fullest = std::log(static_cast<double>(std::ranges::max(counts)));
  const auto grey = [&](std::int64_t count) {
    constexpr double lightest = 170;
    const double darkness = fullest > 0 ? std::log(static_cast<double>(count)) / fullest : 1;
    return static_cast<char>(count == 0 ? 255 : std::lround(lightest * (1 - darkness)));
  };
  std::string pixels;
  for (std::int64_t line = 0; line < rows * zoom; ++line) {
    for (std::int64_t col = 0; col < cols; ++col) {
      pixels.append(zoom, grey(counts[(line / zoom * cols) + col]));
    }
  }
  return grey_png(cols * zoom, rows * zoom, pixels);
}

} // namespace spardial::cli
