#include "planner/index_notation/product_chain.hpp"

#include "support/element_types.hpp"

#include <algorithm>
#include <limits>

namespace spardial::detail {
namespace {

// The estimates are rough, so another order must promise to be this many times cheaper.
constexpr double min_gain = 2;

// Real patterns have long rows, so they multiply into more terms than independent ones would.
constexpr double skew = 4;

// In multiplications of a dense vector's lanes: a term of a sparse product, and a stored element.
constexpr double sparse_term_cost = 16;
constexpr double element_cost = 4;

/// The product of some neighbouring factors.
struct Estimate {
  double rows = 1;
  double cols = 1;
  double entries = 1;
  bool is_sparse = false;
  /// Of making it, with all its parts.
  double cost = 0;
  /// The first factor of its right part.
  std::size_t split = 0;
};

Estimate estimate_of(const Term& factor, Fusion& fusion) {
  Estimate own{fusion.shapes().rough_extent(factor.axes[0]),
               fusion.shapes().rough_extent(factor.axes[1])};
  own.is_sparse = factor.formula.sparse;
  own.entries = own.rows * own.cols *
                (own.is_sparse ? fusion.steps().density(*sparse_loads(factor.formula)[0]) : 1);
  return own;
}

// A sparse product that the user has not written counts at its worst, as one hub can make it so.
Estimate product_of(const Estimate& a, const Estimate& b, std::size_t split, bool is_written) {
  Estimate product{a.rows, b.cols, a.rows * b.cols, a.is_sparse && b.is_sparse, 0, split};
  double terms = a.entries * b.entries / a.cols;
  if (product.is_sparse) {
    const double most =
        std::min(a.entries * std::min(b.entries, b.cols), b.entries * std::min(a.entries, a.rows));
    terms = is_written ? std::min(skew * terms, most) : most;
    product.entries = std::min(product.entries, terms);
  }
  product.cost = a.cost + b.cost + (product.is_sparse ? sparse_term_cost * terms : terms) +
                 (element_cost * product.entries);
  return product;
}

class Chain {
public:
  Chain(std::vector<Term> factors, ElementType type, Fusion& fusion)
      : factors_(std::move(factors)), type_(type), fusion_(fusion),
        parts_(factors_.size(), std::vector<Estimate>(factors_.size())) {}

  Formula multiply() {
    const std::size_t last = factors_.size() - 1;
    if (factors_[last].axes.size() == 1) {
      go_from_the_right();
    } else {
      choose_order();
    }
    return part(0, last).formula;
  }

private:
  // With a dense last factor this forms no sparse product, and reads each factor once.
  void go_from_the_right() {
    for (std::size_t first = 0; first + 1 < factors_.size(); ++first) {
      parts_[first].back().split = first + 1;
    }
  }

  [[nodiscard]] double cost_from_the_right() const {
    Estimate product = parts_.back().back();
    for (std::size_t split = factors_.size() - 1; split > 0; --split) {
      product = product_of(parts_[split - 1][split - 1], product, split, false);
    }
    return product.cost;
  }

  void choose_order() {
    const std::size_t count = factors_.size();
    std::vector<Estimate> as_written;
    double max_entries = 0;
    for (std::size_t k = 0; k < count; ++k) {
      parts_[k][k] = estimate_of(factors_[k], fusion_);
      max_entries =
          std::max({max_entries, parts_[k][k].entries, k > 0 ? as_written.back().entries : 0});
      as_written.push_back(k == 0 ? parts_[0][0]
                                  : product_of(as_written.back(), parts_[k][k], k, true));
    }
    for (std::size_t length = 1; length < count; ++length) {
      for (std::size_t first = 0; first + length < count; ++first) {
        // A mask may ask for little of the whole, so no part may be much larger than it is now.
        choose_split(first, first + length,
                     length + 1 < count ? element_cost * max_entries
                                        : std::numeric_limits<double>::max());
      }
    }
    const double cost_to_beat = parts_[0].back().cost * min_gain;
    // One long row makes a sparse product far dearer than its estimate. A dense one is certain.
    if (as_written[1].is_sparse && !parts_.back().back().is_sparse &&
        cost_from_the_right() <= cost_to_beat) {
      go_from_the_right();
    } else if (!(cost_to_beat < as_written.back().cost)) {
      parts_[0] = std::move(as_written);
    }
  }

  void choose_split(std::size_t first, std::size_t last, double max_entries) {
    Estimate& best = parts_[first][last];
    for (std::size_t split = first + 1; split <= last; ++split) {
      const Estimate product = product_of(parts_[first][split - 1], parts_[split][last], split,
                                          first == 0 && split == last);
      best = split == first + 1 || product.cost < best.cost ? product : best;
    }
    if (best.entries > max_entries) {
      best.cost = std::numeric_limits<double>::infinity();
    }
  }

  Term part(std::size_t first, std::size_t last) {
    if (first == last) {
      return std::move(factors_[first]);
    }
    const std::size_t split = parts_[first][last].split;
    std::vector<Term> pair;
    pair.push_back(part(first, split - 1));
    pair.push_back(part(split, last));
    Loops axes{pair[0].axes[0]};
    axes.insert(axes.end(), pair[1].axes.begin() + 1, pair[1].axes.end());
    const bool is_sparse = pair[0].formula.sparse && pair[1].formula.sparse;
    return {fusion_.sum_of_products(std::move(pair), axes, is_sparse, type_), axes};
  }

  std::vector<Term> factors_;
  ElementType type_;
  Fusion& fusion_;
  /// By first and last factor.
  std::vector<std::vector<Estimate>> parts_;
};

} // namespace

bool is_product_chain(Value value) {
  const ElementType type = value.type().element;
  if (!value.is(Operation::product) || !value.input(0).is(Operation::product) ||
      value.input(0).rank() != 2) {
    return false;
  }
  // Integers wrap alike in any order only if all products have one width.
  for (Value part = value; part.is(Operation::product); part = part.input(0)) {
    if (is_integer(type) &&
        (part.input(0).type().element != type || part.input(1).type().element != type)) {
      return false;
    }
  }
  return true;
}

Formula multiply_chain(std::vector<Term> factors, ElementType type, Fusion& fusion) {
  return Chain(std::move(factors), type, fusion).multiply();
}

} // namespace spardial::detail
