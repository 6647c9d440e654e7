// Inference with one layer of a graph attention network: each node's new features.
#include "sample_data.hpp"

namespace sd = spardial;

int main() {
  const sd::CsrMatrix<float> A = example::graph_with_loops();
  const sd::Matrix<float> X = example::numbers(6, 8);
  const sd::Matrix<float> W = example::numbers(8, 3);
  const sd::Vector<float> a_node{0.5F, -0.25F, 1.0F};
  const sd::Vector<float> a_neighbour{-1.0F, 0.5F, 0.25F};

  // The edge (i, j) scores leaky_relu(a_node . h_i + a_neighbour . h_j), as A's entries are 1.
  const sd::Matrix<float> H = X * W;
  const sd::Vector<float> of_node = H * a_node;
  const sd::Vector<float> of_neighbour = H * a_neighbour;
  const auto leaky_relu = [](auto left, auto right) {
    const auto sum = left + right;
    return sd::max(sum, 0.2F * sum);
  };
  const auto scores =
      sd::map(leaky_relu, sd::scale_rows(A, of_node), sd::scale_cols(A, of_neighbour));

  // Nothing has been computed on the edges until here.
  example::print_rows(sd::row_softmax(scores) * H);
}
