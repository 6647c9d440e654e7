// The reader of SciPy's .npz files.
#pragma once

#include <spardial/detail/files.hpp>

#include <filesystem>

namespace spardial::io {

void read_npz(const std::filesystem::path& path, detail::ReadTarget& target);

} // namespace spardial::io
