#include "support/messages.hpp"

#include "support/caller.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>

#include <system_error>

namespace spardial::io {

std::string file_label(std::string_view operation, const std::filesystem::path& path) {
  std::string label = path.empty() ? "''" : path.c_str();
  if (!caller_is_command()) {
    label = fmt::format("{}: {}", operation, label);
  }
  for (char& byte : label) {
    if (static_cast<unsigned char>(byte) < ' ') {
      byte = '?';
    }
  }
  return label;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t max_length = 60;
  std::string result = "'";
  for (const char byte : text.substr(0, max_length)) {
    if (byte >= ' ' && byte <= '~') {
      result += byte;
    } else if (byte == '\t') {
      result += ' ';
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
  }
  return result + (text.size() > max_length ? "...'" : "'");
}

std::string relabel(std::string_view message, std::string_view label) {
  constexpr std::string_view prefix = "from_coo: ";
  return fmt::format("{}: {}", label,
                     message.substr(message.starts_with(prefix) ? prefix.size() : 0));
}

void throw_io_error(std::string_view label, std::string_view action, int error_number) {
  throw IoError(fmt::format("{}: cannot {}: {}", label, action,
                            std::generic_category().message(error_number)));
}

} // namespace spardial::io
