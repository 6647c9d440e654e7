#include "support/inputs.hpp"

#include "support/generators.hpp"
#include "support/random.hpp"

#include <spardial/io.hpp>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace bench {
namespace {

constexpr unsigned pattern_value_seed = 1;

std::filesystem::path without_gz(const std::filesystem::path& file) {
  return file.extension() == ".gz" ? file.stem() : file.filename();
}

Input generated(std::string name, Csr (*generator)(int), int size, std::vector<Work> suits = {}) {
  return {.name = std::move(name),
          .make = [generator, size] { return generator(size); },
          .suits = std::move(suits),
          .suits_blocks = generator == block_fem};
}

} // namespace

std::string name_if_extension(const std::filesystem::path& file, const std::string& extension) {
  return without_gz(file).extension() == extension ? without_gz(file).stem().string() : "";
}

Input file_input(const std::filesystem::path& file) {
  const sd::MatrixMarketHeader header = sd::read_matrix_market_header(file);
  if (header.field == sd::MatrixMarketField::complex) {
    throw std::runtime_error(file.string() + " is complex; this comparison takes real matrices");
  }
  const auto read = [file, header] {
    auto matrix = sd::read_matrix_market<Csr>(file);
    if (header.field == sd::MatrixMarketField::pattern) {
      fill_random(matrix.values(), pattern_value_seed);
    }
    return matrix;
  };
  // The header is all there is to go by, and a stiffness matrix has long rows.
  const bool has_long_rows = header.entries >= 15 * header.rows;
  return {.name = without_gz(file).stem().string(),
          .make = read,
          .is_square = header.rows == header.cols,
          .suits_blocks = header.rows % 3 == 0 && header.cols % 3 == 0 && has_long_rows};
}

std::vector<Input> file_inputs(const std::filesystem::path& folder) {
  std::vector<Input> inputs;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::filesystem::path& file = entry.path();
    if (!name_if_extension(file, ".mtx").empty() &&
        sd::read_matrix_market_header(file).field != sd::MatrixMarketField::complex) {
      inputs.push_back(file_input(file));
    }
  }
  std::ranges::sort(inputs, {}, &Input::name);
  return inputs;
}

std::vector<Input> tiny_inputs() {
  return {generated("stencil7-tiny", stencil_7, 22), generated("stencil27-tiny", stencil_27, 14),
          generated("fem-tiny", block_fem, 8), generated("rmat-tiny", rmat, 12),
          generated("uniform-tiny", uniform, 13)};
}

std::vector<Input> large_inputs() {
  using enum Work;
  return {generated("stencil7-large", stencil_7, 110, {ordinary, triangles}),
          generated("stencil7-medium", stencil_7, 75, {heavy, squaring}),
          generated("stencil27-large", stencil_27, 71, {ordinary, triangles}),
          generated("stencil27-medium", stencil_27, 49, {heavy}),
          generated("stencil27-small", stencil_27, 42, {squaring}),
          generated("fem-large", block_fem, 38, {ordinary, triangles}),
          generated("fem-medium", block_fem, 29, {heavy, sampled}),
          generated("fem-small", block_fem, 22, {squaring}),
          generated("rmat-large", rmat, 20, {ordinary}),
          generated("rmat-medium", rmat, 18, {heavy}),
          generated("rmat16-small", rmat, 16, {triangles}),
          generated("rmat-small", rmat, 14, {squaring}),
          generated("uniform-large", uniform, 20, {ordinary}),
          generated("uniform-medium", uniform, 18, {heavy, triangles}),
          generated("uniform-small", uniform, 16, {squaring})};
}

} // namespace bench
