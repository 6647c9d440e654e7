#include "cache/cache_folder.hpp"

#include "support/settings.hpp"
#include "support/whole_file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <system_error>

namespace spardial::detail {
namespace {

constexpr std::int64_t block = 4096;
constexpr std::size_t hash_digits = 16;
constexpr std::string_view temporary_ending = ".partial";

// The tally file has a byte for each block in use. Appending is atomic, so writers share it without
// a lock, and only one that finds it too long has to list the folder.
constexpr const char* tally_name = "spardial.tally";

// No link is followed, and no pipe waited for.
constexpr int plain_file = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;

std::int64_t in_blocks(std::int64_t bytes) { return (bytes + block - 1) / block * block; }

bool is_own_name(std::string_view name) {
  if (name.find_first_not_of("0123456789abcdef") != hash_digits) {
    return false;
  }
  name.remove_prefix(hash_digits);
  return name == kernel_ending || name == reproducer_ending || name == temporary_ending;
}

// What is read here is run, so whoever can write here can run code as this user.
bool is_private(const struct stat& status) {
  return status.st_uid == ::geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

void make_folders(const std::string& path) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    ::mkdir(path.substr(0, end).c_str(), 0700);
  }
}

} // namespace

std::string cache_name(std::string_view key, std::string_view ending) {
  return fmt::format("{:016x}{}", std::hash<std::string_view>{}(key), ending);
}

CacheFolder::CacheFolder(IfMissing if_missing) {
  const std::string& path = settings().cache_folder;
  if (path.empty()) {
    problem_ = "none of SPARDIAL_CACHE_DIR, XDG_CACHE_HOME and HOME names a folder";
    return;
  }
  if (if_missing == IfMissing::create && settings().cache_bytes > 0) {
    make_folders(path);
  }
  // All else goes through the descriptor, so no other folder can take the place of the one checked.
  struct stat status{};
  if (!folder_.adopt(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC))) {
    if (errno != ENOENT || if_missing == IfMissing::create) {
      problem_ = "the folder cannot be opened: " + std::generic_category().message(errno);
    }
  } else if (::fstat(folder_.get(), &status) != 0 || !is_private(status)) {
    problem_ = status.st_uid == ::geteuid() ? "others can write to the folder; run chmod go-w on it"
                                            : "the folder belongs to another user";
    folder_.close();
  }
}

std::optional<std::string> CacheFolder::read(const std::string& name) const {
  io::FileDescriptor file;
  struct stat status{};
  if (!file.adopt(::openat(folder_.get(), name.c_str(), O_RDONLY | plain_file)) ||
      ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || !is_private(status) ||
      status.st_size > settings().cache_bytes) {
    return std::nullopt;
  }
  ::futimens(file.get(), nullptr);
  return io::read_rest(file.get());
}

bool CacheFolder::write(const std::string& name, std::string_view bytes) {
  if (!problem_.empty()) {
    return false;
  }
  const std::string temporary = cache_name(
      fmt::format("{} {}", ::gettid(), std::chrono::system_clock::now().time_since_epoch().count()),
      temporary_ending);
  io::FileDescriptor file;
  // There is no sync: what a crash leaves of a file fails its checksum.
  if (make_room(in_blocks(std::ssize(bytes))) &&
      file.adopt(::openat(folder_.get(), temporary.c_str(),
                          O_WRONLY | O_CREAT | O_EXCL | plain_file, 0600)) &&
      io::append_all(file.get(), bytes) && file.close() &&
      ::renameat(folder_.get(), temporary.c_str(), folder_.get(), name.c_str()) == 0) {
    return true;
  }
  problem_ = "a file cannot be written: " + std::generic_category().message(errno);
  remove(temporary);
  return false;
}

bool CacheFolder::remove(const std::string& name) const {
  return ::unlinkat(folder_.get(), name.c_str(), 0) == 0 || errno == ENOENT;
}

std::vector<CacheFolder::File> CacheFolder::files() const {
  std::vector<File> found;
  const int own = ::openat(folder_.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(own < 0 ? nullptr : ::fdopendir(own),
                                                    ::closedir);
  for (const dirent* entry = nullptr; listing && (entry = ::readdir(listing.get())) != nullptr;) {
    struct stat status{};
    if (is_own_name(entry->d_name) &&
        ::fstatat(folder_.get(), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
      found.push_back({entry->d_name, std::max(in_blocks(status.st_size), block),
                       (status.st_mtim.tv_sec * 1'000'000'000) + status.st_mtim.tv_nsec});
    }
  }
  return found;
}

bool CacheFolder::make_room(std::int64_t bytes) const {
  const std::int64_t limit = settings().cache_bytes;
  if (bytes > limit) {
    errno = EFBIG;
    return false;
  }
  const auto tally_blocks = [&](int flags, std::int64_t added) -> std::int64_t {
    io::FileDescriptor tally;
    const bool is_written =
        tally.adopt(
            ::openat(folder_.get(), tally_name, O_WRONLY | O_APPEND | plain_file | flags, 0600)) &&
        io::append_all(tally.get(), std::string(static_cast<std::size_t>(added / block), '.'));
    return is_written ? ::lseek(tally.get(), 0, SEEK_END) * block : -1;
  };
  // A tally that is missing, or holds nothing but this file, may have been lost.
  const std::int64_t tallied = tally_blocks(0, bytes);
  if (tallied > bytes && tallied <= limit) {
    return true;
  }
  const std::int64_t kept = evict(bytes);
  remove(tally_name);
  return tally_blocks(O_CREAT, kept + bytes) >= 0;
}

std::int64_t CacheFolder::evict(std::int64_t wanted) const {
  std::vector<File> listed = files();
  std::int64_t total = 0;
  for (const File& file : listed) {
    total += file.bytes;
  }
  const std::int64_t limit = settings().cache_bytes;
  if (total + wanted > limit) {
    std::ranges::sort(listed, {}, &File::used);
    // Eviction goes well below the limit, so that the next writers need not list the folder again.
    for (auto file = listed.begin(); file != listed.end() && total + wanted > limit - (limit / 4);
         ++file) {
      total -= remove(file->name) ? file->bytes : 0;
    }
  }
  return total;
}

} // namespace spardial::detail
