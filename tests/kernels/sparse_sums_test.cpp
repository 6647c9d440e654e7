// Sums of two sparse matrices, at the lengths and overlaps where merging by vectors has its edges.
#include "support/catch.hpp"
#include "support/plan.hpp"
#include "support/sparse_entries.hpp"
#include "support/thread_limit.hpp"

#include <cmath>
#include <string>
#include <tuple>

using test::banded;
using test::Entries;
using test::entries_in;
using test::stores;

namespace {

using Csr = sd::CsrMatrix<double>;

template <class Left, class Right>
Entries plain_sum(const Left& A, const Right& B, double a = 1, double b = 1) {
  Entries sum;
  for (const auto& [position, value] : entries_in(A)) {
    sum[position] += a * value;
  }
  for (const auto& [position, value] : entries_in(B)) {
    sum[position] += b * value;
  }
  return sum;
}

} // namespace

TEMPLATE_TEST_CASE("A sparse sum is right whether rows overlap much, little or not at all",
                   "[kernels]", Csr, (sd::CsrMatrix<float, std::uint32_t, std::int64_t>)) {
  const auto [rows, longest, cols, span] = GENERATE(
      std::tuple{300, 4, 9, 9}, std::tuple{500, 41, 50, 50}, std::tuple{100, 70, 900, 300});
  CAPTURE(longest, cols, span);
  const test::ThreadLimit threads(3);
  const auto A = banded<TestType>(rows, cols, longest, span, 1);
  const auto B = banded<TestType>(rows, cols, longest + 3, span, 2);
  CHECK(stores(TestType(A + B), plain_sum(A, B)));
  CHECK(stores(TestType(2 * A - B), plain_sum(A, B, 2, -1)));
}

// The command line cannot spell a sum, so no FileCheck test shows this.
TEST_CASE("A sum of two scaled CSR matrices has its schedule", "[explain]") {
  const bool is_general = !test::has_schedules();
  const auto A = banded<Csr>(9, 9, 4, 9, 1);
  const auto B = banded<Csr>(9, 9, 4, 9, 2);
  const std::string text = sd::explain(2 * A - B);
  CHECK(text.find(is_general ? "schedule: general" : "schedule: sparse_sum") != std::string::npos);
}

TEST_CASE("A sparse sum is right where the patterns are equal but for one entry", "[kernels]") {
  const auto A = banded<Csr>(200, 1000, 30, 500, 3);
  const std::vector offsets(A.offsets().begin(), A.offsets().end());
  const std::vector values(A.values().rbegin(), A.values().rend());
  for (const int row : {1, 31, 32, 77, 199}) {
    CAPTURE(row);
    std::vector indices(A.indices().begin(), A.indices().end());
    ++indices[offsets[row + 1] - 1];
    const Csr B = sd::csr_view(200, 1000, offsets, indices, values);
    CHECK(stores(Csr(A + B), plain_sum(A, B)));
  }
}

TEST_CASE("A sparse sum tells apart columns that 32 bits do not", "[kernels]") {
  using Wide = sd::CsrMatrix<double, std::int64_t>;
  const std::int64_t cols =
      GENERATE(std::int64_t{100}, std::int64_t{1} << 32U, std::int64_t{1} << 40U);
  const auto A = banded<Wide>(90, cols, 41, cols, 4);
  const auto B = banded<Wide>(90, cols, 37, cols, 5);
  CHECK(stores(Wide(A + B), plain_sum(A, B)));
}

TEST_CASE("An entry that one operand lacks is not added to a zero", "[kernels]") {
  auto A = banded<Csr>(90, 60, 41, 60, 6);
  auto B = banded<Csr>(90, 60, 37, 60, 7);
  A.fill(-0.0);
  B.fill(0.0);
  const Csr C = A - B;
  CHECK(std::ranges::count_if(C.values(), [](double x) { return std::signbit(x); }) == C.nnz());
}

TEST_CASE("A sparse sum reads nothing beyond its operands", "[kernels]") {
  const int rows = GENERATE(range(1, 40));
  CAPTURE(rows);
  const auto A = banded<Csr>(rows, 50, 23, 50, 8);
  const auto B = banded<Csr>(rows, 50, 9, 50, 9);
  const test::Fenced a(A);
  const test::Fenced b(B);
  const test::Fenced copy(A);
  CHECK(stores(Csr(a.view() + b.view()), plain_sum(A, B)));
  CHECK(stores(Csr(b.view() + a.view()), plain_sum(A, B)));
  CHECK(stores(Csr(a.view() + copy.view()), plain_sum(A, A)));
}

TEST_CASE("A sum does not write into its destination's arrays while it reads them", "[kernels]") {
  const auto A = banded<Csr>(90, 600, 80, 600, 10);
  const auto B = banded<Csr>(90, 600, 3, 600, 11);
  Csr C = A;
  // So few entries are new that the old arrays would have room.
  for (const int seed : {12, 13, 14}) {
    const auto one = Csr::from_coo(90, 600, {0}, {seed}, {1});
    const Entries expected = plain_sum(C, one);
    C = sd::csr_view(90, 600, C.offsets(), C.indices(), C.values()) + one;
    CHECK(stores(C, expected));
  }
  C = A + B;
  C = A - B;
  CHECK(stores(C, plain_sum(A, B, 1, -1)));
}
