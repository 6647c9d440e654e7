// spardial-bench-petsc: PETSc's Jacobi CG on sd::petsc_matrix, beside the same on its own AIJ
// matrix. Rank 0 keeps the time, and tells the others what to run.
#include "jobs/table.hpp"
#include "support/machine.hpp"

#include <spardial/petsc.hpp>

#include <petscksp.h>

#include <cstdio>
#include <exception>
#include <stdexcept>

namespace bench {
namespace {

enum Order : int { with_spardial, with_aij, stop };

void require_success(PetscErrorCode error) {
  if (error != 0) {
    throw std::runtime_error("PETSc or MPI failed with code " + std::to_string(error));
  }
}

class DistributedSystem {
public:
  explicit DistributedSystem(const LinearSystem& system) : max_iterations_(system.max_iterations) {
    const auto size = static_cast<PetscInt>(system.A.rows());
    PetscInt first = 0;
    PetscInt last = 0;
    require_success(VecCreateMPI(PETSC_COMM_WORLD, PETSC_DECIDE, size, &b_.object));
    require_success(VecGetOwnershipRange(b_.object, &first, &last));
    std::vector<PetscInt> offsets;
    const auto start = system.A.offsets()[first];
    for (PetscInt row = first; row <= last; ++row) {
      offsets.push_back(system.A.offsets()[row] - start);
    }
    const std::vector<PetscInt> indices(system.A.indices().begin() + start,
                                        system.A.indices().begin() + start + offsets.back());
    require_success(MatCreateMPIAIJWithArrays(PETSC_COMM_WORLD, last - first, last - first, size,
                                              size, offsets.data(), indices.data(),
                                              system.A.values().data() + start, &A_.object));
    for (auto& x : solutions_) {
      require_success(VecDuplicate(b_.object, &x.object));
    }
    require_success(VecSet(solutions_[0].object, 1));
    require_success(MatMult(A_.object, solutions_[0].object, b_.object));
  }

  void solve(Order order) {
    Owned<Mat, MatDestroy> optimized;
    Owned<KSP, KSPDestroy> solver;
    PC preconditioner = nullptr;
    Mat A = A_.object;
    if (order == with_spardial) {
      require_success(sd::petsc_matrix(A, MAT_INITIAL_MATRIX, &optimized.object));
      A = optimized.object;
    }
    require_success(KSPCreate(PETSC_COMM_WORLD, &solver.object));
    require_success(KSPSetOperators(solver.object, A, A));
    require_success(KSPSetType(solver.object, KSPCG));
    require_success(KSPSetNormType(solver.object, KSP_NORM_UNPRECONDITIONED));
    require_success(KSPGetPC(solver.object, &preconditioner));
    require_success(PCSetType(preconditioner, PCJACOBI));
    require_success(KSPSetTolerances(solver.object, LinearSystem::tolerance, 0, PETSC_DEFAULT,
                                     max_iterations_));
    require_success(KSPSolve(solver.object, b_.object, solutions_[order].object));
    require_success(KSPGetIterationNumber(solver.object, &iterations_[order]));
  }

  /// On rank 0, the last solution of one kind.
  [[nodiscard]] JobAnswer fetch(Order order) const {
    Owned<VecScatter, VecScatterDestroy> scatter;
    Owned<Vec, VecDestroy> whole;
    Vec x = solutions_[order].object;
    const PetscScalar* values = nullptr;
    PetscInt size = 0;
    require_success(VecScatterCreateToZero(x, &scatter.object, &whole.object));
    for (const auto step : {VecScatterBegin, VecScatterEnd}) {
      require_success(step(scatter.object, x, whole.object, INSERT_VALUES, SCATTER_FORWARD));
    }
    require_success(VecGetLocalSize(whole.object, &size));
    require_success(VecGetArrayRead(whole.object, &values));
    JobAnswer answer{sd::Vector<double>(std::span(values, size)), iterations_[order]};
    require_success(VecRestoreArrayRead(whole.object, &values));
    return answer;
  }

  [[nodiscard]] PetscInt iterations(Order order) const { return iterations_[order]; }

private:
  template <class Object, auto destroy> using Owned = sd::detail::PetscOwned<Object, destroy>;

  int max_iterations_;
  Owned<Mat, MatDestroy> A_;
  Owned<Vec, VecDestroy> b_;
  std::array<Owned<Vec, VecDestroy>, 2> solutions_;
  std::array<PetscInt, 2> iterations_{};
};

// Every rank gets rank 0's.
Order agree_on(int order) {
  require_success(MPI_Bcast(&order, 1, MPI_INT, 0, PETSC_COMM_WORLD));
  return static_cast<Order>(order);
}

void run_case(const std::string& job, const Input& input, JobTable* table) {
  LinearSystem system(input.make());
  DistributedSystem distributed(system);
  distributed.solve(with_spardial); // Compiles the kernels.
  const std::array names{"spardial", "aij"};
  if (table != nullptr) {
    std::vector<Contender> contenders;
    for (const Order order : {with_spardial, with_aij}) {
      contenders.push_back(contender(names[order], [&, order] {
        distributed.solve(agree_on(order));
        system.answers[{names[order], ""}].iterations = distributed.iterations(order);
      }));
    }
    table->run(job, input.name, contenders, system.answers);
  }
  for (Order order{}; (order = agree_on(stop)) != stop;) {
    distributed.solve(order);
  }
  for (const Order order : {with_spardial, with_aij}) {
    system.answers[{names[order], ""}] = distributed.fetch(order);
  }
  if (table != nullptr) {
    system.check();
  }
}

void run_cases(const JobOptions& options) {
  int rank = 0;
  int ranks = 0;
  require_success(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  require_success(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  const std::string job = "petsc_" + std::to_string(ranks) + "r";
  const auto table = rank == 0 ? std::make_unique<JobTable>(options) : nullptr;
  for (const Input& input : options.linear_systems()) {
    if (options.wants(job + "/" + input.name)) {
      run_case(job, input, table.get());
    }
  }
  if (table) {
    table->finish({{"aij", 1.15}});
  }
}

} // namespace
} // namespace bench

int main(int argc, char** argv) {
  try {
    const bench::JobOptions options({argv + 1, argv + argc});
    bench::keep_freed_memory();
    sd::set_threads(1);
    bench::require_success(PetscInitializeNoArguments());
    bench::run_cases(options);
    return PetscFinalize();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "spardial-bench-petsc: %s\n", error.what());
    return 1;
  }
}
