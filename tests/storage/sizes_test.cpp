// Sizes beyond 32 bits, and operands at the edge of their memory.
#include "support/allocations.hpp"
#include "support/catch.hpp"
#include "support/mapped_array.hpp"
#include "support/own_site.hpp"
#include "support/reference.hpp"

using test::copy_of;
using test::Grid;
using test::make;
using test::MappedArray;
using test::random_grid;

TEST_CASE("A product with more entries than its offsets hold is refused unallocated",
          "[sizes][.slow]") {
  const auto ones = make<sd::CsrMatrix<float>>(Grid(46341, 1, [](auto, auto) { return 1.0; }));
  const sd::CsrMatrix<float> row = sd::transpose(ones);
  sd::CsrMatrix<float> C(2, 2);
  const std::int64_t before = test::live_bytes();
  test::take_peak_bytes();
  test::check_throws<sd::LimitError>([&] { C = ones * row; }, {"2147488281", "std::int64_t"});
  CHECK(test::take_peak_bytes() - before < 1 << 30);
  CHECK(C.rows() == 2);
}

TEMPLATE_TEST_CASE("A 2^40 x 2^40 matrix of three entries costs a few KiB", "[sizes]",
                   (sd::CooMatrix<double, std::int64_t>), (sd::DcsrMatrix<double, std::int64_t>)) {
  constexpr std::int64_t last = (std::int64_t{1} << 40) - 1;
  const auto A = TestType::from_coo(last + 1, last + 1, {0, 5, last}, {last, 5, 7}, {1, 2, 4});
  TestType transposed;
  TestType symmetric;
  double total = 0;
  const auto compute = [&] {
    transposed = sd::transpose(A);
    symmetric = A + sd::transpose(A);
    total = sd::sum(symmetric);
  };
  compute();
  const std::int64_t before = test::live_bytes();
  test::take_peak_bytes();
  compute();
  CHECK(test::take_peak_bytes() - before < std::int64_t{64} * 1024);
  CHECK(transposed.at(7, last) == 4);
  CHECK(copy_of(symmetric.indices(1)) == std::vector<std::int64_t>{last, 5, last, 0, 7});
  CHECK(copy_of(symmetric.values()) == std::vector<double>{1, 4, 4, 1, 4});
  CHECK(total == 14);
}

TEST_CASE("Offsets into a dense operand may outgrow 32 bits", "[sizes]") {
  constexpr std::int64_t rows = (1 << 25) + 1;
  MappedArray<float> elements(rows * 64);
  const auto B = sd::matrix_view(elements.data(), rows, 64);
  B(0, 0) = 1;
  B(rows - 1, 63) = 5;
  const auto A = sd::CsrMatrix<float>::from_coo(1, rows, {0, 0}, {0, rows - 1}, {2, 3});

  const sd::Matrix<float> C = A * B;
  CHECK(C(0, 0) == 2);
  CHECK(C(0, 63) == 15);
  CHECK(copy_of(sd::eval(sd::sddmm(A, sd::Matrix<float>(1, 64, 1), B)).values()) ==
        std::vector<float>{2, 15});
  CHECK(sd::eval(A * sd::vector_view(&B(0, 63), rows, 64))[0] == 15);
}

TEMPLATE_TEST_CASE("The kernels neither write their operands nor pass the end of an array",
                   "[sizes]", float, double) {
  using Dense = sd::Matrix<TestType>;
  const int width = GENERATE(1, 3, 19);
  const int last_row = GENERATE(0, 1, 3, 7, 13, 37);
  CAPTURE(width, last_row);
  const Grid a = test::filtered(
      random_grid(5, 37, 1), [&](auto i, auto j) { return 37 - j <= (i == 4 ? last_row : 9 * i); });
  const Grid x = random_grid(37, 1, 2);
  const Grid u = random_grid(5, width, 3);
  const Grid v = random_grid(37, width, 4);

  const auto owned = make<sd::CsrMatrix<TestType>>(a);
  const MappedArray<int> offsets(owned.offsets());
  const MappedArray<int> indices(owned.indices());
  const MappedArray<TestType> values(owned.values());
  const MappedArray<TestType> x_elements(make<Dense>(x).values());
  const MappedArray<TestType> u_elements(make<Dense>(u).values());
  const MappedArray<TestType> v_elements(make<Dense>(v).values());
  const auto A = test::own_site<struct Guarded>(sd::csr_view(5, 37, offsets, indices, values));
  const auto V = sd::matrix_view(v_elements.data(), 37, width);

  MappedArray<TestType> y_elements(5);
  auto y = sd::vector_view(y_elements.data(), 5);
  y = A * sd::vector_view(x_elements.data(), 37);
  CHECK(test::elements_of(y) == test::dense_product(a, x));

  MappedArray<TestType> c_elements(u_elements.size());
  auto C = sd::matrix_view(c_elements.data(), 5, width);
  C = A * V;
  CHECK(test::elements_of(C) == test::dense_product(a, v));

  MappedArray<TestType> p_values(values.size());
  auto P = sd::csr_view(5, 37, offsets, indices, p_values);
  P = sd::sddmm(A, sd::matrix_view(u_elements.data(), 5, width), V);
  CHECK(test::elements_of(P) == test::filled(test::sampled_product(a, u, v)));
}
