// Statements with many terms, and results that no memory holds.
#include "support/catch.hpp"
#include "support/reference.hpp"

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace {

template <std::size_t... term> double sum_of_terms(std::index_sequence<term...> /*terms*/) {
  const std::vector terms{sd::Vector<double>(3, term + 1)...};
  const sd::Vector<double> total = (... + terms[term]);
  return total[2];
}

} // namespace

TEST_CASE("A sum as deep as the limit compiles in one statement", "[limits]") {
  CHECK(sum_of_terms(std::make_index_sequence<257>()) == 257 * 129);
}

TEST_CASE("A dense value that memory cannot hold is refused with its shape and size", "[limits]") {
  // Ten million rows, so that no machine has the 800 TB.
  constexpr int n = 10'000'000;
  const auto A = sd::CooMatrix<double>::from_coo(n, n, {0}, {0}, {1.0});
  const double one = 1;
  const auto d = sd::vector_view(&one, n, 0);
  sd::CooMatrix<double> S = A;

  test::check_throws<sd::MemoryError>(
      [&] { S = A + d; }, {"dense", "10000000 x 10000000", "800000000000000 bytes", "mask"});
  CHECK(S.nnz() == 1);
  test::check_throws<std::bad_alloc>([&] { (void)sd::Matrix<double>(A); }, {"10000000 x 10000000"});
  test::check_throws<std::exception>([] { (void)sd::Matrix<float>(n, n); },
                                     {"f32", "sparse format"});
  test::check_throws<sd::MemoryError>(
      [] { (void)sd::CsrMatrix<double, std::int64_t>(std::int64_t{1} << 50U, 1); },
      {"offsets", "DCSR"});

  S = sd::mask(A, A + d);
  CHECK(S.at(0, 0) == 2);
}
