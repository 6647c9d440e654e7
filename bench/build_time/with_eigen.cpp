// The program of with_spardial.cpp, in Eigen.
#include <Eigen/Sparse>

#include <cstdio>
#include <vector>

int main() {
  const std::vector<Eigen::Triplet<double>> entries{{0, 2, 1}, {1, 0, 2}, {2, 1, 3}, {2, 3, 4}};
  Eigen::SparseMatrix<double, Eigen::RowMajor> A(4, 4);
  A.setFromTriplets(entries.begin(), entries.end());
  const Eigen::VectorXd x{{1, 2, 3, 4}};
  const Eigen::VectorXd y = A * x;
  std::printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
}
