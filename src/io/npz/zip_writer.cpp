#include "io/npz/zip_writer.hpp"

#include "io/streams/archive_handle.hpp"
#include "io/streams/progress.hpp"
#include "support/atomic_file.hpp"
#include "support/messages.hpp"

#include <spardial/error.hpp>

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <cerrno>
#include <exception>
#include <memory>
#include <new>

namespace spardial::io {
namespace {

struct ZipOutput {
  AtomicFile file;
  /// The first failure of a write, which must not pass through libarchive as an exception.
  std::exception_ptr failure{};
};

/// Always reports success, since libarchive leaks its compressor after a failed write.
la_ssize_t write_zip_block(::archive* /*writer*/, void* context, const void* bytes,
                           std::size_t count) {
  ZipOutput& output = *static_cast<ZipOutput*>(context);
  try {
    if (!output.failure) {
      output.file.write({static_cast<const char*>(bytes), count});
    }
  } catch (...) {
    output.failure = std::current_exception();
  }
  return static_cast<la_ssize_t>(count);
}

} // namespace

void write_zip(std::string_view operation, const std::filesystem::path& path,
               std::span<const ZipMember> members) {
  ZipOutput output{{operation, path}};
  const ArchiveHandle writer(archive_write_new(), archive_write_free);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  if (!writer || !entry) {
    throw std::bad_alloc();
  }
  const auto check = [&](std::int64_t status) {
    if (output.failure) {
      std::rethrow_exception(output.failure);
    }
    if (status < 0 && archive_errno(writer.get()) == ENOMEM) {
      throw std::bad_alloc();
    }
    if (status < 0) {
      const char* const cause = archive_error_string(writer.get());
      throw IoError(fmt::format("{}: cannot write the archive: {}", file_label(operation, path),
                                cause != nullptr ? cause : "libarchive failed"));
    }
  };
  check(archive_write_set_format_zip(writer.get()));
  // Higher levels take several times as long on numbers, and save little.
  check(archive_write_set_options(writer.get(), "zip:compression-level=1"));
  check(archive_write_set_bytes_per_block(writer.get(), 0)); // Blocks would be padded.
  check(archive_write_open(writer.get(), &output, nullptr, write_zip_block, nullptr));

  std::int64_t total = 0;
  for (const ZipMember& member : members) {
    total += member.size();
  }
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644U);
  for (std::int64_t done = 0; const ZipMember& member : members) {
    archive_entry_set_pathname(entry.get(), member.name.c_str());
    archive_entry_set_size(entry.get(), member.size());
    check(archive_write_header(writer.get(), entry.get()));
    for (std::string_view rest : {std::string_view(member.head), member.body}) {
      while (!rest.empty()) {
        const std::string_view chunk = rest.substr(0, std::size_t{256} * 1024);
        check(archive_write_data(writer.get(), chunk.data(), chunk.size()));
        rest.remove_prefix(chunk.size());
        report_progress(done += std::ssize(chunk), total);
      }
    }
  }
  check(archive_write_close(writer.get()));
  output.file.commit();
}

} // namespace spardial::io
