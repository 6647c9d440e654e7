#include "planner/index_notation/contraction_order.hpp"

#include <spardial/detail/tensor_type.hpp>

#include <algorithm>
#include <limits>

namespace spardial::detail {
namespace {

constexpr double impossible = std::numeric_limits<double>::infinity();

// In multiplications, to write an element of a temporary and read it again.
constexpr double dense_element_cost = 4;
constexpr double sparse_entry_cost = 16;

// Up to here every order is tried, 2700 of them; above, the cheapest pair is taken.
constexpr std::size_t max_searched = 6;
constexpr int max_sparse_in_a_kernel = 2;

bool are_connected(const Factor& a, const Factor& b) {
  return std::ranges::find_first_of(a.loops, b.loops) != a.loops.end();
}

class Search {
public:
  Search(const Loops& output, const std::map<int, double>& extents, bool keep_sparse)
      : output_(output), extents_(extents), keep_sparse_(keep_sparse) {}

  struct Choice {
    double cost = impossible;
    std::optional<Pairing> pairing;
  };

  [[nodiscard]] Choice best(const std::vector<Factor>& factors) const {
    Choice choice{one_kernel_cost(factors), {}};
    if (factors.size() > max_searched) {
      choice.cost = impossible;
    }
    // The estimates trust the patterns to be independent, which an outer product's are not.
    const bool any_connected = std::ranges::any_of(factors, [&](const Factor& a) {
      return std::ranges::any_of(
          factors, [&](const Factor& b) { return &a != &b && a.sparse && are_connected(a, b); });
    });
    for (std::size_t first = 0; factors.size() > 2 && first < factors.size(); ++first) {
      for (std::size_t second = first + 1; second < factors.size(); ++second) {
        if (any_connected && factors[first].sparse && factors[second].sparse &&
            !are_connected(factors[first], factors[second])) {
          continue;
        }
        auto [cost, pairing] = price(factors, first, second);
        if (cost < choice.cost && factors.size() <= max_searched) {
          std::vector<Factor> rest = factors;
          rest[first] = pairing.result;
          rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(second));
          cost += best(rest).cost;
        }
        if (cost < choice.cost) {
          choice = {cost, std::move(pairing)};
        }
      }
    }
    return choice;
  }

  [[nodiscard]] std::pair<double, Pairing> price(const std::vector<Factor>& factors,
                                                 std::size_t first, std::size_t second) const {
    std::vector<Factor> pair{factors[first]};
    if (second != first) {
      pair.push_back(factors[second]);
    }
    Factor result;
    for (const int loop : loops_in(pair)) {
      bool needed = contains(output_, loop);
      for (std::size_t other = 0; other < factors.size(); ++other) {
        needed =
            needed || (other != first && other != second && contains(factors[other].loops, loop));
      }
      if (needed) {
        result.loops.push_back(loop);
      }
    }
    const double size = volume(result.loops);
    const double entries = std::min(size, terms(pair));
    result.sparse = !result.loops.empty() && std::ranges::any_of(pair, &Factor::sparse) &&
                    (keep_sparse_ || entries * sparse_entry_cost < size * dense_element_cost);
    result.density = result.sparse ? entries / size : 1;
    const double stored = result.sparse ? entries * sparse_entry_cost : size * dense_element_cost;
    // A number is never absent, so it would lose the pattern.
    const bool loses_pattern =
        keep_sparse_ && !result.sparse && std::ranges::any_of(pair, &Factor::sparse);
    const double cost =
        result.loops.size() > max_rank || loses_pattern ? impossible : (2 * terms(pair)) + stored;
    return {cost, Pairing{first, second, std::move(result)}};
  }

private:
  static Loops loops_in(const std::vector<Factor>& factors) {
    Loops loops;
    for (const Factor& factor : factors) {
      add_missing(loops, factor.loops);
    }
    return loops;
  }

  [[nodiscard]] double volume(const Loops& loops) const {
    double size = 1;
    for (const int loop : loops) {
      size *= extents_.at(loop);
    }
    return size;
  }

  // The products formed, were the patterns independent; but each sparse factor is read anyway.
  [[nodiscard]] double terms(const std::vector<Factor>& factors) const {
    double count = volume(loops_in(factors));
    double read = 0;
    for (const Factor& factor : factors) {
      count *= factor.density;
      read = std::max(read, factor.sparse ? factor.density * volume(factor.loops) : 0);
    }
    return std::max(count, read);
  }

  [[nodiscard]] double one_kernel_cost(const std::vector<Factor>& factors) const {
    // With more, some would be searched again for every entry of another.
    if (std::ranges::count_if(factors, &Factor::sparse) > max_sparse_in_a_kernel) {
      return impossible;
    }
    return static_cast<double>(factors.size()) * terms(factors);
  }

  const Loops& output_;
  const std::map<int, double>& extents_;
  bool keep_sparse_;
};

} // namespace

std::optional<Pairing> next_pairing(const std::vector<Factor>& factors, const Loops& output,
                                    const std::map<int, double>& extents, bool keep_sparse) {
  const Search search(output, extents, keep_sparse);
  // An index that one factor alone has is summed before it can multiply the others' work.
  for (std::size_t only = 0; factors.size() > 1 && only < factors.size(); ++only) {
    auto [cost, alone] = search.price(factors, only, only);
    if (cost < impossible && !covers(alone.result.loops, factors[only].loops)) {
      return alone;
    }
  }
  return search.best(factors).pairing;
}

} // namespace spardial::detail
