// Ownership of an open file.
#pragma once

#include <unistd.h>

#include <utility>

namespace spardial::io {

class FileDescriptor {
public:
  FileDescriptor() = default;
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;
  ~FileDescriptor() { close(); }

  /// Takes the result of a call such as open(). Returns false, with errno unchanged, if that call
  /// failed.
  [[nodiscard]] bool adopt(int number) {
    number_ = number;
    return number >= 0;
  }

  [[nodiscard]] int get() const { return number_; }

  /// Returns false, with errno set, on failure. Some file systems report a full disk only here.
  bool close() { return number_ < 0 || ::close(std::exchange(number_, -1)) == 0; }

private:
  int number_ = -1;
};

} // namespace spardial::io
