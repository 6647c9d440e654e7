// Inference with two layers whose small weights are pruned. A batch has one column for each input.
#include "sample_data.hpp"

namespace sd = spardial;

int main() {
  constexpr int batch = 4;
  constexpr float threshold = 0.95F;

  // Once for each model: drop the small weights, and pack the rest for this size of batch.
  const auto prepare = [](const sd::CsrMatrix<float>& weights) {
    return sd::optimize(sd::pruned(weights, threshold), {.dense_width = batch});
  };
  const auto W1 = prepare(example::numbers(256, 64));
  const auto W2 = prepare(example::numbers(3, 256));
  std::printf("%lld of 16384 and %lld of 768 weights are left\n", static_cast<long long>(W1.nnz()),
              static_cast<long long>(W2.nnz()));

  const sd::Matrix<float> X = example::numbers(64, batch);
  const sd::Matrix<float> H = sd::relu(W1 * X);
  example::print_rows(W2 * H);
}
