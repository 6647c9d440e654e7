// Each kernel on one thread, against Eigen and MKL.
#include "cases.hpp"
#include "mkl_peers.hpp"
#include "problems.hpp"

#include <memory>

namespace bench {
namespace {

template <class Problem>
void add_kernel(std::vector<Case>& cases, const std::vector<Input>& inputs,
                const std::string& kernel, int width = 1) {
  for (const Input& input : inputs) {
    cases.push_back({kernel + "/" + input.name, [&input, width] {
                       const auto problem = std::make_shared<Problem>(input.matrix, width);
                       Contest contest = against_eigen(problem);
                       if constexpr (has_mkl && requires { Problem::is_transposed; }) {
                         add_mkl_peers(arrays_of(*problem), contest.contenders);
                       }
                       return contest;
                     }});
  }
}

} // namespace

std::vector<Case> kernel_cases(const std::vector<Input>& inputs) {
  std::vector<Case> cases;
  add_kernel<Spmv<double>>(cases, inputs, "spmv_f64");
  add_kernel<Spmv<float>>(cases, inputs, "spmv_f32");
  add_kernel<Product<double, sd::DenseVector, sd::Csr<>, true>>(cases, inputs,
                                                                "spmv_transposed_f64");
  add_kernel<Spmm<float>>(cases, inputs, "spmm_k64_f32", 64);
  add_kernel<Spmm<double>>(cases, inputs, "spmm_k64_f64", 64);
  add_kernel<Spmm<float>>(cases, inputs, "spmm_k16_f32", 16);
  add_kernel<Spmm<float>>(cases, inputs, "spmm_k256_f32", 256);
  add_kernel<Product<float, sd::ColMajor>>(cases, inputs, "spmm_colmajor_k64_f32", 64);
  add_kernel<Product<float, sd::RowMajor, sd::Csc<>>>(cases, inputs, "spmm_csc_k64_f32", 64);
  add_kernel<Sddmm<float>>(cases, inputs, "sddmm_k64_f32", 64);
  add_kernel<Sddmm<double>>(cases, inputs, "sddmm_k64_f64", 64);
  return cases;
}

} // namespace bench
