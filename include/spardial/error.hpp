// The exceptions of the library. Each is thrown before any operand, destination or file changes.
#pragma once

#include <spardial/detail/export.hpp>

#include <array>
#include <new>
#include <stdexcept>
#include <string_view>

namespace spardial {

/// The base of every error but MemoryError. A message names the operation, the cause and its
/// numbers.
class SPARDIAL_API Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Extents that do not agree, or a negative one.
class SPARDIAL_API ShapeError : public Error {
public:
  using Error::Error;
};

/// Offsets, indices or strides that do not describe a tensor.
class SPARDIAL_API StructureError : public Error {
public:
  using Error::Error;
};

/// Text that cannot be read. The message gives the file and line, or the position in the string.
class SPARDIAL_API ParseError : public Error {
public:
  using Error::Error;
};

/// A file that cannot be opened, read or written.
class SPARDIAL_API IoError : public Error {
public:
  using Error::Error;
};

/// A size that outgrows its type or a stated limit.
class SPARDIAL_API LimitError : public Error {
public:
  using Error::Error;
};

/// An expression that is evaluated after a tensor that it borrows has been destroyed or moved from.
class SPARDIAL_API LifetimeError : public Error {
public:
  using Error::Error;
};

/// An array that memory cannot hold. The message names its size. It is not also an Error, since a
/// class with two std::exception bases escapes a handler of std::exception.
class SPARDIAL_API MemoryError : public std::bad_alloc {
public:
  explicit MemoryError(std::string_view message) noexcept {
    message.copy(message_.data(), message_.size() - 1);
  }

  [[nodiscard]] const char* what() const noexcept override { return message_.data(); }

private:
  // Held in place, so that neither making nor copying the error needs memory.
  std::array<char, 400> message_{};
};

/// A kernel that cannot be had: the compiler is missing, is switched off, or reported a fault.
class SPARDIAL_API CompileError : public Error {
public:
  using Error::Error;
};

/// A device that is absent or cannot run the expression.
class SPARDIAL_API DeviceError : public Error {
public:
  using Error::Error;
};

/// The library's own fault.
class SPARDIAL_API InternalError : public Error {
public:
  using Error::Error;
};

} // namespace spardial
