// Views, and what holds them, in the standard library's containers and algorithms.
#include "support/catch.hpp"
#include "support/reference.hpp"

#include <spardial/cuda.hpp>
#include <spardial/one_pass.hpp>

#include <iterator>
#include <list>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace {

/// Each algorithm that rearranges items, and each container that reuses one, needs one of these.
template <class Item>
constexpr bool can_be_overwritten =
    std::is_assignable_v<Item&, Item&> || std::is_copy_assignable_v<Item> ||
    std::is_move_assignable_v<Item> || std::is_swappable_v<Item>;

template <class View>
constexpr bool is_safe_to_hold =
    std::is_copy_constructible_v<View> && !can_be_overwritten<View> && !std::permutable<View*> &&
    !can_be_overwritten<std::optional<View>> &&
    !std::is_assignable_v<std::optional<View>&, View&> &&
    !can_be_overwritten<std::pair<int, View>> && !can_be_overwritten<std::tuple<View, View>> &&
    !can_be_overwritten<decltype(2.0 * std::declval<View&>())>;

static_assert(is_safe_to_hold<sd::VectorView<double>>);
static_assert(is_safe_to_hold<sd::MatrixView<const float>>);
static_assert(is_safe_to_hold<sd::CsrView<double>>);
static_assert(is_safe_to_hold<sd::CooView<double>>);
static_assert(is_safe_to_hold<decltype(sd::reuse_pattern(std::declval<sd::DcsrMatrix<int>&>()))>);
static_assert(is_safe_to_hold<sd::cuda::TensorView<double, sd::DenseVector>>);
static_assert(is_safe_to_hold<sd::cuda::TensorView<float, sd::Csr<>>>);

} // namespace

TEST_CASE("Containers that never assign their items hold views, and leave the data", "[view]") {
  std::vector<double> data{3, 1, 2};
  std::vector<sd::VectorView<double>> grown;
  std::list<sd::VectorView<double>> sorted;
  for (double& datum : data) {
    grown.push_back(sd::vector_view(&datum, 1));
    sorted.push_back(grown.back());
  }
  sorted.sort([](const auto& a, const auto& b) { return a[0] < b[0]; });
  sorted.pop_back();
  CHECK(sorted.front().data() == &data[1]);
  CHECK(sorted.back().data() == &data[2]);
  CHECK(grown[0].data() == data.data());
  CHECK(data == std::vector<double>{3, 1, 2});
}

TEST_CASE("Values are written through a named or a temporary view", "[view]") {
  std::vector<double> data{0, 0};
  std::vector<double> other{1, 2};
  auto named = sd::vector_view(data.data(), 2);
  const auto source = sd::vector_view(other.data(), 2);

  SECTION("from an expression") { named = -(-source); }
  SECTION("from a tensor") { named = sd::Vector<double>{1, 2}; }
  SECTION("from a read-only view") { named = sd::VectorView<const double>(source); }
  SECTION("from a view of its own type, by assign") { named.assign(source); }
  SECTION("from a view of its own type, if it is temporary") {
    sd::vector_view(data.data(), 2) = source;
  }
  SECTION("in one pass") { sd::in_one_pass(sd::assign(named, source)); }

  CHECK(data == std::vector<double>{1, 2});
  CHECK(named.data() == data.data());
}
