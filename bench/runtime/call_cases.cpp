// SpMV on a 4 x 4 matrix, where nearly all the time goes to making the call.
#include "cases.hpp"
#include "peers/eigen.hpp"

#include <spardial/spardial.hpp>

#include <memory>

namespace bench {
namespace {

/// The same product in SparDial's tensors and in Eigen's own types, which share the result.
struct TinyProduct {
  const sd::CsrMatrix<double> A =
      sd::CsrMatrix<double>::from_coo(4, 4, {0, 1, 2, 2}, {2, 0, 1, 3}, {1, 2, 3, 4});
  const sd::Vector<double> x{1, 2, 3, 4};
  sd::Vector<double> y = sd::Vector<double>(4);

  const Eigen::SparseMatrix<double, Eigen::RowMajor> eigen_A = sd::as_eigen(A);
  const Eigen::VectorXd eigen_x = sd::as_eigen(x);
  Eigen::Map<Eigen::VectorXd> eigen_y = sd::as_eigen(y);

  const sd::CsrView<const double> A_view = sd::view(eigen_A);
  const sd::VectorView<const double> x_view = sd::view(eigen_x);
  sd::VectorView<double> y_view = sd::view(eigen_y);

  /// Whole numbers leave no room for rounding.
  [[nodiscard]] DenseAnswer<double> answer() {
    return {[this] { return y.values(); }};
  }
};

template <class Call> Case call_case(const std::string& kernel, Call call) {
  const auto prepare = [call] {
    const auto problem = std::make_shared<TinyProduct>();
    TinyProduct& p = *problem;
    Eigen::setNbThreads(1);
    return contest_of(problem,
                      {contender("spardial", [&p, call] { call(p); }),
                       contender("eigen", [&p] { p.eigen_y.noalias() = p.eigen_A * p.eigen_x; })});
  };
  // The default number of threads is what a caller has.
  return {kernel, "4x4", prepare, 0};
}

} // namespace

std::vector<Case> call_cases() {
  return {call_case("call_tensors", [](TinyProduct& p) { p.y = p.A * p.x; }),
          call_case("call_views", [](TinyProduct& p) { p.y_view = p.A_view * p.x_view; }),
          call_case("call_new_views", [](TinyProduct& p) {
            sd::view(p.eigen_y) = sd::view(p.eigen_A) * sd::view(p.eigen_x);
          })};
}

} // namespace bench
