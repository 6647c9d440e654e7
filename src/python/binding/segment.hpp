// The warm path of spardial_jit: from SciPy's and NumPy's objects to an executable and back.
#pragma once

#include "executable.hpp"

#include <nanobind/nanobind.h>

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace spardial::python {

/// An executable for operands whose extents are equal where those of its first operands were.
class Segment {
public:
  /// What the executable does with an operand.
  enum class Use : std::uint8_t {
    measures, ///< Only its shape counts.
    gathers,  ///< Only products with dense tensors read it, and may check its indices.
    scans,    ///< It is read no faster for being sorted.
    reads,    ///< It is read in any order.
    relies,   ///< Its indices must be sorted and unique.
    writes,   ///< It is a dense array that is changed in place.
  };

  /// An operand, its source for read_operand(), and its use.
  using Operand = std::tuple<nanobind::object, std::string, Use>;

  /// `seeks_zeros` has an item for each result. With `pins_extents`, no extent may differ.
  Segment(Executable executable, const std::vector<Operand>& operands,
          std::vector<bool> seeks_zeros, bool pins_extents);

  /// Returns None if the operands do not fit. Otherwise it lists the results: an array for a dense
  /// one, and for a sparse one its arrays, its shape, whether it is sorted and whether a zero was
  /// found among its values.
  [[nodiscard]] nanobind::object run(const nanobind::args& objects) const;

  [[nodiscard]] nanobind::object explain(const nanobind::args& objects) const;

private:
  struct Parameter {
    std::string source;
    Use use;
  };

  /// One of the operands' extents, counted through all of them.
  struct ExtentGuard {
    /// The value that it must have, or -1 for any above 1.
    std::int64_t exact;
    /// The first extent that it equals.
    std::size_t first;
  };

  /// Returns nothing unless the types, extents and memory fit.
  [[nodiscard]] std::optional<std::vector<Tensor>> read(const nanobind::args& objects) const;
  [[nodiscard]] bool has_extents(std::span<const Tensor> tensors) const;
  [[nodiscard]] bool may_write(std::span<const Tensor> tensors) const;

  /// Throws StructureError. Returns false if an operand lacks the order that is relied on.
  /// Each operand has a place among the `verdicts`, for Tensor::defer_check.
  bool check_contents(std::span<Tensor> tensors, std::span<std::int64_t> verdicts) const;

  Executable executable_;
  std::vector<Parameter> parameters_;
  std::vector<ExtentGuard> extents_;
  std::vector<bool> seeks_zeros_;
};

} // namespace spardial::python
