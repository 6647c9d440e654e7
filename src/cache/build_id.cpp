#include "cache/build_id.hpp"

#include "ir/notation.hpp"
#include "support/file_descriptor.hpp"

#include <fcntl.h>
#include <link.h>

#include <array>
#include <cstring>

namespace spardial::detail {
namespace {

template <class T> bool read_at(int file, std::size_t offset, T& value) {
  return ::pread(file, &value, sizeof value, static_cast<off_t>(offset)) == sizeof value;
}

std::string find_in_notes(int file, const ElfW(Phdr) & segment) {
  const std::size_t alignment = segment.p_align == 8 ? 8 : 4;
  const auto aligned = [&](std::size_t at) { return (at + alignment - 1) / alignment * alignment; };
  struct {
    ElfW(Nhdr) header;
    std::array<char, 4> owner;
    std::array<char, 64> contents;
  } note{};
  for (std::size_t at = 0; at < segment.p_filesz && read_at(file, segment.p_offset + at, note);
       at = aligned(aligned(at + sizeof note.header + note.header.n_namesz) +
                    note.header.n_descsz)) {
    if (note.header.n_type == NT_GNU_BUILD_ID && note.header.n_descsz <= note.contents.size() &&
        note.owner == std::to_array("GNU")) {
      return to_hexadecimal({note.contents.data(), note.header.n_descsz});
    }
  }
  return {};
}

} // namespace

std::string read_build_id(const std::string& path) {
  io::FileDescriptor file;
  ElfW(Ehdr) header{};
  if (!file.adopt(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) || !read_at(file.get(), 0, header) ||
      std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    return {};
  }
  std::string id;
  for (std::size_t k = 0; k < header.e_phnum && id.empty(); ++k) {
    ElfW(Phdr) segment{};
    if (read_at(file.get(), header.e_phoff + (k * sizeof segment), segment) &&
        segment.p_type == PT_NOTE) {
      id = find_in_notes(file.get(), segment);
    }
  }
  return id;
}

} // namespace spardial::detail
