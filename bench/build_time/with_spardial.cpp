// The program of with_eigen.cpp, in SparDial.
#include <spardial/spardial.hpp>

#include <cstdio>

namespace sd = spardial;

int main() {
  const auto A = sd::CsrMatrix<double>::from_coo(4, 4, {0, 1, 2, 2}, {2, 0, 1, 3}, {1, 2, 3, 4});
  const sd::Vector<double> x{1, 2, 3, 4};
  const sd::Vector<double> y = A * x;
  std::printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
}
