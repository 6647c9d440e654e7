// The matrices to time: files and generated ones, listed without being made.
#pragma once

#include <spardial/tensor.hpp>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace sd = spardial;

namespace bench {

using Csr = sd::CsrMatrix<double>;

/// How dear a kernel is, which decides the size of the large matrices that it gets.
enum class Work : std::uint8_t {
  /// About ten million entries.
  ordinary,
  /// About three million: for kernels whose other operands and results add more bytes than that.
  heavy,
  /// As heavy, but only the block mesh: for slow kernels that have no target.
  sampled,
  /// A * A has about ten million entries.
  squaring,
  /// As ordinary, but for smaller graphs, on which a call takes seconds.
  triangles,
  /// No large matrix at all.
  in_cache,
};

struct Input {
  std::string name;
  std::function<Csr()> make;
  /// The kernels that it is for. Empty means all.
  std::vector<Work> suits{};
  bool is_square = true;
  /// Whether to time it in blocks of 3 x 3 too.
  bool suits_blocks = false;
};

/// A real-valued Matrix Market file. A pattern file gets seeded random values.
Input file_input(const std::filesystem::path& file);

/// The folder's Matrix Market files, by name, without the complex ones.
std::vector<Input> file_inputs(const std::filesystem::path& folder);

/// A matrix from each generator that fits the cache: NAME-tiny.
std::vector<Input> tiny_inputs();

/// Those whose kernels outgrow the cache: NAME-large, NAME-medium and NAME-small.
std::vector<Input> large_inputs();

/// The file's name without its extension and ".gz", or nothing if it has another extension.
std::string name_if_extension(const std::filesystem::path& file, const std::string& extension);

} // namespace bench
