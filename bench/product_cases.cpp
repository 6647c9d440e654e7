// A sparse matrix in a plain format times a dense vector or matrix, against Eigen and MKL.
#include "bandwidth.hpp"
#include "cases.hpp"
#include "eigen_peers.hpp"
#include "mkl_peers.hpp"

#include <memory>

namespace bench {
namespace {

template <class T>
std::vector<Contender> with_peers(const Contender& spardial, const ProductArrays<T>& product,
                                  int threads) {
  std::vector contenders{spardial};
  if (eigen_can_run(product, threads)) {
    contenders.push_back(eigen_product(product, threads));
  }
  if constexpr (has_mkl) {
    append(contenders, mkl_product(product, MklSetUp::plain, threads));
    append(contenders, mkl_product(product, MklSetUp::optimized, threads));
  }
  return contenders;
}

template <class Problem> auto of_width(int width) {
  return [width](const Csr& matrix, int threads) {
    const auto problem = std::make_shared<Problem>(matrix, width);
    Contest contest =
        contest_of(problem, with_peers(spardial_on(*problem), problem->arrays(), threads));
    if (width == 1) {
      contest.figures = bandwidth_figures(problem->matrix_bytes(), threads);
    }
    return contest;
  };
}

} // namespace

std::vector<Kernel> product_kernels() {
  using enum Work;
  return {{"spmv_f64", of_width<Spmv<double>>(1)},
          {"spmv_f32", of_width<Spmv<float>>(1)},
          {"spmv_transposed_f64", of_width<TransposedSpmv<double>>(1)},
          {"spmv_bsr_f64", of_width<Product<double, sd::DenseVector, Blocks>>(1), ordinary,
           Needs::blocks},
          {"spmm_k16_f32", of_width<Spmm<float>>(16)},
          {"spmm_k64_f32", of_width<Spmm<float>>(64)},
          {"spmm_k256_f32", of_width<Spmm<float>>(256), heavy},
          {"spmm_k64_f64", of_width<Spmm<double>>(64), in_cache},
          {"spmm_colmajor_k64_f32", of_width<Product<float, sd::ColMajor>>(64), heavy},
          {"spmm_csc_k64_f32", of_width<Product<float, sd::RowMajor, sd::Csc<>>>(64), heavy},
          {"spmm_bsr_k64_f32", of_width<Product<float, sd::RowMajor, Blocks>>(64), ordinary,
           Needs::blocks}};
}

} // namespace bench
