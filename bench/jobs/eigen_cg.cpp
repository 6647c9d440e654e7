#include "jobs/eigen_cg.hpp"

#include "peers/eigen.hpp"

#include <spardial/eigen_solvers.hpp>

#include <memory>

namespace bench {
namespace {

using EigenCsr = Eigen::SparseMatrix<double, Eigen::RowMajor>;

template <class Operator, int triangles>
Contender solving(const std::string& name, const std::string& method, LinearSystem& system,
                  const std::shared_ptr<const EigenCsr>& A) {
  const auto solve = [=, &system] {
    Eigen::ConjugateGradient<Operator, triangles> solver(*A);
    solver.setTolerance(LinearSystem::tolerance).setMaxIterations(system.max_iterations);
    sd::Vector<double> x(A->rows());
    sd::as_eigen(x) = solver.solve(sd::as_eigen(system.b));
    // It does not count the last.
    system.answers[{name, method}] = {std::move(x), solver.iterations() + 1};
  };
  return contender(name, solve, method);
}

} // namespace

std::vector<Contender> eigen_cg(LinearSystem& system, int threads) {
  constexpr int both = Eigen::Lower | Eigen::Upper;
  Eigen::setNbThreads(threads);
  const auto whole = std::make_shared<const EigenCsr>(sd::as_eigen(system.A));
  const auto lower = std::make_shared<const EigenCsr>(whole->triangularView<Eigen::Lower>());
  return {solving<EigenCsr, both>("eigen", "both triangles", system, whole),
          solving<EigenCsr, Eigen::Lower>("eigen", "one triangle", system, lower),
          solving<sd::EigenOperator<EigenCsr>, both>("eigen_operator", "", system, whole)};
}

} // namespace bench
