#include "support/caller.hpp"

#include "support/element_types.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace spardial::io {
namespace {

thread_local detail::UnfinishedFile* commands_file = nullptr;

} // namespace

bool caller_is_command() { return commands_file != nullptr; }

std::string advise_type(detail::ElementType type) {
  constexpr std::array names{"bool",
                             "std::int8_t",
                             "std::uint8_t",
                             "std::int16_t",
                             "std::uint16_t",
                             "std::int32_t",
                             "std::uint32_t",
                             "std::int64_t",
                             "std::uint64_t",
                             "Float16",
                             "BFloat16",
                             "float",
                             "double",
                             "std::complex<float>",
                             "std::complex<double>"};
  return caller_is_command() ? fmt::format("use --type {}", detail::name_of(type))
                             : fmt::format("read the file into a tensor of {}",
                                           names[static_cast<std::size_t>(type)]);
}

std::string refuse_complex() {
  return "the file is complex, but the tensor is not; " + advise_type(detail::ElementType::c128);
}

void announce_temporary(const std::filesystem::path& path) noexcept {
  if (commands_file == nullptr) {
    return;
  }
  commands_file->exists = false;
  if (const std::string& name = path.native();
      !name.empty() && name.size() < commands_file->path.size()) {
    std::copy_n(name.c_str(), name.size() + 1, commands_file->path.data());
    commands_file->exists = true;
  }
}

} // namespace spardial::io

void spardial::detail::serve_command(UnfinishedFile& unfinished) {
  io::commands_file = &unfinished;
}
