// Which expressions reach cuSPARSE, what runs beside it, and what is kept for it.
#include "backend/cuda/gpu.hpp"
#include "backend/cuda/reference.hpp"

using namespace test::plain;
using test::Gpu;

namespace {

/// With the double, checks how many calls of a routine and how many generated kernels it takes.
template <class Action>
void check_work(const char* routine, long routines, long kernels, const Action& action) {
  if (test::ledger() == nullptr) {
    action();
    return;
  }
  const test::Calls calls(action);
  CAPTURE(routine);
  CHECK(calls.count(routine) == routines);
  CHECK(calls.count("cuLaunchKernel") == kernels);
}

long sparse_descriptors() { return test::ledger()->live["sparse matrix descriptor"]; }

} // namespace

TEST_CASE_METHOD(Gpu, "A generated kernel finishes a transposed product", "[library]") {
  const auto a = random_sparse<float>(23, 17, 1);
  const Dense<float> u(23, 5, 2);
  const Dense<float> old(17, 5, 3);
  std::vector<float> expected = combined(-2.0F, product(a, u, true), 1.0F, old.values);
  std::ranges::replace_if(expected, [](float value) { return value < 0; }, 0);

  auto C = old.matrix();
  check_work("cusparseSpMM", 1, 1,
             [&] { C = sd::relu(C - 2.0F * sd::transpose(a.matrix()) * u.matrix()); });
  CHECK(values_of(C) == expected);
}

TEST_CASE_METHOD(Gpu, "A dense matrix on the left and either order reach cuSPARSE", "[library]") {
  const auto a = random_sparse<float>(23, 17, 1);
  const Dense<float> u(23, 5, 2);
  // The transpose of the product in columns is the product in rows.
  sd::cuda::ColMajorMatrix<float> turned;
  check_work("cusparseSpMM", 1, 0, [&] { turned = sd::transpose(u.matrix()) * a.matrix(); });
  CHECK(values_of(turned) == product(a, u, true));

  const Dense<float> v(17, 5, 3);
  check_work("cusparseSpMM", 1, 0, [&] { turned = a.matrix() * v.matrix(); });
  CHECK(values_of(sd::cuda::Matrix<float>(turned)) == product(a, v));
}

TEST_CASE_METHOD(Gpu, "An adjoint and a real matrix on complex vectors reach cuSPARSE",
                 "[library]") {
  using Complex = std::complex<float>;
  auto a = random_sparse<Complex>(23, 17, 1);
  const Dense<Complex> x(23, 1, 2);
  sd::cuda::Vector<Complex> y;
  check_work("cusparseSpMV", 1, 0, [&] { y = sd::conj(sd::transpose(a.matrix())) * x.vector(); });
  std::ranges::for_each(a.values, [](Complex& value) { value = std::conj(value); });
  CHECK(values_of(y) == product(a, x, true));

  const auto real = random_sparse<float>(23, 17, 1);
  a.values.assign(real.values.begin(), real.values.end());
  check_work("cusparseSpMV", 1, 0, [&] { y = sd::transpose(real.matrix()) * x.vector(); });
  CHECK(values_of(y) == product(a, x, true));
}

TEST_CASE_METHOD(Gpu, "A masked product of dense matrices is SDDMM alone", "[library]") {
  auto s = random_sparse<float>(23, 17, 1);
  const Dense<float> u(23, 5, 2);
  const Dense<float> v(17, 5, 3);
  const auto S = s.matrix<sd::CscMatrix<float>>();
  sd::cuda::CscMatrix<float> P;
  check_work("cusparseSDDMM", 1, 0,
             [&] { P = sd::mask(S, -(u.matrix() * sd::transpose(v.matrix()))); });
  std::ranges::fill(s.values, -1);
  CHECK((entries_of(sd::CsrMatrix<float>(sd::cuda::to_host(P))) == sampled(s, u, v)));
}

TEST_CASE_METHOD(Gpu, "A kept sparse product follows new values and factors", "[library]") {
  using Csc = sd::CscMatrix<float>;
  auto a = random_sparse<float>(23, 17, 1);
  const auto b = random_sparse<float>(17, 9, 2);
  auto A = a.matrix<Csc>();
  const auto B = b.matrix<Csc>();
  sd::cuda::CscMatrix<float, std::int32_t, std::int64_t> P;
  for (const float factor : {2.0F, -3.0F}) {
    // Only the first call counts the entries, and widens the offsets.
    const bool is_first = factor > 0;
    check_work("cusparseSpGEMMreuse_nnz", is_first ? 2 : 0, is_first ? 1 : 0,
               [&] { P = factor * A * B; });
    Sparse<float> expected = product(a, b);
    expected.values = combined(factor, expected.values);
    CHECK((entries_of(sd::CsrMatrix<float>(sd::cuda::to_host(P))) == expected));
    A = -A;
    a.values = combined(-1.0F, a.values);
  }
}

TEST_CASE_METHOD(Gpu, "Sparse matrices whose product has no entries multiply", "[library]") {
  const Sparse<float> a{2, 2, {0, 1, 1}, {1}, {3}};
  const auto A = a.matrix();
  for (int time = 0; time < 2; ++time) {
    CHECK((entries_of(sd::cuda::CsrMatrix<float>(A * A)) == Sparse<float>{2, 2, {0, 0, 0}}));
  }
}

TEST_CASE_METHOD(Gpu, "A factor of 0 keeps the NaN of a product", "[library]") {
  const Sparse<float> a{2, 1, {0, 1, 1}, {0}, {NAN}};
  sd::cuda::Vector<float> y;
  check_work("cusparseSpMV", 0, 1,
             [&] { y = 0.0F * (a.matrix() * Dense<float>(1, 1, 1).vector()); });
  CHECK(std::isnan(values_of(y)[0]));
  CHECK(values_of(y)[1] == 0);
}

TEST_CASE_METHOD(Gpu, "Expressions with one program load it once", "[library]") {
  const auto A = random_sparse<float>(3, 3, 1).matrix();
  const auto x = Dense<float>(3, 1, 2).vector();
  const auto loaded = [] {
    const sd::Stats counts = sd::stats();
    return counts.compiled + counts.disk_hits + counts.precompiled_hits;
  };
  sd::cuda::Vector<float> y = A * x;
  const auto before = loaded();
  y = sd::einsum("ab,b->a", A, x);
  CHECK(loaded() == before);
}

TEST_CASE_METHOD(Gpu, "What is kept is bounded, and goes after its matrix", "[library]") {
  if (!test::has_double()) {
    return;
  }
  sd::cuda::release_memory();
  const auto a = random_sparse<float>(3, 3, 1);
  const auto x = Dense<float>(3, 1, 2).vector();
  std::vector<sd::cuda::CsrMatrix<float>> matrices;
  sd::cuda::Vector<float> y;
  for (int count = 0; count < 140; ++count) {
    y = matrices.emplace_back(a.matrix()) * x;
  }
  CHECK(sparse_descriptors() == 128);

  matrices.erase(matrices.begin(), matrices.end() - 1);
  // Another expression on the same matrix shares its preprocessing.
  check_work("cusparseSpMV_preprocess", 0, 0, [&] { y += matrices[0] * x; });
  CHECK(sparse_descriptors() == 1);
  sd::cuda::release_memory();
  CHECK(sparse_descriptors() == 0);
}
