// repack() and from_coo's make_from_entries(), called directly.
#include "storage/pack.hpp"
#include "stored_matrix.hpp"
#include "support/allocations.hpp"
#include "support/catch.hpp"
#include "support/thread_limit.hpp"

#include <bit>
#include <cmath>
#include <memory>
#include <ranges>

using namespace test;
using sd::detail::OwnedTensor;
using sd::detail::repack;

namespace {

constexpr std::array plain_kinds{Kind::compressed, Kind::doubly_compressed, Kind::list};
constexpr MatrixFormat csr{Kind::compressed, 0};
constexpr MatrixFormat coo{Kind::list, 0};

void check_conversion(StoredMatrix& source, const MatrixFormat& format) {
  const ElementType element = source.type().element;
  const Extents extents{source.descriptor().axis(0).extent, source.descriptor().axis(1).extent};
  const StoredMatrix expected(format, element, extents, source.entries(), Arrangement::sorted);
  for (const int threads : {1, 2, 5}) {
    CAPTURE(format.name(), name_of(element), extents, threads);
    const ThreadLimit limit(threads);
    REQUIRE(expected.has_arrays_of(
        repack("conversion", source.type(), source.descriptor(), expected.type()).descriptor()));
  }
}

void check_random_conversion(Random& random, const MatrixFormat& from, const MatrixFormat& to,
                             Extents extents, const Entries& entries) {
  using enum ElementType;
  using enum Arrangement;
  const Arrangement arrangement = random.one_of({sorted, sorted, unsorted, windowed});
  CAPTURE(from.name(), arrangement, entries.size());
  StoredMatrix source(from, random.one_of({i8, i16, f16, f32, f64, i64, c128}), extents, entries,
                      arrangement);
  check_conversion(source, to);
}

template <class T>
OwnedTensor from_coo(const MatrixFormat& format, Extents extents,
                     const std::vector<std::int32_t>& rows, const std::vector<std::int64_t>& cols,
                     const T* values) {
  const TensorType type = format.type(sd::detail::element_type_of<T>());
  const std::array<sd::detail::Array, 2> lists{{{rows.data(), std::ssize(rows), ElementType::i32},
                                                {cols.data(), std::ssize(cols), ElementType::i64}}};
  OwnedTensor result("from_coo", type, {}, sd::detail::Source::heap);
  make_from_entries(type, extents, lists, {values, std::ssize(rows), type.element},
                    result.descriptor());
  return result;
}

// The sum of some terms at one position, in a row of `others` more entries that lie between them.
template <class T> T sum_in_row(std::initializer_list<T> terms, std::int64_t others) {
  const std::int64_t count = std::ssize(terms) + others;
  std::vector<std::int64_t> cols(count);
  std::iota(cols.rbegin(), cols.rend(), 1);
  const auto values = std::make_unique<T[]>(count);
  for (std::int64_t k = 0; k < std::ssize(terms); ++k) {
    const std::int64_t at = k * (count / std::ssize(terms));
    cols[at] = 0;
    values[at] = terms.begin()[k];
  }
  const OwnedTensor matrix =
      from_coo(csr, {1, count + 1}, std::vector<std::int32_t>(count), cols, values.get());
  REQUIRE(matrix.descriptor().size == others + 1);
  return *static_cast<const T*>(matrix.descriptor().values);
}

} // namespace

TEST_CASE("Small matrices convert between any two formats", "[conversions]") {
  const unsigned seed = GENERATE(range(0U, 25U));
  CAPTURE(seed);
  Random random(seed);
  for (const Kind from : {Kind::compressed, Kind::doubly_compressed, Kind::list, Kind::blocks}) {
    for (const Kind to : {Kind::compressed, Kind::doubly_compressed, Kind::list, Kind::blocks}) {
      const Extents extents{random.one_of({0, 60, 60, 60, 120, 1200}),
                            random.one_of({0, 60, 60, 60, 120, 1200})};
      const int count = random.one_of({0, 1, 20, 200, from == Kind::blocks ? 100 : 1500});
      check_random_conversion(random, random.format(from), random.format(to), extents,
                              random.entries(extents, count, random.one_of({0, 8})));
    }
  }
}

