// The statements that are timed in one format, in SparDial, and their peers that need no Eigen.
#include "grid/own_tensors.hpp"
#include "grid/sides.hpp"

#include <utility>

namespace bench::grid {
namespace {

using Sparse = sd::CsrMatrix<double>;

// The positions of a sparse vector's few entries. They ascend, and are spread over its length.
std::vector<int> frontier_positions(int size) {
  const int count = std::min(size, 4);
  std::vector<int> positions(count);
  for (int k = 0; k < count; ++k) {
    positions[k] = (k * (size / count)) + random_below(size / count, 5, k);
  }
  return positions;
}

class OwnStatements : public Side {
public:
  explicit OwnStatements(const Problem& problem) : A_(stored_from<Sparse>(problem.A)) {
    const std::vector<int> positions = frontier_positions(problem.A.rows);
    f_ = f_.from_coo(A_.rows(), positions, std::vector(positions.size(), 1.0));
  }

  void run(Operation operation, Digest* digest) override {
    if (operation == Operation::jacobi_step) {
      x_ += sd::hadamard(d_, b_ - A_ * x_);
      note(x_, digest);
    } else if (operation == Operation::frontier_step) {
      note(g_ = f_ + f_ * A_, digest);
    } else if (operation == Operation::normal_product) {
      note(y_ = sd::transpose(A_) * A_ * x_, digest);
    } else if (operation == Operation::tril_spmv) {
      note(y_ = sd::tril(A_) * x_, digest);
    }
  }

private:
  Sparse A_;
  sd::Vector<double> x_ = dense_vector<double>(A_.cols());
  sd::Vector<double> b_ = sd::Vector<double>(A_.rows(), 10.0);
  sd::Vector<double> d_ = sd::Vector<double>(A_.rows(), 0.25);
  sd::Vector<double> y_;
  sd::SparseVector<double> f_;
  sd::SparseVector<double> g_;
};

// Computes f + f * A in a dense workspace that is kept clean between calls, and sorts the result.
class PlainFrontier : public Side {
public:
  explicit PlainFrontier(const Problem& problem)
      : A_(problem.A), positions_(frontier_positions(A_.rows)), weights_(positions_.size(), 1.0),
        sums_(A_.cols), is_listed_(A_.cols) {}

  void run(Operation /*operation*/, Digest* digest) override {
    indices_.clear();
    values_.clear();
    for (std::size_t k = 0; k < positions_.size(); ++k) {
      const int row = positions_[k];
      add(row, weights_[k]);
      for (int entry = A_.offsets[row]; entry < A_.offsets[row + 1]; ++entry) {
        add(A_.indices[entry], weights_[k] * A_.values[entry]);
      }
    }
    std::ranges::sort(indices_);
    for (const int index : indices_) {
      values_.push_back(std::exchange(sums_[index], 0));
      is_listed_[index] = 0;
    }
    if (digest != nullptr) {
      digest->start(A_.cols, 1);
      for (std::size_t k = 0; k < indices_.size(); ++k) {
        digest->add(indices_[k], 0, values_[k]);
      }
    }
  }

private:
  void add(int index, double term) {
    if (std::exchange(is_listed_[index], 1) == 0) {
      indices_.push_back(index);
    }
    sums_[index] += term;
  }

  PlainMatrix A_;
  std::vector<int> positions_;
  std::vector<double> weights_;
  std::vector<double> sums_;
  std::vector<int> is_listed_;
  std::vector<int> indices_;
  std::vector<double> values_;
};

class OwnAssembly : public Side {
public:
  explicit OwnAssembly(const Problem& problem) : nodes_(problem.A.cols) {
    for_each_element_entry(problem.A, [&](int row, int col, double value) {
      rows_.push_back(row);
      cols_.push_back(col);
      values_.push_back(value);
    });
  }

  void run(Operation /*operation*/, Digest* digest) override {
    note(C_ = Sparse::from_coo(nodes_, nodes_, rows_, cols_, values_), digest);
  }

private:
  int nodes_;
  std::vector<int> rows_;
  std::vector<int> cols_;
  std::vector<double> values_;
  Sparse C_;
};

// New values on a known pattern. With `keeps_pattern` false, each result is made from nothing.
template <bool keeps_pattern> class Updates : public Side {
public:
  explicit Updates(const Problem& problem)
      : A_(stored_from<Sparse>(problem.A)), B_(stored_from<Sparse>(problem.B)) {}

  void run(Operation operation, Digest* digest) override {
    if (operation == Operation::sum_on_one_pattern) {
      update(on_one_, twice_, digest);
    } else if (operation == Operation::sum_on_two_patterns) {
      update(on_two_, B_, digest);
    } else if (operation == Operation::new_values) {
      update(for_vectors_, {}, digest);
    } else if (operation == Operation::new_values_wide) {
      update(for_matrices_, wide, digest);
    }
  }

private:
  static constexpr sd::OptimizeHint wide{.dense_width = 64};

  void update(Sparse& S, const Sparse& K, Digest* digest) {
    constexpr double dt = 0.01;
    if constexpr (keeps_pattern) {
      sd::reuse_pattern(S) = A_ + dt * K;
    } else {
      S = A_ + dt * K;
    }
    note(S, digest);
  }

  void update(sd::OptimizedMatrix<double>& F, const sd::OptimizeHint& hint, Digest* digest) {
    if constexpr (keeps_pattern) {
      F.set_values(A_);
    } else {
      F = sd::optimize(A_, hint);
    }
    if (digest != nullptr) {
      digest_of(F.csr(), *digest);
    }
  }

  Sparse A_;
  Sparse B_;
  // The destinations start with other values, so that a call which writes none fails the check.
  Sparse twice_ = 2 * A_;
  Sparse on_one_ = twice_;
  Sparse on_two_ = A_ + B_;
  sd::OptimizedMatrix<double> for_vectors_ = sd::optimize(twice_);
  sd::OptimizedMatrix<double> for_matrices_ = sd::optimize(twice_, wide);
};

} // namespace

const MakeSide own_statements = make_side<OwnStatements>;
const MakeSide plain_frontier = make_side<PlainFrontier>;
const MakeSide own_assembly = make_side<OwnAssembly>;
const MakeSide own_updates = make_side<Updates<true>>;
const MakeSide own_rebuilds = make_side<Updates<false>>;

} // namespace bench::grid
