// Eigen's side in double precision: the columns of the grid, and the statements.
#include "grid/eigen_side.hpp"
#include "grid/sides.hpp"

namespace bench::grid {
namespace {

using EigenCsr = Eigen::SparseMatrix<double, Eigen::RowMajor>;
using Triplets = std::vector<Eigen::Triplet<double>>;

class EigenFromTriplets : public EigenSide<double> {
public:
  explicit EigenFromTriplets(const Problem& problem)
      : EigenSide(problem), by_rows_(problem.A.rows, problem.A.cols),
        by_cols_(problem.A.rows, problem.A.cols) {
    for_each_entry(eigen_from<double>(problem.A), [&](auto row, auto col, double value) {
      entries_.emplace_back(static_cast<int>(row), static_cast<int>(col), value);
    });
  }

  void run(Operation operation, Digest* digest) override {
    if (operation == Operation::to_csr) {
      by_rows_.setFromTriplets(entries_.begin(), entries_.end());
      eigen_note(by_rows_, digest);
    } else if (operation == Operation::to_csc) {
      by_cols_.setFromTriplets(entries_.begin(), entries_.end());
      eigen_note(by_cols_, digest);
    } else {
      EigenSide::run(operation, digest);
    }
  }

private:
  Triplets entries_;
  EigenCsr by_rows_;
  Eigen::SparseMatrix<double> by_cols_;
};

class EigenAssembly : public Side {
public:
  explicit EigenAssembly(const Problem& problem) : C_(problem.A.cols, problem.A.cols) {
    for_each_element_entry(
        problem.A, [&](int row, int col, double value) { entries_.emplace_back(row, col, value); });
  }

  void run(Operation /*operation*/, Digest* digest) override {
    C_.setFromTriplets(entries_.begin(), entries_.end());
    eigen_note(C_, digest);
  }

private:
  Triplets entries_;
  EigenCsr C_;
};

class EigenStatements : public Side {
public:
  explicit EigenStatements(const Problem& problem) : A_(eigen_from<double>(problem.A)) {
    eigen_shaped(x_, A_.cols(), 1);
    b_.setConstant(A_.rows(), 10);
    d_.setConstant(A_.rows(), 0.25);
  }

  void run(Operation operation, Digest* digest) override {
    if (operation == Operation::jacobi_step) {
      x_ += d_.cwiseProduct(b_ - A_ * x_);
      eigen_note(x_, digest);
    } else if (operation == Operation::normal_product) {
      y_.noalias() = A_.transpose() * (A_ * x_);
      eigen_note(y_, digest);
    } else if (operation == Operation::tril_spmv) {
      y_.noalias() = A_.triangularView<Eigen::Lower>() * x_;
      eigen_note(y_, digest);
    }
  }

private:
  EigenCsr A_;
  Eigen::VectorXd x_;
  Eigen::VectorXd b_;
  Eigen::VectorXd d_;
  Eigen::VectorXd y_;
};

} // namespace

const MakeSide eigen_csr = make_side<EigenSide<double>>;
const MakeSide eigen_csc = make_side<EigenSide<double, Eigen::ColMajor>>;
const MakeSide eigen_wide_indices = make_side<EigenSide<double, Eigen::RowMajor, std::int64_t>>;
const MakeSide eigen_coo = make_side<EigenFromTriplets>;
const MakeSide eigen_assembly = make_side<EigenAssembly>;
const MakeSide eigen_statements = make_side<EigenStatements>;

void keep_eigen_on_one_thread() { Eigen::setNbThreads(1); }

} // namespace bench::grid
