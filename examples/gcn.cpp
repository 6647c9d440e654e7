// Inference with a graph convolutional network of two layers: each node's class probabilities.
#include "sample_data.hpp"

namespace sd = spardial;

int main() {
  const sd::CsrMatrix<float> A = example::graph_with_loops();
  const sd::Matrix<float> X = example::numbers(6, 8);
  const sd::Matrix<float> W1 = example::numbers(8, 16);
  const sd::Matrix<float> W2 = example::numbers(16, 3);

  // Once for each graph: D^-1/2 A D^-1/2, packed for products with 16 columns.
  const sd::Vector<float> d = sd::pow(sd::row_sum(A), -0.5F);
  const auto N = sd::optimize(sd::scale_cols(sd::scale_rows(A, d), d), {.dense_width = 16});

  // The relu is a part of the sparse product's kernel.
  const sd::Matrix<float> H = sd::relu(N * (X * W1));
  example::print_rows(sd::row_softmax(N * (H * W2)));
}
