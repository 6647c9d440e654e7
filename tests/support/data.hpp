// The public data sets, which are not part of the project.
#pragma once

#include "support/skip.hpp"

#include <filesystem>
#include <optional>

namespace test {

/// A file or folder below SPARDIAL_DATA_DIR. Where it is absent, reports a skip.
/// Tag the case [data], so that it runs apart from those that need no file.
inline std::optional<std::filesystem::path> data_path(const std::filesystem::path& relative) {
  auto path = std::filesystem::path(SPARDIAL_DATA_DIR) / relative;
  if (!std::filesystem::exists(path)) {
    skip(path.lexically_normal().string() + " is absent");
    return std::nullopt;
  }
  return path;
}

} // namespace test
