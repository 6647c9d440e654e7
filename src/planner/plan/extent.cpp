#include "planner/plan/extent.hpp"

#include "ir/graph/operations.hpp"

#include <algorithm>

namespace spardial::detail {

struct Extent::Term {
  enum class Kind : std::uint8_t {
    constant,
    number,
    entries,
    panel_start,
    panel_height,
    sum,
    product,
    least,
  };

  Kind kind;
  /// A constant, or the number of an argument.
  std::int64_t value = 0;
  Extent a{};
  Extent b{};

  friend bool operator==(const Term&, const Term&) = default;
};

Extent::Extent(Term term) : term_(std::make_shared<const Term>(std::move(term))) {}
Extent::Extent(std::int64_t constant) : Extent(Term{Term::Kind::constant, constant}) {}

Extent Extent::number(int argument) { return Extent(Term{Term::Kind::number, argument}); }
Extent Extent::entries(int argument) { return Extent(Term{Term::Kind::entries, argument}); }

Extent Extent::panel_start() { return Extent(Term{Term::Kind::panel_start}); }

Extent Extent::panel_height(const Extent& rows) {
  return Extent(Term{Term::Kind::panel_height, 0, rows});
}

Extent operator+(const Extent& a, const Extent& b) {
  return a == 0 ? b : Extent(Extent::Term{Extent::Term::Kind::sum, 0, a, b});
}

Extent operator*(const Extent& a, const Extent& b) {
  return a == 1 ? b : Extent(Extent::Term{Extent::Term::Kind::product, 0, a, b});
}

Extent least(const Extent& a, const Extent& b) {
  return a == b ? a : Extent(Extent::Term{Extent::Term::Kind::least, 0, a, b});
}

bool operator==(const Extent& a, const Extent& b) {
  return a.ref_ == b.ref_ && (a.term_ == b.term_ || (a.term_ && b.term_ && *a.term_ == *b.term_));
}

bool Extent::depends_on_panel() const {
  return term_ &&
         (term_->kind == Term::Kind::panel_start || term_->kind == Term::Kind::panel_height ||
          term_->a.depends_on_panel() || term_->b.depends_on_panel());
}

Extent Extent::without_panel() const {
  return term_ && term_->kind == Term::Kind::panel_height ? term_->a : *this;
}

std::int64_t Extent::compute(Arguments arguments, const PositionRange* panel) const {
  using enum Term::Kind;
  const auto& [kind, value, a, b] = *term_;
  switch (kind) {
  case constant:
    return value;
  case number:
    return *static_cast<const std::int64_t*>(arguments[value]->values);
  case entries:
    return arguments[value]->size;
  case panel_start:
    return panel == nullptr ? 0 : panel->begin;
  case panel_height:
    return panel == nullptr ? a.read(arguments) : panel->size();
  default:
    break;
  }
  const std::int64_t left = a.read(arguments, panel);
  const std::int64_t right = b.read(arguments, panel);
  std::int64_t result = std::min(left, right);
  const bool overflows = (kind == sum && __builtin_add_overflow(left, right, &result)) ||
                         (kind == product && __builtin_mul_overflow(left, right, &result));
  return overflows ? std::numeric_limits<std::int64_t>::max() : result;
}

Extent extent_of(Value value, int dimension) {
  if (dimension >= value.rank()) {
    return 1;
  }
  if (value.is(Operation::operand) || value.is(Operation::range)) {
    return ExtentRef{value.node().parameter, dimension};
  }
  if (value.is(Operation::panel)) {
    return Extent::panel_height(extent_of(value.input(0), 0));
  }
  if (value.is(Operation::diagonal)) {
    return least(extent_of(value.input(0), 0), extent_of(value.input(0), 1));
  }
  const auto& [inputs, output] = value.type().subscripts;
  const char label = output[dimension];
  Extent joined = label == summed_label ? 0 : 1;
  for (int input = 0; input < std::ssize(inputs); ++input) {
    if (label == summed_label) {
      joined = joined + extent_of(value.input(input), dimension);
    } else if (label == multiplied_label) {
      joined = joined * extent_of(value.input(input), dimension);
    } else if (const std::size_t place = inputs[input].find(label); place != std::string::npos) {
      const Extent own = extent_of(value.input(input), static_cast<int>(place));
      return value.is(Operation::row_top_k) ? own.without_panel() : own;
    }
  }
  return joined;
}

} // namespace spardial::detail
