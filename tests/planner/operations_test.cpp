// Reductions, functions, semirings and patterns, each against its definition.
#include "support/catch.hpp"
#include "support/data.hpp"
#include "support/reference.hpp"

#include <spardial/io.hpp>

#include <limits>
#include <string>
#include <tuple>

using test::column;
using test::dense_product;
using test::elements_of;
using test::entries_of;
using test::evaluated;
using test::filled;
using test::filtered;
using test::Grid;
using test::make;
using test::mapped;
using test::product;
using test::random_grid;
using test::row_totals;
using test::transposed;

namespace {

using Csr = sd::CsrMatrix<double>;
using Csc = sd::CscMatrix<double>;
using Dense = sd::Matrix<double>;
using Vector = sd::Vector<double>;
using SparseVector = sd::SparseVector<double>;

Grid with_empty_lines(const Grid& grid) {
  return filtered(grid, [](auto i, auto j) { return i != 2 && j != 4; });
}

struct Operands {
  Grid a = with_empty_lines(random_grid(13, 13, 1, 30));
  Grid b = random_grid(13, 13, 2, 30);
  Grid d = random_grid(13, 13, 3);
  Grid v = random_grid(13, 1, 4);
  Csr A = make<Csr>(a);
  Csr B = make<Csr>(b);
  Dense D = make<Dense>(d);
  Vector x = make<Vector>(v);
};

} // namespace

TEMPLATE_TEST_CASE("Reductions are over the stored entries, and 0 where there are none",
                   "[operations]", Csr, sd::CooMatrix<double>, Dense) {
  const auto A = make<TestType>(with_empty_lines(random_grid(13, 21, 1, 20)));
  const Grid a = entries_of(A);
  CHECK(evaluated(sd::row_sum(A)) == filled(row_totals(a)));
  CHECK(evaluated(sd::col_sum(A)) == filled(row_totals(transposed(a))));
  CHECK(evaluated(sd::row_min(A)) == filled(row_totals(a, test::smaller)));
  CHECK(evaluated(sd::col_max(A)) == filled(row_totals(transposed(a), test::larger)));
  CHECK(sd::sum(A) == test::total(a));
  CHECK(sd::max(A) == test::total(a, test::larger));
  CHECK(sd::norm(A) == std::sqrt(test::total(test::intersected(a, a))));
}

TEST_CASE_METHOD(Operands,
                 "A sparse destination keeps a reduction's pattern, and drops dense zeros",
                 "[operations]") {
  CHECK(entries_of(SparseVector(sd::row_sum(A - A))) == test::scaled(0, row_totals(a)));
  CHECK(entries_of(SparseVector(sd::col_min(A))) == row_totals(transposed(a), test::smaller));
  CHECK(entries_of(Csr(A + D)) == test::without_zeros(test::plus(a, d)));
}

TEST_CASE_METHOD(Operands, "Sparse vectors add, multiply and reduce", "[operations]") {
  const Grid s = random_grid(13, 1, 5, 30);
  const auto sparse = make<SparseVector>(s);
  CHECK(evaluated(A * sparse) == product(a, s));
  CHECK(evaluated(sparse * A) == product(transposed(a), s));
  CHECK(evaluated(sparse + x) == test::plus(s, v));
  CHECK(sd::dot(sparse, x) == test::total(test::intersected(s, v)));
  CHECK(sd::dot(A, B) == test::total(test::intersected(a, b)));
}

TEST_CASE_METHOD(Operands, "Scaling acts on the stored entries", "[operations]") {
  const Grid by_row(13, 13, [&](auto i, auto) { return v(i, 0); });
  CHECK(evaluated(sd::scale_rows(A, x)) == test::intersected(a, by_row));
  CHECK(evaluated(sd::scale_cols(A, x)) == test::intersected(a, transposed(by_row)));
  A *= 6;
  A /= 4;
  A -= B;
  CHECK(entries_of(A) == test::plus(test::scaled(1.5, a), test::scaled(-1, b)));
}

