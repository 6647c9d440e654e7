// The checks of a view's range and order, with one fault at a time.
#include "stored_matrix.hpp"
#include "support/catch.hpp"
#include "support/thread_limit.hpp"

#include <spardial/detail/foreign.hpp>

using namespace test;
using sd::detail::IntegerWriter;

TEST_CASE("One index out of order or out of range is found wherever it is", "[conversions]") {
  const Kind kind = GENERATE(Kind::compressed, Kind::list);
  const int count = GENERATE(40, 41, 42, 43, 44, 45, 120'000);
  Random random(count);
  MatrixFormat format = random.format(kind);
  format.outer = 0;
  CAPTURE(format.name(), count);
  const ThreadLimit limit(3);
  const Extents extents{count / 2, 1000};
  StoredMatrix matrix(format, ElementType::f32, extents, random.entries(extents, count, 3),
                      Arrangement::sorted);
  sd::detail::Descriptor& view = matrix.descriptor();
  const Entries& entries = matrix.entries();
  const auto counts_as_ordered = [&] {
    check_contents(matrix.type(), view, false);
    REQUIRE(view.layout.unordered != is_ordered(matrix.type(), view));
    return !view.layout.unordered;
  };
  const auto check_refused = [&](const void* array, ElementType type, std::int64_t at,
                                 std::int64_t wrong) {
    const IntegerWriter integers(array, type);
    const std::int64_t right = integers[at];
    integers.set(at, wrong);
    CHECK_THROWS_AS(check_contents(matrix.type(), view, random.below(2) == 0), sd::StructureError);
    integers.set(at, right);
  };
  REQUIRE(counts_as_ordered());

  const IntegerWriter cols(view.axis(1).indices, format.index);
  for (int trial = 0; trial < 40; ++trial) {
    const std::int64_t at = trial < 3 ? view.size / 3 * trial : view.size - 1 - trial % view.size;
    const std::int64_t anywhere = trial % 2 == 0 ? at : random.below(view.size);
    CAPTURE(at, anywhere);
    const std::int64_t wrong = random.one_of({-1, 1'000'000});
    check_refused(cols.data(), format.index, anywhere, random.one_of({-1, 1000}));
    if (kind == Kind::list) {
      check_refused(view.axis(0).indices, format.index, anywhere, wrong);
    } else {
      check_refused(view.axis(1).offsets, format.offset, 1 + random.below(extents[0] - 1), wrong);
    }
    if (at > 0 && entries[at].at[0] == entries[at - 1].at[0]) {
      cols.set(at, cols[at - 1]);
      CHECK(!counts_as_ordered());
      check_refused(cols.data(), format.index, random.below(view.size), 1000);
      cols.set(at, entries[at].at[1]);
    }
  }
}

TEST_CASE("The order of a windowed view ignores its gaps", "[conversions]") {
  const MatrixFormat format{Kind::compressed, 0};
  const Entries entries = Random(1).entries({50, 50}, 300);
  StoredMatrix sorted(format, ElementType::f32, {50, 50}, sorted_and_summed(entries, 0),
                      Arrangement::windowed);
  StoredMatrix unsorted(format, ElementType::f32, {50, 50}, entries, Arrangement::windowed);
  CHECK(is_ordered(sorted.type(), sorted.descriptor()));
  CHECK(!is_ordered(unsorted.type(), unsorted.descriptor()));
}
