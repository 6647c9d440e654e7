// A user's program: one product, which needs the library and its compiler.
#include <spardial/io.hpp>
#include <spardial/spardial.hpp>

#include <cstdio>
#include <exception>

#ifdef _OPENMP
#error "the library's OpenMP flag reached its user"
#endif

namespace sd = spardial;

int main() {
  try {
    const auto A = sd::CsrMatrix<double>::from_coo(4, 4, {0, 1, 2, 2}, {2, 0, 1, 3}, {1, 2, 3, 4});
    const sd::Vector<double> x{1.0, 2.0, 3.0, 4.0};
    const sd::Vector<double> y = A * x;
    std::printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
    return 0;
  } catch (const sd::CompileError& error) {
    std::fprintf(stderr, "CompileError: %s\n", error.what());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  return 1;
}