TEST_CASE("Matrices that threads share convert between CSR, DCSR and COO", "[conversions]") {
  const unsigned seed = GENERATE(1U, 2U, 3U);
  CAPTURE(seed);
  Random random(seed);
  for (const Kind from : plain_kinds) {
    for (const Kind to : plain_kinds) {
      const Extents extents{random.one_of({300, 5000, 70'000}), random.one_of({400, 60'000})};
      check_random_conversion(random, random.format(from), random.format(to), extents,
                              random.entries(extents, 60'000, random.one_of({0, 7})));
    }
  }
}

TEST_CASE("Matrices that threads share convert from and to blocks", "[conversions]") {
  const int size = GENERATE(2, 3, 4, 5, 6, 10);
  CAPTURE(size);
  Random random(size);
  const Extents extents{1200, 900};
  const Entries entries = random.entries(extents, 40'000 / size / size, 2);
  MatrixFormat blocks = random.format(Kind::blocks);
  blocks.block = {size, size};
  for (const Arrangement arrangement : {Arrangement::sorted, Arrangement::unsorted}) {
    StoredMatrix source(blocks, ElementType::f64, extents, entries, arrangement);
    check_conversion(source, {Kind::blocks, static_cast<int>(random.below(2)), {size, size}, 1});
    check_random_conversion(random, blocks, random.format(plain_kinds[random.below(3)]), extents,
                            entries);
    check_random_conversion(random, random.format(plain_kinds[random.below(3)]), blocks, extents,
                            source.entries());
  }
}

TEST_CASE("Repeated blocks are summed", "[conversions]") {
  const MatrixFormat bsr{Kind::blocks, 0, {2, 2}};
  StoredMatrix source(bsr, ElementType::f64, {2, 4}, {{{0, 0}, 1}, {{0, 2}, 2}, {{1, 3}, 4}},
                      Arrangement::unsorted);
  const std::array indices{1, 1};
  source.descriptor().axis(1).indices = indices.data();
  const StoredMatrix expected(bsr, ElementType::f64, {2, 4}, {{{0, 2}, 3}, {{1, 3}, 4}},
                              Arrangement::sorted);
  CHECK(expected.has_arrays_of(
      repack("conversion", source.type(), source.descriptor(), source.type()).descriptor()));
}

TEST_CASE("A list in no order that outgrows the cache is sorted", "[conversions]") {
  Random random(1);
  const Extents extents{100'003, 50'000};
  StoredMatrix source(coo, ElementType::f32, extents, random.entries(extents, 520'000),
                      Arrangement::unsorted);
  check_conversion(source, csr);
  check_conversion(source, {Kind::list, 1, {1, 1}, 0, ElementType::i64, ElementType::i64});
}

TEST_CASE("A row that is most of the matrix is sorted", "[conversions]") {
  const std::int64_t cols = GENERATE(std::int64_t{3000}, std::int64_t{1} << 40);
  Random random(2);
  Entries entries = random.entries({6, cols}, 90'000);
  for (Entry& entry : entries) {
    entry.at[0] = random.below(5) == 0 ? entry.at[0] : 3;
  }
  MatrixFormat wide = csr;
  wide.index = ElementType::i64;
  StoredMatrix source(wide, ElementType::c128, {6, cols}, entries, Arrangement::unsorted);
  check_conversion(source, wide);
}

TEST_CASE("Hypersparse matrices convert in memory that follows their entries", "[conversions]") {
  const std::int64_t extent = GENERATE(std::int64_t{1'000'000'000}, std::int64_t{1} << 40);
  const std::int64_t count = GENERATE(3, 20'000);
  Random random(static_cast<unsigned>(count));
  Entries entries = random.entries({extent, extent}, count, 30);
  entries.push_back(entries.front());
  for (const Kind from : {Kind::doubly_compressed, Kind::list}) {
    for (const Kind to : {Kind::doubly_compressed, Kind::list}) {
      std::array formats{random.format(from), random.format(to)};
      if (extent > 1'000'000'000) {
        formats[0].index = formats[1].index = ElementType::i64;
      }
      const std::int64_t before = live_bytes();
      take_peak_bytes();
      check_random_conversion(random, formats[0], formats[1], {extent, extent}, entries);
      CHECK(take_peak_bytes() - before < (1000 * count) + 1'000'000);
    }
  }
}

TEST_CASE("from_coo assembles a mesh's elements", "[conversions]") {
  const int corners = GENERATE(2, 3, 8, 30, 100);
  const bool is_shuffled = GENERATE(false, true);
  Random random(corners);
  const std::int64_t elements = std::max(50'000 / corners / corners, 12);
  const Extents extents{(elements / 2) + 300, (elements / 2) + 300};
  std::vector<std::int32_t> rows;
  std::vector<std::int64_t> cols;
  std::vector<double> values;
  Entries entries;
  for (std::int64_t element = 0; element < elements; ++element) {
    const std::int64_t first = (is_shuffled ? random.below(elements) : element) / 2;
    // All elements share node 0, whose row is long.
    const auto node = [first](std::int64_t corner) {
      return corner == 1 ? 0 : first + (3 * corner);
    };
    for (int k = 0; k < corners * corners; ++k) {
      rows.push_back(static_cast<std::int32_t>(node(k / corners)));
      cols.push_back(node(k % corners));
      // These sums round, so they show the order of their terms.
      values.push_back(1 / static_cast<double>(1 + random.below(1000)));
      entries.push_back({{rows.back(), cols.back()}, values.back()});
    }
  }
  for (const int outer : {0, 1}) {
    MatrixFormat format = random.format(plain_kinds[random.below(3)]);
    format.outer = outer;
    const StoredMatrix expected(format, ElementType::f64, extents, entries, Arrangement::sorted);
    for (const int threads : {1, 2, 5}) {
      CAPTURE(corners, is_shuffled, format.name(), threads);
      const ThreadLimit limit(threads);
      CHECK(expected.has_arrays_of(
          from_coo(format, extents, rows, cols, values.data()).descriptor()));
    }
  }
  for (Entry& entry : entries) {
    entry.value = static_cast<double>(random.below(9));
  }
  for (const ElementType element :
       {ElementType::i32, ElementType::f32, ElementType::c64, ElementType::c128}) {
    StoredMatrix source(coo, element, extents, entries, Arrangement::unsorted);
    check_conversion(source, random.format(Kind::compressed));
  }
}

TEST_CASE("Repeats are summed in wider arithmetic, in rows of any length", "[conversions]") {
  const std::int64_t others = GENERATE(0, 500, 5000);
  CAPTURE(others);
  CHECK(sum_in_row({1e8F, 1.0F, -1e8F}, others) == 1);
  CHECK(sum_in_row({1e17, 1.0, -1e17}, others) == 0);
  CHECK(std::signbit(sum_in_row({-0.0, -0.0}, others)));
  CHECK(sum_in_row({true, true, false}, others));
  CHECK(sum_in_row<std::int8_t>({100, 100, -90}, others) == 110);
  check_throws<sd::LimitError>([&] { sum_in_row<std::int8_t>({100, 100}, others); }, {"200", "i8"});
  check_throws<sd::LimitError>([&] { sum_in_row<std::uint64_t>({~0ULL, 1}, others); },
                               {"18446744073709551616"});
}

TEST_CASE("A value without repeats keeps its bits", "[conversions]") {
  constexpr std::uint32_t signalling_nan = 0x7F800001;
  const std::array values{1.0F, std::bit_cast<float>(signalling_nan), 2.0F};
  const OwnedTensor matrix = from_coo(csr, {1, 2}, {0, 0, 0}, {1, 0, 1}, values.data());
  CHECK(std::bit_cast<std::uint32_t>(*static_cast<float*>(matrix.descriptor().values)) ==
        signalling_nan);
}

TEST_CASE("A conversion whose allocation fails leaks nothing", "[conversions]") {
  const std::int64_t rows = GENERATE(4, 1'000'000'000);
  const ThreadLimit limit(2);
  Random random(3);
  std::vector<std::int32_t> outer;
  std::vector<std::int64_t> inner;
  for (const Entry& entry : random.entries({rows, 3000}, 20'000)) {
    outer.push_back(static_cast<std::int32_t>(entry.at[0]));
    inner.push_back(entry.at[1]);
  }
  const std::vector<float> values(outer.size());
  const std::int64_t before = live_array_bytes();
  for (bool has_failed = true; std::int64_t earlier : std::views::iota(0, 100)) {
    try {
      const FailingAllocation failing(earlier);
      from_coo({Kind::doubly_compressed, 0}, {rows, 3000}, outer, inner, values.data());
      has_failed = false;
    } catch (const std::exception&) {
      REQUIRE(allocation_failed());
    }
    REQUIRE(live_array_bytes() == before);
    if (!has_failed) {
      return;
    }
  }
  FAIL("the conversion never succeeded");
}
