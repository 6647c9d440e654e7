// What an optimized matrix holds, how its values change, and the expressions that it stands in.
#include "support/optimized_samples.hpp"
#include "support/plan.hpp"
#include "support/reference.hpp"

#include <algorithm>
#include <bit>
#include <string_view>

using test::all_samples;
using test::check_product;
using test::check_same_matrix;
using test::Coefficients;
using test::for_each_layout;
using test::matrix_of;
using test::product_by_loops;
using test::Sample;
using test::short_samples;
using test::whole_operand;

namespace {

template <class Matrix> void check_round_trip(const Matrix& A) {
  for (const int width : {0, 16}) {
    for_each_layout(A, width, [&](const auto& F) {
      CHECK(F.nnz() == A.nnz());
      check_same_matrix(F.csr(), A);
    });
  }
}

/// F, optimized for `width`, both holds the sample and multiplies by it.
void check_holds(const sd::OptimizedMatrix<double>& F, const Sample& sample, int width = 0) {
  const int columns = std::max(width, 1);
  const auto B = whole_operand(sample.cols * columns);
  check_product(F, B, product_by_loops(sample, B, columns), width);
  check_same_matrix(F.csr(), matrix_of(sample));
}

} // namespace

TEST_CASE("An optimized matrix gives back its entries", "[optimize]") {
  for (const Sample& sample : all_samples()) {
    CAPTURE(sample.name);
    check_round_trip(matrix_of(sample));
  }
  for (const Sample& sample : short_samples()) {
    CAPTURE(sample.name);
    check_round_trip(matrix_of<sd::CsrMatrix<float, std::int64_t>>(sample));
    check_round_trip(matrix_of<sd::CsrMatrix<std::int8_t>>(sample));
    check_round_trip(matrix_of<sd::CsrMatrix<std::complex<double>>>(sample));
  }
}

