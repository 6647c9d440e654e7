#include "files.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

namespace fs = std::filesystem;
using test::contents;

namespace {

const std::string written = test::mtx("array integer general", "1 1\n7\n");

void write_to(const fs::path& path) { sd::write_matrix_market(path, sd::Vector<int>{7}); }

/// Makes writes fail beyond a few bytes, as on a full disk.
class FileSizeLimit {
public:
  FileSizeLimit() {
    ::getrlimit(RLIMIT_FSIZE, &old_limit_);
    const rlimit limit{10, old_limit_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() { ::setrlimit(RLIMIT_FSIZE, &old_limit_); }

private:
  rlimit old_limit_{};
};

} // namespace

TEST_CASE("A write that runs out of room leaves the old file and nothing else", "[io]") {
  const test::ScratchFolder folder;
  const fs::path old = folder.file("old");
  const fs::path path = folder / GENERATE("a.mtx", "new.mtx", "new.mtx.gz");
  test::check_throws<sd::IoError>(
      [&] {
        const FileSizeLimit limit;
        write_to(path);
      },
      {path.string(), "cannot write"});
  CHECK(contents(old) == "old");
  CHECK(folder.file_count() == 1);
}

TEST_CASE("A refused symmetry leaves the old file", "[io]") {
  const test::ScratchFolder folder;
  const fs::path path = folder.file("old");
  CHECK_THROWS_AS(sd::write_matrix_market(path, sd::Matrix<int>(2, 2, 1),
                                          {.symmetry = sd::MatrixMarketSymmetry::skew_symmetric}),
                  sd::StructureError);
  CHECK(contents(path) == "old");
  CHECK(folder.file_count() == 1);
}

TEST_CASE("A replaced file keeps its permissions, and a new one follows the umask", "[io]") {
  const test::ScratchFolder folder;
  const fs::path path = folder.file("old");
  write_to(folder / "new.mtx");
  CHECK(fs::status(folder / "new.mtx").permissions() == fs::status(path).permissions());

  const auto unusual = fs::perms::owner_all | fs::perms::group_write;
  fs::permissions(path, unusual);
  write_to(path);
  CHECK(contents(path) == written);
  CHECK(fs::status(path).permissions() == unusual);
  CHECK(folder.file_count() == 2);
}

TEST_CASE("A write-protected file is not replaced", "[io]") {
  if (::geteuid() == 0) {
    test::skip("root may write to any file");
    return;
  }
  const test::ScratchFolder folder;
  const fs::path path = folder.file("old");
  fs::permissions(path, fs::perms::owner_read);
  test::check_throws<sd::IoError>([&] { write_to(path); }, {"a.mtx"});
  CHECK(contents(path) == "old");
}

TEST_CASE("Symbolic links are followed, even to a file that does not exist yet", "[io]") {
  const test::ScratchFolder folder;
  const fs::path target = GENERATE(true, false) ? folder.file("old") : folder / "a.mtx";
  fs::create_directory(folder / "links");
  fs::create_symlink("../a.mtx", folder / "links/inner");
  fs::create_symlink(folder / "links/inner", folder / "outer");
  write_to(folder / "outer");
  CHECK(contents(target) == written);
  CHECK(fs::is_symlink(folder / "outer"));
  CHECK(fs::is_symlink(folder / "links/inner"));
}

TEST_CASE("A FIFO is written directly", "[io]") {
  const test::ScratchFolder folder;
  const fs::path path = folder / "pipe";
  REQUIRE(::mkfifo(path.c_str(), 0600) == 0);
  const int reader = ::open(path.c_str(), O_RDONLY | O_NONBLOCK);
  write_to(path);
  std::string received(written.size(), '\0');
  CHECK(::read(reader, received.data(), received.size()) == std::ssize(written));
  ::close(reader);
  CHECK(received == written);
  CHECK(fs::is_fifo(path));
}

TEST_CASE("A pipe without a reader is an IoError, not a signal", "[io]") {
  std::array<int, 2> ends{};
  REQUIRE(::pipe(ends.data()) == 0);
  ::close(ends[0]);
  const auto inherited = std::signal(SIGPIPE, SIG_DFL);
  test::check_throws<sd::IoError>([&] { write_to("/dev/fd/" + std::to_string(ends[1])); },
                                  {"Broken pipe"});
  std::signal(SIGPIPE, inherited);
  ::close(ends[1]);
}

TEST_CASE("An open descriptor is continued, as with standard output sent to a file", "[io]") {
  const test::ScratchFolder folder;
  const fs::path path = folder.file("before\n");
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_APPEND);
  fs::create_symlink("/dev/fd/" + std::to_string(descriptor), folder / "stdout");
  write_to(folder / "stdout");
  CHECK(::write(descriptor, "after\n", 6) == 6);
  ::close(descriptor);
  CHECK(contents(path) == "before\n" + written + "after\n");
}

TEST_CASE("The longest file name can be written", "[io]") {
  const test::ScratchFolder folder;
  const auto length = static_cast<std::size_t>(::pathconf(folder.path().c_str(), _PC_NAME_MAX));
  write_to(folder / std::string(length, 'a'));
  CHECK(contents(folder / std::string(length, 'a')) == written);
}

TEST_CASE("A path that cannot be a file is an IoError", "[io]") {
  const test::ScratchFolder folder;
  fs::create_symlink("loop", folder / "loop");
  for (const fs::path& path :
       {folder.path(), folder / "absent/a.mtx", folder / "absent/", folder / "loop", fs::path()}) {
    CAPTURE(path);
    test::check_throws<sd::IoError>([&] { write_to(path); }, {"write_matrix_market"});
  }
  CHECK(folder.file_count() == 1);
}
