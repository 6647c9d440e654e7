#include "cache/recorder.hpp"

#include "cache/bundle.hpp"
#include "support/file_descriptor.hpp"
#include "support/messages.hpp"
#include "support/text_lines.hpp"
#include "support/whole_file.hpp"

#include <spardial/error.hpp>

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

namespace spardial::detail {
namespace {

bool has_line(std::string_view text, std::string_view wanted) {
  io::TextLines lines(text);
  std::string_view line = lines.next();
  while (!line.empty() && line != wanted) {
    line = lines.next();
  }
  return line == wanted;
}

} // namespace

void add_to_recording(const std::string& path, const Program& program) {
  const std::string label = io::file_label("SPARDIAL_RECORD", path);
  io::FileDescriptor file;
  if (!file.adopt(::open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0666))) {
    io::throw_io_error(label, "open the file", errno);
  }
  // Where there are no locks, a kernel may be listed twice, which does no harm.
  while (::flock(file.get(), LOCK_EX) != 0 && errno == EINTR) {
  }
  const off_t size = ::lseek(file.get(), 0, SEEK_END);
  const bool has_text = size > 0 && ::lseek(file.get(), 0, SEEK_SET) == 0;
  const std::string known = has_text ? io::read_rest(file.get()).value_or("") : "";
  if (io::TextLines(known).next().starts_with(bundle_mark)) {
    throw IoError(label + ": this is a bundle; record into another file");
  }
  const std::string record = record_program(program);
  if (!has_line(known, io::TextLines(record).next()) &&
      !io::append_all(file.get(), (known.empty() ? "" : "\n") + record)) {
    const int cause = errno;
    [[maybe_unused]] const int undone = ::ftruncate(file.get(), size);
    io::throw_io_error(label, "write the file", cause);
  }
}

} // namespace spardial::detail
