// Packing matrices that are large enough for threads to share.
#include "storage/packing/packed_matrix.hpp"
#include "support/allocations.hpp"
#include "support/optimized_samples.hpp"
#include "support/thread_limit.hpp"

#include <new>

namespace {

using test::Coefficients;

// 3,000 rows of 24 entries. Each `height` rows share their columns, which jump about unless
// `stride` is 1.
test::Sample large_sample(int height, int stride, Coefficients coefficients) {
  constexpr std::int64_t size = 3000;
  test::Sample sample{"large", size, size};
  for (std::int64_t row = 0; row < size; ++row) {
    const std::int64_t centre = row / height * height * stride % size;
    for (std::int64_t col = std::max<std::int64_t>(centre - 12, 0);
         col < std::min(centre + 12, size); ++col) {
      sample.entries.push_back({row, col, 1});
    }
  }
  return test::with_values(sample, coefficients);
}

std::vector<sd::CsrMatrix<double>> large_matrices() {
  return {test::matrix_of(large_sample(1, 1, Coefficients::symmetric)),
          test::matrix_of(large_sample(3, 1, Coefficients::varying)),
          test::matrix_of(large_sample(1, 701, Coefficients::few))};
}

void check_same_layout(const sd::OptimizedMatrix<double>& F, const sd::OptimizedMatrix<double>& G) {
  CHECK(F.layout() == G.layout());
  REQUIRE(F.bytes() == G.bytes());
  const auto& a = sd::detail::PackedMatrix::of(F.descriptor().head).inspection();
  const auto& b = sd::detail::PackedMatrix::of(G.descriptor().head).inspection();
  if (a.slices && b.slices) {
    CHECK(test::have_same_bits(a.slices->panels, b.slices->panels));
    CHECK(test::have_same_bits(a.slices->words, b.slices->words));
    CHECK(test::have_same_bits(a.slices->halves, b.slices->halves));
  }
  if (a.groups && b.groups) {
    CHECK(test::have_same_bits(a.groups->panels, b.groups->panels));
    CHECK(test::have_same_bits(a.groups->words, b.groups->words));
    CHECK(test::have_same_bits(a.groups->columns, b.groups->columns));
  }
}

} // namespace

TEST_CASE("A layout does not depend on the threads, which pack and unpack every entry",
          "[optimize]") {
  for (const auto& A : large_matrices()) {
    auto negated = A;
    for (double& value : negated.values()) {
      value = -value;
    }
    for (const int width : {0, 16}) {
      for (const sd::detail::ForcedLayout forced : test::forced_layouts) {
        const auto on_threads = [&](int threads) {
          const test::ThreadLimit limit(threads);
          return test::packed(A, width, forced);
        };
        auto F = on_threads(3);
        CAPTURE(width, F.layout());
        check_same_layout(F, on_threads(1));
        const test::ThreadLimit limit(3);
        test::check_same_matrix(F.csr(), A);
        F.set_values(negated);
        test::check_same_matrix(F.csr(), negated);
      }
    }
  }
}

TEST_CASE("Threads notice one moved entry, and one value that spoils symmetry", "[optimize]") {
  const test::ThreadLimit limit(3);
  const test::Sample sample = large_sample(1, 1, Coefficients::symmetric);
  const auto A = test::matrix_of(sample);
  REQUIRE(test::packed(A).layout().find("symmetric") != std::string::npos);
  for (const int row : {100, 1500, 2900}) {
    CAPTURE(row);
    const int first = A.offsets()[row];
    test::Sample moved = sample;
    moved.entries[first].col -= 1;
    const auto other = test::matrix_of(moved);
    for (const int width : {0, 16}) {
      test::for_each_layout(A, width, [&](auto& F) {
        test::check_throws<sd::StructureError>([&] { F.set_values(other); }, {"set_values"});
      });
    }
    auto changed = A;
    changed.values()[first + 5] += 1;
    test::check_same_matrix(test::packed(changed).csr(), changed);
  }
}

TEST_CASE("set_values refuses the same columns in other rows", "[optimize]") {
  test::Sample sample{"staircase", 40, 120};
  for (std::int64_t col = 0; col < sample.cols; ++col) {
    sample.entries.push_back({col / 3, col, static_cast<double>(col)});
  }
  for (const int width : {0, 16}) {
    test::for_each_layout(test::matrix_of(sample), width, [&](auto& F) {
      for (std::size_t last = 2; last + 1 < sample.entries.size(); last += 3) {
        CAPTURE(last);
        test::Sample other = sample;
        other.entries[last].row += 1;
        test::check_throws<sd::StructureError>([&] { F.set_values(test::matrix_of(other)); },
                                               {"set_values"});
      }
    });
  }
}

TEST_CASE("An allocation that fails on any thread of packing reaches the caller", "[optimize]") {
  const test::ThreadLimit limit(2);
  const auto A = test::matrix_of(large_sample(3, 1, Coefficients::varying));
  const auto B = test::matrix_of(large_sample(3, 1, Coefficients::few));
  const int width = GENERATE(0, 16);
  const sd::detail::ForcedLayout forced{.packs = true, .tiles = GENERATE(false, true)};
  auto F = test::packed(A, width, forced);
  const auto fail_in_turn = [&](const auto& change, const auto& before) {
    for (std::int64_t earlier = 0;; earlier += 1 + (earlier / 4)) {
      try {
        const test::FailingAllocation failing(earlier);
        change();
        return;
      } catch (const std::bad_alloc&) {
        test::check_same_matrix(F.csr(), before);
      }
    }
  };
  fail_in_turn([&] { F.set_values(B); }, A);
  fail_in_turn([&] { F = test::packed(A, width, forced); }, B);
  test::check_same_matrix(F.csr(), A);
}
