#include "support/atomic_file.hpp"

#include "support/caller.hpp"
#include "support/messages.hpp"

#include <spardial/detail/files.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <optional>
#include <system_error>

namespace spardial::io {
namespace {

namespace fs = std::filesystem;

std::atomic<unsigned> temporary_serial{0};

/// The descriptor of this process that a path like /dev/fd/1 names.
std::optional<int> named_descriptor(const fs::path& path) {
  const std::string name = path.filename().string();
  int number = 0;
  const auto [stop, fault] = std::from_chars(name.data(), name.data() + name.size(), number);
  std::error_code error;
  if (fault == std::errc{} && stop == name.data() + name.size() &&
      fs::equivalent(path.parent_path(), "/dev/fd", error)) {
    return number;
  }
  return std::nullopt;
}

/// Follows symbolic links. Unlike fs::canonical, it reaches a file that does not exist yet. It
/// stops at a descriptor: with standard output sent to a file, /dev/stdout must not replace that
/// file.
fs::path follow_links(fs::path path) {
  constexpr int max_links = 40; // The kernel's limit; stat() then reports the loop.
  for (int link = 0; link < max_links && !named_descriptor(path); ++link) {
    std::error_code not_a_link;
    const fs::path destination = fs::read_symlink(path, not_a_link);
    if (not_a_link) {
      break;
    }
    path = path.parent_path() / destination;
  }
  return path;
}

/// Copies the owner and group. Only root may give a file away, but others may still keep its group.
bool copy_owner(const struct stat& original, int file) {
  return ::fchown(file, original.st_uid, original.st_gid) == 0 ||
         ::fchown(file, static_cast<uid_t>(-1), original.st_gid) == 0;
}

/// Copies the extended attributes, which include the access control list. Without that list, its
/// mask would become the group's rights.
void copy_attributes(const fs::path& original, int file) noexcept {
  std::array<char, 4096> names{};
  std::array<char, 4096> value{};
  const ssize_t length = ::listxattr(original.c_str(), names.data(), names.size());
  for (ssize_t at = 0; at < length; at += std::ssize(std::string_view(&names[at])) + 1) {
    const ssize_t size = ::getxattr(original.c_str(), &names[at], value.data(), value.size());
    if (size >= 0) {
      ::fsetxattr(file, &names[at], value.data(), static_cast<std::size_t>(size), 0);
    }
  }
}

/// Blocks SIGPIPE and SIGXFSZ, with which a pipe without a reader or a limit on file size would end
/// the host.
class HeldSignals {
public:
  HeldSignals() {
    sigset_t both;
    sigemptyset(&both);
    sigaddset(&both, SIGPIPE);
    sigaddset(&both, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &both, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  /// Takes back the signal that came with a failed write, unless the host holds it itself.
  void discard(int error) const {
    const int number = error == EPIPE ? SIGPIPE : SIGXFSZ;
    if ((error == EPIPE || error == EFBIG) && sigismember(&before_, number) == 0) {
      sigset_t one;
      sigemptyset(&one);
      sigaddset(&one, number);
      const timespec at_once{};
      sigtimedwait(&one, nullptr, &at_once);
    }
  }

private:
  sigset_t before_{};
};

} // namespace

AtomicFile::AtomicFile(std::string_view operation, const fs::path& path)
    : label_(file_label(operation, path)), target_(follow_links(path)) {
  struct stat existing{};
  if (const std::optional<int> descriptor = named_descriptor(target_)) {
    if (!file_.adopt(::fcntl(*descriptor, F_DUPFD_CLOEXEC, 0))) {
      throw_io_error(label_, "open the file", errno);
    }
  } else if (::stat(path.c_str(), &existing) != 0) {
    if (const int error = errno; error != ENOENT || !target_.has_filename()) {
      throw_io_error(label_, "create the file", error);
    }
    create_temporary(0666);
  } else if (!S_ISREG(existing.st_mode)) {
    if (!file_.adopt(::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY))) {
      throw_io_error(label_, "open the file", errno);
    }
  } else {
    // A rename would replace even a file that is protected against writing.
    if (::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) {
      throw_io_error(label_, "replace the file", errno);
    }
    create_temporary(0600);
    // These may fail on a file system without owners or permissions, which is no reason to stop.
    copy_attributes(path, file_.get());
    copy_owner(existing, file_.get());
    ::fchmod(file_.get(), existing.st_mode & 0777);
  }
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) {
    ::unlink(temporary_.c_str());
    announce_temporary({});
  }
}

std::string AtomicFile::descriptor_path() const {
  return fmt::format("/proc/self/fd/{}", file_.get());
}

/// Finds an unused name for the temporary. `create` makes the file with a given name, or sets
/// errno.
template <class Create> void AtomicFile::name_temporary(Create create) {
  while (true) {
    // The name does not include the target's, which may already have the maximum length.
    fs::path name =
        target_.parent_path() / fmt::format(".spardial-{}-{}.tmp", ::getpid(), temporary_serial++);
    announce_temporary(name);
    if (create(name.c_str())) {
      temporary_ = std::move(name);
      return;
    }
    const int error = errno;
    announce_temporary({});
    if (error != EEXIST) {
      throw_io_error(label_, "create a file in its folder", error);
    }
  }
}

void AtomicFile::create_temporary(mode_t permissions) {
  replaces_ = true;
  const fs::path folder = target_.has_parent_path() ? target_.parent_path() : ".";
  // Only /proc can give the file a name later.
  if (file_.adopt(::open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, permissions)) &&
      ::access(descriptor_path().c_str(), F_OK) == 0) {
    return;
  }
  file_.close();
  name_temporary([&](const char* name) {
    return file_.adopt(::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions));
  });
}

void AtomicFile::write(std::string_view bytes) {
  const HeldSignals signals;
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) { // An inherited descriptor may be set not to block.
      pollfd room{file_.get(), POLLOUT, 0};
      ::poll(&room, 1, -1);
    } else if (const int error = errno; error != EINTR) {
      signals.discard(error);
      throw_io_error(label_, "write the file", error);
    }
  }
}

void AtomicFile::commit() {
  // Without the sync, a crash could leave the new name on an empty file.
  if (replaces_ && ::fsync(file_.get()) != 0 && errno != EINVAL) {
    throw_io_error(label_, "write the file", errno);
  }
  if (replaces_ && temporary_.empty()) {
    // A link cannot replace a file, so a rename follows.
    const std::string unnamed = descriptor_path();
    name_temporary([&](const char* name) {
      return ::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    });
  }
  if (!file_.close()) {
    throw_io_error(label_, "write the file", errno);
  }
  if (replaces_ && ::rename(temporary_.c_str(), target_.c_str()) != 0) {
    throw_io_error(label_, "replace the file", errno);
  }
  temporary_.clear();
  announce_temporary({});
}

} // namespace spardial::io

void spardial::detail::write_whole_file(std::string_view operation,
                                        const std::filesystem::path& path, std::string_view bytes) {
  io::AtomicFile file(operation, path);
  file.write(bytes);
  file.commit();
}
