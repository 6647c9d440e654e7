// The parts of a one-line error message that come from outside the library.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace spardial::io {

/// Returns "operation: path", the prefix of every message about a file. The command gets only the
/// path.
[[nodiscard]] std::string file_label(std::string_view operation, const std::filesystem::path& path);

/// A file's text in quotes, shortened, with all but printable ASCII escaped.
[[nodiscard]] std::string excerpt(std::string_view text);

/// Rewrites an error of make_from_entries to start with a file's label, and not with from_coo.
[[nodiscard]] std::string relabel(std::string_view message, std::string_view label);

/// Throws IoError for a system call that failed with `error_number` while trying to `action`.
[[noreturn]] void throw_io_error(std::string_view label, std::string_view action, int error_number);

} // namespace spardial::io
