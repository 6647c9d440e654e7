#include "planner/gaps.hpp"

#include "support/element_types.hpp"

#include <algorithm>
#include <cmath>
#include <string>

namespace spardial::detail {
namespace {

// What a value is wherever one of its coordinates lies in a gap. A sum is the same with one NaN as
// with many.
enum class InGaps : std::uint8_t { absent, zero, zero_or_nan, unknown };

class GapAnalysis {
public:
  explicit GapAnalysis(std::int64_t affordable) : affordable_(affordable) {}

  std::optional<std::int64_t> run(Value expression) {
    in_gaps(expression);
    return counts_gaps_ ? std::nullopt : std::optional(min_gap_);
  }

private:
  using Known = std::vector<InGaps>;

  [[nodiscard]] bool is_hypersparse(std::int64_t extent) const { return extent > affordable_; }
  [[nodiscard]] auto hypersparse_dimensions(Value value) const {
    return std::ranges::count_if(value.shape(),
                                 [this](auto extent) { return is_hypersparse(extent); });
  }

  static std::complex<double> number(Value operand) {
    return with_element_type(operand.type().element, [&]<class T>(T) {
      return convert_number<std::complex<double>>(
          *static_cast<const T*>(operand.type().data->values));
    });
  }

  // What is known of a product or a quotient with `factor`, which may be a number.
  [[nodiscard]] InGaps scaled(InGaps input, Value factor) const {
    const bool is_normal_number = factor.is(Operation::operand) && factor.rank() == 0 &&
                                  std::isnormal(std::abs(number(factor)));
    return is_normal_number || input == InGaps::absent ? input
                                                       : std::max(input, InGaps::zero_or_nan);
  }

  [[nodiscard]] InGaps of_formula(Value formula, InGaps inputs) const {
    if (formula.is(Operation::placeholder)) {
      return inputs;
    }
    if (formula.is(Operation::operand)) {
      return number(formula) == 0.0 ? InGaps::zero : InGaps::unknown;
    }
    if (!formula.is(Operation::function)) {
      return InGaps::unknown;
    }
    const std::vector<Value> in = formula.inputs();
    Known known;
    for (Value operand : in) {
      known.push_back(of_formula(operand, inputs));
    }
    const InGaps worst = std::ranges::max(known);
    switch (formula.node().function) {
    case Function::multiply:
      return std::min({worst, scaled(known[0], in[1]), scaled(known[1], in[0])});
    case Function::divide:
      return scaled(known[0], in[1]);
    case Function::pow:
      return in[1].is(Operation::operand) && number(in[1]).real() > 0 ? known[0] : InGaps::unknown;
    case Function::select:
      return known[0] == InGaps::zero ? known[2] : std::max(known[1], known[2]);
    case Function::less:
      return worst == InGaps::unknown ? worst : InGaps::zero;
    case Function::not_equal:
    case Function::logical_and:
    case Function::logical_or:
      return worst == InGaps::zero ? worst : InGaps::unknown;
    case Function::exp:
    case Function::log:
    case Function::cos:
    case Function::less_equal:
    case Function::equal:
      return InGaps::unknown;
    default:
      return worst;
    }
  }

  // A sum of products of the inputs that have subscripts.
  InGaps contraction(Value value, Known known) {
    const std::vector<Value> factors = value.inputs();
    const auto& [inputs, output] = value.type().subscripts;
    known.resize(inputs.size());
    // An absent entry meets no infinity.
    const auto is_zero = [](InGaps factor) {
      return factor == InGaps::zero || factor == InGaps::zero_or_nan;
    };
    InGaps result = std::ranges::any_of(known, is_zero) ? InGaps::zero_or_nan : InGaps::zero;
    for (std::size_t factor = 0; factor < inputs.size(); ++factor) {
      for (int dimension = 0; dimension < factors[factor].rank(); ++dimension) {
        const char label = inputs[factor][dimension];
        bool has_terms = is_hypersparse(factors[factor].shape()[dimension]);
        for (std::size_t other = 0; other < inputs.size(); ++other) {
          has_terms &= known[other] == InGaps::unknown || inputs[other].find(label) == npos;
        }
        counts_gaps_ |= has_terms && output.find(label) == npos;
        result = has_terms ? InGaps::unknown : result;
      }
    }
    return result;
  }

