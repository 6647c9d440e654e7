// A user's program: a product that is precompiled or, with any argument, one that is not.
#include <spardial/io.hpp>
#include <spardial/spardial.hpp>

#include <cstdio>
#include <exception>

#ifdef _OPENMP
#error "the library's OpenMP flag reached its user"
#endif

namespace sd = spardial;

int main(int argc, char** /*argv*/) {
  try {
    const auto A = sd::CsrMatrix<double>::from_coo(4, 4, {0, 1, 2, 2}, {2, 0, 1, 3}, {1, 2, 3, 4});
    if (argc > 1) {
      const sd::Matrix<double> C = A * sd::Matrix<double>(4, 2, 1.0);
      std::printf("%g %g %g %g\n", C(0, 1), C(1, 1), C(2, 1), C(3, 1));
      return 0;
    }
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
