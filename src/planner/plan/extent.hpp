// An extent, or another whole number of a plan, as a function of its arguments.
#pragma once

#include "planner/plan/guards.hpp"
#include "storage/levels.hpp"

#include <spardial/detail/graph_builder.hpp>

#include <memory>
#include <optional>

namespace spardial::detail {

/// Its sums and products stop at the limits of 64 bits, which only shapes that are refused reach.
class Extent {
public:
  /// Not yet known.
  Extent() = default;
  Extent(ExtentRef ref) : ref_(ref) {}
  Extent(std::int64_t constant);

  /// The value of an argument that is an i64, or the first of a range.
  static Extent number(int argument);
  static Extent entries(int argument);

  /// The start and the height of the current panel. To a guard, that is all of `rows`.
  static Extent panel_start();
  static Extent panel_height(const Extent& rows);

  friend Extent operator+(const Extent& a, const Extent& b);
  friend Extent operator*(const Extent& a, const Extent& b);
  friend Extent least(const Extent& a, const Extent& b);
  friend bool operator==(const Extent& a, const Extent& b);

  [[nodiscard]] bool is_known() const { return ref_.argument >= 0 || term_ != nullptr; }

  /// The dimension of an argument that it is, if it is nothing else.
  [[nodiscard]] std::optional<ExtentRef> plain() const {
    return term_ ? std::nullopt : std::optional(ref_);
  }

  [[nodiscard]] bool depends_on_panel() const;

  /// For the height of a panel, all the rows. For any other extent, itself.
  [[nodiscard]] Extent without_panel() const;

  [[nodiscard]] std::int64_t read(Arguments arguments, const PositionRange* panel = nullptr) const {
    return term_ ? compute(arguments, panel) : ref_.read(arguments);
  }

private:
  struct Term;

  explicit Extent(Term term);
  [[nodiscard]] std::int64_t compute(Arguments arguments, const PositionRange* panel) const;

  ExtentRef ref_;
  std::shared_ptr<const Term> term_;
};

/// The extent of a value of a call site's graph. A vector has one column.
Extent extent_of(Value value, int dimension);

} // namespace spardial::detail
