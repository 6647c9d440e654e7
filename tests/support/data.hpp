// The public data sets, which are not part of the project.
#pragma once

#include <filesystem>
#include <iostream>
#include <optional>

namespace test {

/// A file or folder below SPARDIAL_DATA_DIR. Where it is absent, says that the test is skipped.
inline std::optional<std::filesystem::path> data_path(const std::filesystem::path& relative) {
  auto path = std::filesystem::path(SPARDIAL_DATA_DIR) / relative;
  if (!std::filesystem::exists(path)) {
    std::cout << "skipped: " << path.string() << " is absent\n";
    return std::nullopt;
  }
  return path;
}

} // namespace test