TEST_CASE_METHOD(Operands, "Each function equals the standard library's", "[operations]") {
  const Csr P = sd::abs(A);
  const Grid p = mapped(a, [](double t) { return std::abs(t); });
  CHECK(entries_of(P) == p);
  CHECK(evaluated(sd::sqrt(P)) == mapped(p, [](double t) { return std::sqrt(t); }));
  CHECK(evaluated(sd::log(P)).is_near(mapped(p, [](double t) { return std::log(t); })));
  CHECK(evaluated(sd::pow(P, 1.5)).is_near(mapped(p, [](double t) { return std::pow(t, 1.5); })));
  CHECK(evaluated(sd::sin(A)).is_near(mapped(a, [](double t) { return std::sin(t); })));
  CHECK(evaluated(sd::tanh(A)).is_near(mapped(a, [](double t) { return std::tanh(t); })));
  CHECK(evaluated(sd::sigmoid(A)).is_near(mapped(a, [](double t) {
    return 1 / (1 + std::exp(-t));
  })));
  CHECK(evaluated(sd::relu(Vector{-1, 2, test::not_a_number})) ==
        column({0, 2, test::not_a_number}));
}

TEST_CASE_METHOD(Operands, "A lambda sees the present values of its captures", "[operations]") {
  for (const double limit : {1.0, 3.0}) {
    const auto clipped = [=](auto t) {
      return sd::select(t > limit || t < -limit, limit, t * t + 0.5);
    };
    CHECK(evaluated(sd::map(clipped, A)) ==
          mapped(a, [&](double t) { return std::abs(t) > limit ? limit : (t * t) + 0.5; }));
  }
  CHECK(evaluated(sd::map(std::minus<>(), D, A)) == test::intersected(d, a, std::minus<>()));
}

TEST_CASE_METHOD(Operands, "Fused expressions equal their steps taken one by one", "[operations]") {
  const Grid bias(13, 13, [&](auto, auto j) { return v(j, 0); });
  const auto relu = [](double t) { return std::max(t, 0.0); };
  CHECK(evaluated(sd::relu(A * D + x)) == mapped(test::plus(dense_product(a, d), bias), relu));
  CHECK(evaluated(sd::relu(A * (D * D))) == mapped(dense_product(a, product(d, d)), relu));
  const Grid residual = test::plus(v, test::scaled(-1, dense_product(a, v)));
  CHECK(sd::norm(x - A * x) == std::sqrt(test::total(test::intersected(residual, residual))));

  const Grid q = test::scaled(0.125, d);
  const auto Q = make<Dense>(q);
  CHECK(evaluated(sd::row_softmax(sd::sddmm(A, Q, Q)) * D)
            .is_near(dense_product(test::row_softmax(test::sampled_product(a, q, q)), d)));
}

TEMPLATE_TEST_CASE("row_softmax shares 1 among the stored entries of each row", "[operations]", Csr,
                   Csc, Dense) {
  const auto A = make<TestType>(with_empty_lines(random_grid(13, 21, 1, 30)));
  CHECK(evaluated(sd::row_softmax(A)).is_near(test::row_softmax(entries_of(A))));
}

TEST_CASE_METHOD(Operands, "A semiring replaces the sum and the product", "[operations]") {
  CHECK(evaluated(sd::multiply(A, B, sd::min_plus)) == product(a, b, test::smaller, std::plus<>()));
  CHECK(evaluated(sd::multiply(A, D, sd::max_plus)) ==
        filled(product(a, d, test::larger, std::plus<>()), -test::infinity));
  CHECK(evaluated(sd::multiply(A, sd::relu(x), sd::or_and)) ==
        filled(product(a, v, test::larger, [](double, double t) { return t > 0 ? 1.0 : 0.0; })));

  const sd::Semiring widest_path{[](auto p, auto q) { return sd::max(p, q); },
                                 [](auto p, auto q) { return sd::min(p, q); }, -9.0};
  x = sd::multiply(A, x, widest_path);
  CHECK(elements_of(x) == filled(product(a, v, test::larger, test::smaller), -9));
}

TEST_CASE("An integer that stands for no path stays it", "[operations]") {
  constexpr int no_path = std::numeric_limits<int>::max();
  const auto A = make<sd::CsrMatrix<int>>(test::sparse({{0, 5}, {2, 0}}));
  CHECK(evaluated(sd::multiply(A, sd::Vector<int>{1, no_path}, sd::min_plus)) ==
        column({no_path, 3}));
}

TEST_CASE_METHOD(Operands, "A mask keeps its pattern's positions, whatever its values",
                 "[operations]") {
  const auto outside = [&](auto i, auto j) { return !b(i, j); };
  B.fill(0);
  CHECK(evaluated(sd::mask(B, A * A)) == test::masked(b, product(a, a)));
  CHECK(evaluated(sd::mask(B, A * sd::transpose(A))) == test::masked(b, product(a, transposed(a))));
  CHECK(evaluated(sd::mask(B, D)) == test::masked(b, d));
  CHECK(evaluated(sd::mask(sd::complement(B), A * A)) == filtered(product(a, a), outside));
  CHECK(evaluated(sd::mask(sd::complement(B), D)) == filled(filtered(d, outside)));
}

