// The sampled product, against GraphBLAS, a loop of Eigen's, and SparDial's own SpMM.
#include "cases.hpp"
#include "peers/eigen_peers.hpp"
#include "peers/graphblas_peers.hpp"

#include <memory>
#include <type_traits>

namespace bench {
namespace {

constexpr int width = 64;

/// S * V does as many products on the same arrays. It is a yardstick, with an answer of its own.
template <class T> Contender own_spmm(const Sddmm<T>& problem) {
  const auto C = std::make_shared<sd::Matrix<T>>(problem.S * problem.V);
  return contender("own_spmm", [&problem, C] { *C = problem.S * problem.V; });
}

template <class T> Contest sddmm_contest(const Csr& matrix, int threads) {
  const auto problem = std::make_shared<Sddmm<T>>(matrix, width);
  std::vector contenders{spardial_on(*problem)};
  if constexpr (has_graphblas && std::is_same_v<T, float>) {
    append(contenders, graphblas_sddmm(*problem, threads));
  }
  const Contender serial_loop = eigen_sddmm(*problem);
  if (threads == 1) {
    contenders.push_back(serial_loop);
  }
  // With no other peer, the serial loop still checks the answer.
  Contest contest = contest_of(
      problem, contenders.size() > 1 ? contenders : std::vector{contenders.front(), serial_loop});
  contest.contenders = contenders;
  contest.contenders.push_back(own_spmm(*problem));
  return contest;
}

} // namespace

std::vector<Kernel> sddmm_kernels() {
  return {{"sddmm_k64_f32", sddmm_contest<float>, Work::heavy},
          {"sddmm_k64_f64", sddmm_contest<double>, Work::in_cache}};
}

} // namespace bench
