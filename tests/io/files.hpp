// Scratch files, and matrices as plain numbers, for the tests of the readers and writers.
#pragma once

#include "support/catch.hpp"

#include <spardial/io.hpp>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace test {

/// A new folder, removed with all that it holds.
class ScratchFolder {
public:
  ScratchFolder() {
    std::string name = (std::filesystem::temp_directory_path() / "spardial-io-XXXXXX").string();
    REQUIRE(::mkdtemp(name.data()) != nullptr);
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path operator/(const std::string& name) const {
    return path_ / name;
  }

  [[nodiscard]] std::filesystem::path file(const std::string& bytes,
                                           const std::string& name = "a.mtx") const {
    std::ofstream(path_ / name, std::ios::binary) << bytes;
    return path_ / name;
  }

  [[nodiscard]] std::ptrdiff_t file_count() const {
    return std::distance(std::filesystem::directory_iterator(path_), {});
  }

private:
  std::filesystem::path path_;
};

inline std::string contents(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

/// A file's text, from the banner's last three words and the lines below it.
inline std::string mtx(const std::string& kind, const std::string& lines) {
  return "%%MatrixMarket matrix " + kind + "\n" + lines;
}

template <class Result> Result read_text(const std::string& text) {
  const ScratchFolder folder;
  return sd::read_matrix_market<Result>(folder.file(text));
}

template <class T> using Rows = std::vector<std::vector<T>>;

template <class M> Rows<typename M::value_type> rows_of(const M& matrix) {
  Rows<typename M::value_type> rows(static_cast<std::size_t>(matrix.rows()));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::int64_t j = 0; j < matrix.cols(); ++j) {
      rows[i].push_back(matrix.at(i, j));
    }
  }
  return rows;
}

template <class Range> auto to_vector(const Range& range) {
  return std::vector(range.begin(), range.end());
}

} // namespace test
