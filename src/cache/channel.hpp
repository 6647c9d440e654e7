// Messages between the library and the compiler's process, on a stream socket.
#pragma once

#include <sys/socket.h>

#include <cerrno>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace spardial::detail {

/// Repeats a send or a receive until it has moved all the bytes. False if the other end is gone.
template <class Move> bool move_all(std::size_t size, const Move& move) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = move(done, size - done);
    if (count > 0) {
      done += static_cast<std::size_t>(count);
    } else if (count == 0 || errno != EINTR) {
      return false;
    }
  }
  return true;
}

/// Sends the length and then the text. A closed socket raises no signal.
inline bool send_message(int socket, std::string_view text) {
  const auto send_bytes = [&](const char* bytes, std::size_t size) {
    return move_all(size, [&](std::size_t done, std::size_t left) {
      return ::send(socket, bytes + done, left, MSG_NOSIGNAL);
    });
  };
  const std::size_t length = text.size();
  return send_bytes(reinterpret_cast<const char*>(&length), sizeof length) &&
         send_bytes(text.data(), length);
}

inline std::optional<std::string> receive_message(int socket) {
  const auto receive_bytes = [&](char* bytes, std::size_t size) {
    return move_all(size, [&](std::size_t done, std::size_t left) {
      return ::recv(socket, bytes + done, left, 0);
    });
  };
  std::size_t length = 0;
  if (!receive_bytes(reinterpret_cast<char*>(&length), sizeof length)) {
    return std::nullopt;
  }
  std::string text(length, '\0');
  if (!receive_bytes(text.data(), length)) {
    return std::nullopt;
  }
  return text;
}

} // namespace spardial::detail
