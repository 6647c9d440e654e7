// Times the first call of each example of the README and the manual, on operands so small that
// running takes no time. Prints: milliseconds, kernels compiled, kernels from disk, the example.
#include <spardial/spardial.hpp>

#include <chrono>
#include <cstdio>

namespace sd = spardial;

namespace {

template <class Action> void time_first_call(const char* text, const Action& action) {
  const sd::Stats before = sd::stats();
  const auto start = std::chrono::steady_clock::now();
  action();
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
  const sd::Stats after = sd::stats();
  std::printf("%f %zu %zu %s\n", taken.count(), after.compiled - before.compiled,
              after.disk_hits - before.disk_hits, text);
}

#define EXAMPLE(...) time_first_call(#__VA_ARGS__, [&] { __VA_ARGS__; })

void run_examples() {
  constexpr int n = 4;
  const auto A = sd::CsrMatrix<double>::from_coo(n, n, {0, 1, 2, 2}, {2, 0, 1, 3}, {1, 2, 3, 4});
  const auto L = sd::CsrMatrix<double>::from_coo(n, n, {1, 2, 2}, {0, 0, 1}, {1, 1, 1});
  const sd::CsrMatrix<float> F = sd::CsrMatrix<float>::from_coo(n, n, {0, 1}, {2, 0}, {1, 2});
  const sd::CooMatrix<double> coo = sd::CooMatrix<double>::from_coo(n, n, {0, 1}, {2, 0}, {1, 2});
  const sd::CsfTensor<double, 3> T({n, n, n});
  const sd::Vector<double> x(n, 1);
  const sd::Vector<double> bias(64, 1);
  const sd::Matrix<double> Q(n, 64, 0.1);
  const sd::Matrix<double> K(n, 64, 0.1);
  const sd::Matrix<double> W(64, 64, 0.1);
  const sd::Matrix<float> U(n, 64, 0.1F);
  sd::Vector<double> y(n);
  sd::Matrix<double> M;
  sd::Matrix<float> V;
  sd::CsrMatrix<double> C;
  sd::CsrMatrix<float> P;
  sd::CscMatrix<double> G;

  // The first line pays for loading the compiler.
  EXAMPLE(y = sd::cos(x));
  EXAMPLE(V = F * U);
  EXAMPLE(P = sd::sddmm(F, U, U));
  EXAMPLE(P = F * F);
  EXAMPLE(P = F + F);
  EXAMPLE(y = coo * x);
  EXAMPLE(y = sd::relu(A * x));
  EXAMPLE(y[0] = sd::sum(A));
  EXAMPLE(M = sd::row_softmax(sd::sddmm(A, Q, K)) * K);
  EXAMPLE(M = sd::relu(A * (Q * W) + bias));
  EXAMPLE(M = sd::einsum("ijk,jr,kr->ir", T, Q, K));
  EXAMPLE(G = sd::einsum("ij,kj->ik", A, A));
  EXAMPLE(C = sd::hadamard(A, L));
  EXAMPLE(C = sd::mask(L, A * A));
  EXAMPLE(y[0] = sd::sum(sd::mask(L, L * L)));
  EXAMPLE(y = sd::multiply(A, x, sd::min_plus));
}

} // namespace

int main() try {
  run_examples();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
