// Assigning to a sparse matrix that has the pattern of its new value already, or nearly.
#include "support/catch.hpp"
#include "support/reference.hpp"

TEST_CASE("a destination with the right pattern keeps its arrays, and any other gets new ones") {
  using Csr = sd::CsrMatrix<double>;
  const test::Grid a = test::sparse({{1, 0, 2, 0}, {0, 3, 0, 0}, {0, 0, 0, 4}});
  const auto A = test::make<Csr>(a);

  SECTION("the same pattern") {
    Csr P = A;
    const double* const before = P.values().data();
    P = 2.0 * A;
    CHECK(P.values().data() == before);
    CHECK(test::entries_of(P) == test::scaled(2, a));
  }
  SECTION("other columns, other offsets, or another shape") {
    auto P = test::make<Csr>(
        GENERATE(test::sparse({{1, 0, 2, 0}, {0, 3, 0, 0}, {4, 0, 0, 0}}),
                 test::sparse({{1, 0, 2, 0}, {0, 3, 0, 4}, {0, 0, 0, 0}}),
                 test::sparse({{1, 0, 2, 0, 0}, {0, 3, 0, 0, 0}, {0, 0, 0, 4, 0}})));
    P = 2.0 * A;
    CHECK(test::entries_of(P) == test::scaled(2, a));
  }
  SECTION("an operand that views the destination's values") {
    Csr P = A;
    const auto backwards = sd::matrix_view(&P.values()[3], 4, 1, -1, 1);
    P = sd::sddmm(A, sd::Matrix<double>(3, 1, 1.0), backwards);
    CHECK(test::entries_of(P) == test::sparse({{4, 0, 4, 0}, {0, 9, 0, 0}, {0, 0, 0, 4}}));
  }
}
