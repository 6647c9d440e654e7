// Owners of zlib's streams in the gzip format.
#pragma once

#include <zlib.h>

#include <memory>
#include <new>

namespace spardial::io {

inline constexpr int gzip_window_bits = MAX_WBITS + 16;

template <int (*end)(z_stream*)> struct EndStream {
  void operator()(z_stream* stream) const {
    end(stream);
    delete stream;
  }
};

using Inflation = std::unique_ptr<z_stream, EndStream<inflateEnd>>;
using Deflation = std::unique_ptr<z_stream, EndStream<deflateEnd>>;

inline Inflation start_inflation() {
  Inflation stream(new z_stream{});
  if (inflateInit2(stream.get(), gzip_window_bits) != Z_OK) {
    throw std::bad_alloc();
  }
  return stream;
}

inline Deflation start_deflation() {
  constexpr int memory_level = 8;
  Deflation stream(new z_stream{});
  if (deflateInit2(stream.get(), Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window_bits, memory_level,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  return stream;
}

} // namespace spardial::io
