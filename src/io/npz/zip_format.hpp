// The parts of the zip format that its reader and its writer share. Numbers are little-endian.
#pragma once

#include <cstdint>
#include <string_view>

namespace spardial::io::zip {

inline constexpr std::string_view member_signature = "PK\x03\x04";
inline constexpr std::string_view directory_signature = "PK\x01\x02";
inline constexpr std::string_view end_signature = "PK\x05\x06";
inline constexpr std::string_view wide_end_signature = "PK\x06\x06";
inline constexpr std::string_view wide_locator_signature = "PK\x06\x07";

inline constexpr std::uint64_t stored = 0;
inline constexpr std::uint64_t deflated = 8;

/// A size or an offset with this value stands in full in the extra field with `wide_tag`.
inline constexpr std::uint64_t is_wide = 0xffffffff;
inline constexpr std::uint64_t wide_tag = 1;

/// For each call of zlib, whose counts have 32 bits.
inline constexpr std::uint64_t chunk_bytes = std::uint64_t{256} * 1024;

inline std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (std::size_t place = bytes.size(); place-- > 0;) {
    number = (number << 8U) | static_cast<unsigned char>(bytes[place]);
  }
  return number;
}

} // namespace spardial::io::zip
