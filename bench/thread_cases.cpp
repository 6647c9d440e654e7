// Each kernel on two threads against one, on matrices large enough to repay the second.
#include "cases.hpp"
#include "problems.hpp"

#include <cstdint>
#include <memory>

namespace bench {
namespace {

constexpr std::int64_t small_matrix_entries = 200'000;

template <class Problem>
void add_kernel(std::vector<Case>& cases, const std::vector<Input>& inputs,
                const std::string& kernel, int width = 1) {
  for (const Input& input : inputs) {
    if (input.matrix.nnz() > small_matrix_entries) {
      cases.push_back({kernel + "/" + input.name, [&input, width] {
                         return against_one_thread(std::make_shared<Problem>(input.matrix, width));
                       }});
    }
  }
}

} // namespace

std::vector<Case> thread_cases(const std::vector<Input>& inputs) {
  std::vector<Case> cases;
  add_kernel<Spmv<double>>(cases, inputs, "threads_spmv_f64");
  add_kernel<Spmm<float>>(cases, inputs, "threads_spmm_k64_f32", 64);
  add_kernel<Sddmm<float>>(cases, inputs, "threads_sddmm_k64_f32", 64);
  return cases;
}

} // namespace bench
