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
  GapAnalysis(const Assignment& assignment, Arguments arguments, std::int64_t affordable)
      : assignment_(assignment), arguments_(arguments), affordable_(affordable) {}

  std::optional<std::int64_t> run(const Syntax& expression) {
    in_gaps(expression);
    return counts_gaps_ ? std::nullopt : std::optional(min_gap_);
  }

private:
  using Known = std::vector<InGaps>;

  [[nodiscard]] bool is_hypersparse(std::int64_t extent) const { return extent > affordable_; }
  [[nodiscard]] auto hypersparse_dimensions(const Syntax& value) const {
    return std::ranges::count_if(value.shape,
                                 [this](auto extent) { return is_hypersparse(extent); });
  }

  [[nodiscard]] std::complex<double> number(const Syntax& operand) const {
    return with_element_type(assignment_.types[operand.argument].element, [&]<class T>(T) {
      return convert_number<std::complex<double>>(
          *static_cast<const T*>(arguments_[operand.argument]->values));
    });
  }

  // Of a product or a quotient of something with `factor`, which may be a number.
  [[nodiscard]] InGaps scaled(InGaps input, const Syntax& factor) const {
    const bool is_plain = factor.node.operation == Operation::operand && factor.rank() == 0 &&
                          std::isnormal(std::abs(number(factor)));
    return is_plain || input == InGaps::absent ? input : std::max(input, InGaps::zero_or_nan);
  }

  [[nodiscard]] InGaps of_formula(const Syntax& formula, InGaps inputs) const {
    if (formula.node.operation == Operation::placeholder) {
      return inputs;
    }
    if (formula.node.operation == Operation::operand) {
      return number(formula) == 0.0 ? InGaps::zero : InGaps::unknown;
    }
    const std::vector<Syntax>& in = formula.children;
    Known known;
    for (const Syntax& operand : in) {
      known.push_back(of_formula(operand, inputs));
    }
    const InGaps worst = std::ranges::max(known);
    switch (formula.node.function) {
    case Function::multiply:
      return std::min({worst, scaled(known[0], in[1]), scaled(known[1], in[0])});
    case Function::divide:
      return scaled(known[0], in[1]);
    case Function::pow:
      return in[1].node.operation == Operation::operand && number(in[1]).real() > 0
                 ? known[0]
                 : InGaps::unknown;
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

  // A sum of products, with a letter for each dimension.
  InGaps contraction(std::span<const Syntax> factors, std::span<const InGaps> known,
                     const std::vector<std::string>& inputs, std::string_view output) {
    // An absent entry meets no infinity.
    const auto is_zero = [](InGaps factor) {
      return factor == InGaps::zero || factor == InGaps::zero_or_nan;
    };
    InGaps result = std::ranges::any_of(known, is_zero) ? InGaps::zero_or_nan : InGaps::zero;
    for (std::size_t factor = 0; factor < factors.size(); ++factor) {
      for (int dimension = 0; dimension < factors[factor].rank(); ++dimension) {
        const char label = inputs[factor][dimension];
        bool has_terms = is_hypersparse(factors[factor].shape[dimension]);
        for (std::size_t other = 0; other < factors.size(); ++other) {
          has_terms &= known[other] == InGaps::unknown || inputs[other].find(label) == npos;
        }
        counts_gaps_ |= has_terms && output.find(label) == npos;
        result = has_terms ? InGaps::unknown : result;
      }
    }
    return result;
  }

  InGaps matrix_product(const Syntax& value, Known known) {
    const std::span<const Syntax> factors = std::span(value.children).first(2);
    const bool is_sum = value.node.operation == Operation::product;
    // In another semiring, 0 is a term like any other.
    for (InGaps& factor : known) {
      factor = is_sum || factor == InGaps::absent ? factor : InGaps::unknown;
    }
    const InGaps result =
        contraction(factors, known, {factors[0].rank() == 2 ? "ik" : "k", "kj"}, "ij");
    return is_sum ? result : InGaps::unknown;
  }

  InGaps reduction(const Syntax& value, InGaps input) {
    counts_gaps_ |= input == InGaps::unknown && value.node.function == Function::add &&
                    hypersparse_dimensions(value.children[0]) > hypersparse_dimensions(value);
    return std::max(input, InGaps::zero);
  }

  InGaps elementwise(const Syntax& value, Known known) {
    using enum Operation;
    const std::vector<Syntax>& in = value.children;
    // What is broadcast along a hypersparse dimension may be anything in its gaps.
    for (std::size_t k = 0; k < in.size(); ++k) {
      known[k] = hypersparse_dimensions(in[k]) < hypersparse_dimensions(value) ? InGaps::unknown
                                                                               : known[k];
    }
    switch (value.node.operation) {
    case add:
    case subtract:
      return std::ranges::max(known);
    case scale:
    case divide:
    case hadamard:
    case scale_rows:
    case scale_cols:
      return std::min(scaled(known[0], in[1]), scaled(known[1], in[0]));
    case mask:
      return known[0] == InGaps::absent ? known[0] : known[1];
    case mask_complement:
      return known[1];
    case map:
      known.pop_back();
      if (std::ranges::min(known) == InGaps::absent) {
        return InGaps::absent;
      }
      return of_formula(in.back(), std::ranges::max(known));
    case row_softmax:
      counts_gaps_ |= known[0] != InGaps::absent && is_hypersparse(value.shape[1]);
      return known[0] == InGaps::absent ? InGaps::absent : InGaps::unknown;
    case upper_triangle:
    case lower_triangle:
      // Entries that lie further apart than the diagonal's number must stay so.
      min_gap_ = std::max(min_gap_,
                          static_cast<std::int64_t>(std::min(std::abs(number(in[1])) + 2, 0x1p62)));
      return known[0];
    default:
      return known[0];
    }
  }

  InGaps in_gaps(const Syntax& value) {
    using enum Operation;
    const std::vector<Syntax>& in = value.children;
    Known known;
    for (const Syntax& child : in) {
      const InGaps own = in_gaps(child);
      known.push_back(hypersparse_dimensions(child) > 0 ? own : InGaps::unknown);
    }
    switch (value.node.operation) {
    case operand:
      return InGaps::absent;
    case placeholder:
    case function:
      return InGaps::unknown;
    case product:
    case semiring_product:
      return matrix_product(value, known);
    case sddmm:
      contraction(in, known, {"ij", "ik", "jk"}, "ij");
      return known[0];
    case einsum:
      return value.has_formula() ? InGaps::unknown
                                 : contraction(value.tensors(), std::span(known).subspan(1),
                                               value.subscripts.inputs, value.subscripts.output);
    case dot:
      return reduction(value, std::ranges::min(known));
    case reduce_rows:
    case reduce_cols:
    case reduce_all:
    case norm:
      return reduction(value, known[0]);
    case diagonal:
      return std::max(known[0], InGaps::zero);
    default:
      return elementwise(value, known);
    }
  }

  static constexpr std::size_t npos = std::string::npos;

  const Assignment& assignment_;
  Arguments arguments_;
  std::int64_t affordable_;
  bool counts_gaps_ = false;
  /// As the distance between entries. One coordinate stays, for a maximum or a minimum to see.
  std::int64_t min_gap_ = 2;
};

} // namespace

std::optional<std::int64_t> min_gap(const Syntax& expression, const Assignment& assignment,
                                    Arguments arguments, std::int64_t affordable) {
  return GapAnalysis(assignment, arguments, affordable).run(expression);
}

} // namespace spardial::detail