  // In another semiring than the usual one, 0 is a term like any other.
  InGaps semiring_product(Value value, Known known) {
    for (InGaps& factor : known) {
      factor = factor == InGaps::absent ? factor : InGaps::unknown;
    }
    contraction(value, known);
    return InGaps::unknown;
  }

  InGaps reduction(Value value, InGaps input) {
    counts_gaps_ |= input == InGaps::unknown && value.node().function == Function::add &&
                    hypersparse_dimensions(value.input(0)) > hypersparse_dimensions(value);
    return std::max(input, InGaps::zero);
  }

  InGaps elementwise(Value value, Known known) {
    const std::vector<Value> in = value.inputs();
    // What is broadcast along a hypersparse dimension may be anything in its gaps.
    for (std::size_t k = 0; k < in.size(); ++k) {
      known[k] = hypersparse_dimensions(in[k]) < hypersparse_dimensions(value) ? InGaps::unknown
                                                                               : known[k];
    }
    switch (form_of(value)) {
    case Form::union_of:
      return std::ranges::max(known);
    case Form::intersection:
      return in.size() == 1 ? known[0] : std::min(scaled(known[0], in[1]), scaled(known[1], in[0]));
    case Form::mask:
      return known[0] == InGaps::absent ? known[0] : known[1];
    case Form::complement:
      return known[1];
    case Form::map:
      known.pop_back();
      if (std::ranges::min(known) == InGaps::absent) {
        return InGaps::absent;
      }
      return of_formula(in.back(), std::ranges::max(known));
    case Form::softmax:
      counts_gaps_ |= known[0] != InGaps::absent && is_hypersparse(value.shape()[1]);
      return known[0] == InGaps::absent ? InGaps::absent : InGaps::unknown;
    case Form::triangle:
      // Entries that lie further apart than the diagonal's number must stay so.
      min_gap_ = std::max(min_gap_,
                          static_cast<std::int64_t>(std::min(std::abs(number(in[1])) + 2, 0x1p62)));
      return known[0];
    case Form::permutation:
    case Form::prune:
      return known[0];
    default:
      // Nothing is known of other forms, and some depend on the coordinates themselves.
      counts_gaps_ = true;
      return InGaps::unknown;
    }
  }

  InGaps in_gaps(Value value) {
    Known known;
    for (const Value input : value.inputs()) {
      const InGaps own = in_gaps(input);
      known.push_back(hypersparse_dimensions(input) > 0 ? own : InGaps::unknown);
    }
    switch (form_of(value)) {
    case Form::operand:
      return InGaps::absent;
    case Form::selector:
    case Form::scalar:
      counts_gaps_ |= value.is(Operation::coordinate);
      return InGaps::unknown;
    case Form::contraction: {
      const InGaps sums = contraction(value, known);
      return value.is(Operation::sddmm) ? known[0] : sums;
    }
    case Form::semiring:
      return semiring_product(value, known);
    case Form::einsum:
      return has_formula(value.inputs()) ? InGaps::unknown : contraction(value, known);
    case Form::dot:
      return reduction(value, std::ranges::min(known));
    case Form::reduction:
    case Form::norm:
      return reduction(value, known[0]);
    case Form::diagonal:
      return std::max(known[0], InGaps::zero);
    default:
      return elementwise(value, known);
    }
  }

  static constexpr std::size_t npos = std::string::npos;

  std::int64_t affordable_;
  bool counts_gaps_ = false;
  /// The distance between entries that a gap keeps. One coordinate stays, for a maximum or a
  /// minimum to see.
  std::int64_t min_gap_ = 2;
};

} // namespace

std::optional<std::int64_t> min_gap(Value expression, std::int64_t affordable) {
  return GapAnalysis(affordable).run(expression);
}

} // namespace spardial::detail
