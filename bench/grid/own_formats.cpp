// SparDial's side of the grid for each format, in double precision.
#include "grid/own_side.hpp"
#include "grid/sides.hpp"

namespace bench::grid {
namespace {

// The arrays are a base class, so that they are made before the views of them.
class UnsortedSide : Problem, public OwnSide<sd::CsrView<const double>> {
public:
  explicit UnsortedSide(const Problem& problem)
      : Problem{with_shuffled_rows(problem.A), with_shuffled_rows(problem.B)},
        OwnSide(view_of(A), view_of(B)) {}
};

// The products with dense matrices get a layout that was chosen for their width.
class OptimizedSide : public OwnSide<sd::OptimizedMatrix<double>> {
public:
  explicit OptimizedSide(const Problem& problem)
      : OwnSide(problem), for_matrices_(sd::optimize(view_of(problem.A), {dense_width}), {}) {}

  void run(Operation operation, Digest* digest) override {
    if (operation == Operation::spmm || operation == Operation::spmm_colmajor) {
      for_matrices_.run(operation, digest);
    } else {
      OwnSide::run(operation, digest);
    }
  }

private:
  OwnSide for_matrices_;
};

} // namespace

const MakeSide own_csr = make_side<OwnSide<sd::CsrMatrix<double>>>;
const MakeSide own_csc = make_side<OwnSide<sd::CscMatrix<double>>>;
const MakeSide own_coo = make_side<OwnSide<sd::CooMatrix<double>>>;
const MakeSide own_bsr = make_side<OwnSide<sd::BsrMatrix<double, block_size, block_size>>>;
const MakeSide own_dcsr = make_side<OwnSide<sd::DcsrMatrix<double>>>;
const MakeSide own_optimized = make_side<OptimizedSide>;
const MakeSide own_unsorted = make_side<UnsortedSide>;

} // namespace bench::grid