TEST_CASE("Values that compare equal, or unequal to themselves, keep their bits", "[optimize]") {
  const auto quiet = std::bit_cast<double>(0x7FF8'0000'0000'0123U);
  const auto signalling = std::bit_cast<double>(0xFFF0'0000'0000'0456U);
  for (const Sample& sample : short_samples()) {
    CAPTURE(sample.name);
    auto A = matrix_of(sample);
    // One odd value among equal ones spoils constancy and symmetry, and nothing else does.
    for (const auto& [usual, odd] : {std::pair{0.0, -0.0}, std::pair{quiet, signalling}}) {
      std::ranges::fill(A.values(), usual);
      check_round_trip(A);
      if (A.nnz() > 0) {
        A.values()[A.nnz() / 2] = odd;
        check_round_trip(A);
      }
    }
  }
}

TEST_CASE("An optimized matrix outlives its source, and so does a copy", "[optimize]") {
  const Sample sample = test::stencil(5, 13, Coefficients::varying);
  sd::OptimizedMatrix<double> copy;
  CHECK(copy.rows() + copy.cols() + copy.nnz() == 0);
  {
    auto A = matrix_of(sample);
    const auto F = sd::optimize(A);
    A.fill(0);
    copy = F;
  }
  check_holds(copy, sample);
  CHECK(copy.at(0, 1) == sample.entries[1].value);
  CHECK(copy.at(0, 2) == 0);
}

TEST_CASE("Structure saves memory, and no matrix takes over 1.5 times its CSR", "[optimize]") {
  const auto share = [](const Sample& sample, int width = 0) {
    const auto csr_bytes =
        static_cast<double>((12 * sample.entries.size()) + (4 * sample.rows) + 4);
    return static_cast<double>(sd::optimize(matrix_of(sample), {.dense_width = width}).bytes()) /
           csr_bytes;
  };
  for (const Sample& sample : all_samples()) {
    CAPTURE(sample.name);
    CHECK(share(sample) <= 1.5);
    CHECK(share(sample, 64) <= 1.5);
  }
  CHECK(share(test::stencil(27, 40, Coefficients::by_diagonal)) < 0.15);
  CHECK(share(test::stencil(27, 40, Coefficients::symmetric)) < 0.55);
  CHECK(share(test::block_mesh(3, 200)) < 0.85);
  CHECK(share(test::with_values(test::skewed_graph(900), Coefficients::ones)) < 0.4);
}

TEST_CASE("A scheduled SpMV reads the packed layout, in one kernel with its epilogue",
          "[optimize]") {
  const Sample sample = test::stencil(7, 21, Coefficients::varying);
  const auto F = sd::optimize(matrix_of(sample));
  const std::int64_t before = F.bytes();
  const auto x = whole_operand(sample.cols);
  check_product(F, x, product_by_loops(sample, x));
  const bool is_general = !test::has_schedules();
  CHECK((F.bytes() > before) == is_general);
  CHECK((test::count_steps(sd::relu(F * sd::Vector<double>(F.cols()))) == 1 || is_general));
}

TEST_CASE("optimize takes views with unsorted and repeated indices, and expressions",
          "[optimize]") {
  const Sample sample = test::stencil(5, 13, Coefficients::symmetric);
  std::vector<int> offsets(sample.rows + 1);
  std::vector<int> indices;
  std::vector<double> values;
  for (const Sample::Entry& entry : sample.entries) {
    indices.insert(indices.begin() + offsets[entry.row], 2, static_cast<int>(entry.col));
    values.insert(values.begin() + offsets[entry.row], {entry.value - 1, 1});
    offsets[entry.row + 1] = static_cast<int>(indices.size());
  }
  const auto view = sd::csr_view(sample.rows, sample.cols, offsets, indices, values);
  check_holds(sd::optimize(view), sample);
  check_holds(sd::optimize(view, {.dense_width = 3}), sample, 3);
  check_holds(sd::optimize(matrix_of<sd::CooMatrix<double>>(sample)), sample);
  check_holds(sd::optimize(sd::transpose(matrix_of(sample))), sample);
  check_holds(sd::optimize(sd::optimize(view), {.dense_width = 3}), sample, 3);

  auto F = sd::optimize(2.0 * view);
  F.set_values(view);
  check_holds(F, sample);
}

TEST_CASE("An optimized matrix stands wherever CSR does", "[optimize]") {
  using test::evaluated;
  const int width = GENERATE(0, 3);
  const test::Grid a = test::random_grid(37, 29, 1, 30);
  const test::Grid b = test::random_grid(29, 37, 2, 30);
  const test::Grid u = test::random_grid(37, 3, 3);
  const test::Grid v = test::random_grid(29, 3, 4);
  const test::Grid x = test::random_grid(37, 1, 5);
  const auto F = test::packed(test::make<sd::CsrMatrix<double>>(a), width);
  const auto B = test::make<sd::CsrMatrix<double>>(b);
  const auto U = test::make<sd::Matrix<double>>(u);

  CHECK(evaluated(sd::transpose(F) * test::make<sd::Vector<double>>(x)) ==
        test::dense_product(test::transposed(a), x));
  CHECK(evaluated(sd::transpose(F) * U) == test::dense_product(test::transposed(a), u));
  CHECK(evaluated(F * (sd::transpose(F) * U)) ==
        test::dense_product(a, test::dense_product(test::transposed(a), u)));
  CHECK(evaluated(F * B) == test::product(a, b));
  CHECK(evaluated(F + sd::transpose(B)) == test::plus(a, test::transposed(b)));
  CHECK(evaluated(sd::sddmm(F, U, test::make<sd::Matrix<double>>(v))) ==
        test::sampled_product(a, u, v));
  CHECK(evaluated(sd::row_sum(F)) == test::filled(test::row_totals(a)));
  CHECK(test::entries_of(sd::CscMatrix<double>(F)) == a);
  CHECK(static_cast<double>(sd::sum(F)) == test::total(a));
}

TEST_CASE("set_values goes between constant, few, symmetric and varying values", "[optimize]") {
  using enum Coefficients;
  const int width = GENERATE(0, 3);
  for (const Sample& pattern : short_samples()) {
    for_each_layout(matrix_of(test::with_values(pattern, ones)), width, [&](auto& F) {
      for (const Coefficients next : {symmetric, varying, by_diagonal, few, varying, ones}) {
        const Sample sample = test::with_values(pattern, next);
        CAPTURE(sample.name);
        F.set_values(matrix_of(sample));
        check_holds(F, sample, width);
      }
    });
  }
}

TEST_CASE("set_values notices any one changed value, and leaves copies alone", "[optimize]") {
  const auto coefficients = GENERATE(Coefficients::by_diagonal, Coefficients::symmetric);
  const Sample sample = test::long_band(coefficients);
  const auto first = test::packed(matrix_of(sample));
  for (std::size_t place = 0; place < sample.entries.size(); place += 7) {
    CAPTURE(sample.name, place);
    Sample changed = sample;
    changed.entries[place].value += 1;
    auto F = first;
    F.set_values(matrix_of(changed));
    check_holds(F, changed);
  }
  check_holds(first, sample);
}

TEST_CASE("set_values refuses another pattern, and changes nothing", "[optimize]") {
  const int width = GENERATE(0, 3);
  for (const Sample& sample : {test::stencil(5, 13, Coefficients::varying), test::block_mesh(3, 27),
                               test::skewed_graph(150)}) {
    CAPTURE(sample.name);
    const auto A = matrix_of(sample);
    const auto free_column = [&](std::int64_t row) {
      std::int64_t col = 0;
      while (A.at(row, col) != 0) {
        ++col;
      }
      return col;
    };
    for_each_layout(A, width, [&](auto& F) {
      Sample other = sample;
      const auto set_other = [&] { F.set_values(matrix_of(other)); };
      other.cols += 1;
      test::check_throws<sd::ShapeError>(set_other, {"set_values"});
      other = sample;
      other.entries.pop_back();
      test::check_throws<sd::StructureError>(set_other, {"set_values"});
      for (std::size_t place = 0; place < sample.entries.size(); place += 97) {
        for (const int rows_down : {0, 1}) {
          CAPTURE(place, rows_down);
          other = sample;
          Sample::Entry& moved = other.entries[place];
          moved.row = (moved.row + rows_down) % sample.rows;
          moved.col = free_column(moved.row);
          test::check_throws<sd::StructureError>(set_other, {"set_values"});
        }
      }
      check_holds(F, sample, width);
    });
  }
}

TEST_CASE("A negative width and a wrong extent are ShapeErrors", "[optimize]") {
  const auto A = matrix_of(test::block_mesh(2, 21));
  test::check_throws<sd::ShapeError>([&] { (void)sd::optimize(A, {.dense_width = -2}); },
                                     {"optimize", "-2"});
  sd::Vector<double> y{1, 2};
  test::check_throws<sd::ShapeError>([&] { y = sd::optimize(A) * sd::Vector<double>(41); },
                                     {"42", "41"});
  CHECK(test::copy_of(y) == std::vector<double>{1, 2});
}
