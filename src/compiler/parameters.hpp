// The parameters of a kernel's function, which its entry point reads from the descriptors.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace spardial::compiler {

/// Everything that loop 0 indexes starts at the range's first row, so the function itself is
/// written as if for whole tensors.
struct Parameter {
  enum class Role : std::uint8_t {
    // Buffers. `position` is a level.
    values,
    offsets,
    counts,
    indices,
    counters,
    packed_array, ///< `position` is a PackedArray.
    scratch,      ///< It starts `position` bytes into the scratch for each padded point of loop
                  ///< `tensor`.

    // Indices.
    stride, ///< Of dimension `position`.
    origin,
    size,
    extent,        ///< Of loop `position`.
    packed_number, ///< `position` is a PackedNumber.
    first_row,
    last_row,
  };

  Role role = Role::values;
  int tensor = 0;
  int position = 0;

  [[nodiscard]] bool is_buffer() const { return role <= Role::scratch; }
  friend bool operator==(const Parameter&, const Parameter&) = default;
};

struct Signature {
  std::string function;
  std::vector<Parameter> parameters;
};

} // namespace spardial::compiler