TEMPLATE_TEST_CASE("Triangles and diagonals are right in matrices that are not square",
                   "[operations]", Csr, Csc, Dense) {
  const Grid a = GENERATE(random_grid(5, 9, 1, 60), random_grid(9, 5, 2, 60));
  const auto A = make<TestType>(a);
  const auto as_stored = [](const Grid& grid) { return TestType::is_sparse ? grid : filled(grid); };
  for (const int k : {-20, -2, 0, 1, 20}) {
    CAPTURE(k);
    CHECK(evaluated(sd::triu(A, k)) ==
          as_stored(filtered(a, [&](auto i, auto j) { return j - i >= k; })));
    CHECK(evaluated(sd::tril(A, k)) ==
          as_stored(filtered(a, [&](auto i, auto j) { return j - i <= k; })));
  }
  const Grid diagonal(5, 1, [&](auto i, auto) { return a(i, i).value_or(0); });
  CHECK(evaluated(sd::diagonal(A)) == diagonal);
  CHECK(sd::sum(sd::diagonal(A)) == test::total(diagonal));
  CHECK(sd::sum(sd::diagonal(sd::transpose(A))) == test::total(diagonal));
}

TEST_CASE("prune drops small entries and empty blocks, and keeps NaN", "[operations]") {
  const Grid a = test::sparse({{0.5, 0, -2, 0}, {0, -0.25, 0, test::not_a_number}});
  const Grid kept = filtered(a, [](auto, auto j) { return j >= 2; });
  CHECK(evaluated(sd::pruned(make<Csr>(a), 0.5)) == kept);
  auto blocks = make<sd::BsrMatrix<double, 2, 2>>(a);
  CHECK(sd::prune(blocks, 0.5).nnz() == 4);
  CHECK(elements_of(blocks) == filled(kept));
}

TEST_CASE_METHOD(Operands, "reuse_pattern recomputes a Galerkin product in place", "[operations]") {
  const Grid p = random_grid(13, 6, 5, 15);
  const auto P = make<Csr>(p);
  Csr C = sd::transpose(P) * A * P;
  const Grid pattern = test::scaled(0, entries_of(C));
  const int* const indices = C.indices().data();
  const double* const values = C.values().data();
  for (const double time : {2.0, 3.0}) {
    A.values()[0] = time;
    A *= time;
    sd::reuse_pattern(C) = sd::transpose(P) * A * P;
    CHECK(entries_of(C) == product(product(transposed(p), entries_of(A)), p));
  }
  const Grid upper = filtered(entries_of(C), [](auto i, auto j) { return j >= i; });
  sd::reuse_pattern(C) = sd::triu(C);
  CHECK(entries_of(C) == test::plus(pattern, upper));
  CHECK(C.indices().data() == indices);
  CHECK(C.values().data() == values);
}

TEST_CASE_METHOD(Operands, "Several results are all computed from the old values", "[operations]") {
  double total = 0;
  std::tie(A, x, total) = sd::eval(A + B, A * x, sd::lazy::sum(x));
  CHECK(entries_of(A) == test::plus(a, b));
  CHECK(elements_of(x) == dense_product(a, v));
  CHECK(total == test::total(v));

  test::check_throws<sd::ShapeError>([&] { std::tie(A, x) = sd::eval(A + B, A * Vector(2)); });
  CHECK(entries_of(A) == test::plus(a, b));
}

TEST_CASE("Published graphs have their known numbers of triangles", "[operations][data]") {
  using Graph = sd::CsrMatrix<std::int64_t>;
  for (const auto& [name, triangles] : {std::pair{"matrices/wiki-vote", 608'389},
                                        {"matrices/email-enron", 727'044},
                                        {"matrices/astro-ph", 756'019},
                                        {"matrices/pubmed", 12'520},
                                        {"cora/graph", 1'630}}) {
    if (const auto path = test::data_path(std::string(name) + ".mtx.gz")) {
      CAPTURE(*path);
      const auto A = sd::read_matrix_market<Graph>(*path);
      Graph L = sd::tril(A + sd::transpose(A), -1);
      L.fill(1);
      CHECK(sd::sum(sd::mask(L, L * L)) == triangles);
    }
  }
}
