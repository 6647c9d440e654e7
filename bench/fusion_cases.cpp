// Whole expressions on one thread, against the same work done in steps or by a plain loop.
#include "cases.hpp"
#include "plain_loops.hpp"
#include "problems.hpp"

#include <algorithm>
#include <memory>

namespace bench {
namespace {

constexpr int width = 64;

/// H = relu(A * (X * W) + b).
struct GcnLayer {
  explicit GcnLayer(const sd::CsrMatrix<double>& matrix) : A(stored_as<float, sd::Csr<>>(matrix)) {}

  void with_spardial() { H = sd::relu(A * (X * W) + b); }

  /// Row by row, which spares Eigen a pass to clear H and another for the bias.
  void with_eigen() {
    using Row = Eigen::Matrix<float, 1, width>;
    sd::as_eigen(XW).noalias() = sd::as_eigen(X) * sd::as_eigen(W);
    const auto graph = sd::as_eigen(A);
    for (Eigen::Index i = 0; i < graph.rows(); ++i) {
      Row sum = Row::Map(b.data());
      for (decltype(graph)::InnerIterator entry(graph, i); entry; ++entry) {
        sum += entry.value() * Row::Map(XW.data() + (entry.col() * width));
      }
      Row::Map(H.data() + (i * width)) = sum.cwiseMax(0.0F);
    }
  }

  [[nodiscard]] std::span<float> result() { return H.values(); }

  [[nodiscard]] Terms terms(std::size_t position) const {
    const std::size_t row = position / width;
    Terms terms{width + 1, 1};
    for (auto entry = A.offsets()[row]; entry < A.offsets()[row + 1]; ++entry) {
      terms.count += 1;
      terms.absolute_sum += width * double{std::abs(A.values()[static_cast<std::size_t>(entry)])};
    }
    return terms;
  }

  const sd::CsrMatrix<float> A;
  const sd::Matrix<float> X = random_dense<float, sd::RowMajor>(A.cols(), width, 2);
  const sd::Matrix<float> W = random_dense<float, sd::RowMajor>(width, width, 3);
  const sd::Vector<float> b = random_dense<float, sd::DenseVector>(width, 1, 4);
  sd::Matrix<float> XW = sd::Matrix<float>(A.cols(), width);
  sd::Matrix<float> H = sd::Matrix<float>(A.rows(), width);
};

/// O = row_softmax(sddmm(S, Q, K)) * V.
struct Attention {
  /// 1 / sqrt(width). A matrix's own values could make scores so large that rounding decides.
  static constexpr float scale = 0.125F;

  explicit Attention(const sd::CsrMatrix<double>& matrix) : S(stored_as<float, sd::Csr<>>(matrix)) {
    S.fill(scale);
  }

  void with_spardial() { O = sd::row_softmax(sd::sddmm(S, Q, K)) * V; }

  void in_steps() {
    scores = sd::sddmm(S, Q, K);
    weights = sd::row_softmax(scores);
    O = weights * V;
  }

  [[nodiscard]] std::span<float> result() { return O.values(); }

  /// The weights sum to 1, and a score's absolute error becomes its weight's relative one.
  [[nodiscard]] Terms terms(std::size_t position) const {
    const std::size_t row = position / width;
    const double entries = S.offsets()[row + 1] - S.offsets()[row];
    return {2 * (entries + (scale * width * width)), 1};
  }

  sd::CsrMatrix<float> S;
  const sd::Matrix<float> Q = random_dense<float, sd::RowMajor>(S.rows(), width, 2);
  const sd::Matrix<float> K = random_dense<float, sd::RowMajor>(S.cols(), width, 3);
  const sd::Matrix<float> V = random_dense<float, sd::RowMajor>(S.cols(), width, 4);
  sd::CsrMatrix<float> scores;
  sd::CsrMatrix<float> weights;
  sd::Matrix<float> O = sd::Matrix<float>(S.rows(), width);
};

/// Ones on the strictly lower part of the matrix's undirected graph.
sd::CsrMatrix<double> lower_graph(const sd::CsrMatrix<double>& matrix) {
  const std::vector<std::int64_t> rows = row_indices(matrix);
  std::vector<std::int64_t> higher;
  std::vector<std::int64_t> lower;
  for (std::size_t entry = 0; entry < rows.size(); ++entry) {
    if (const std::int64_t col = matrix.indices()[entry]; col != rows[entry]) {
      higher.push_back(std::max(rows[entry], col));
      lower.push_back(std::min(rows[entry], col));
    }
  }
  auto L = sd::CsrMatrix<double>::from_coo(matrix.rows(), matrix.cols(), higher, lower,
                                           std::vector<double>(lower.size(), 1));
  L.fill(1); // An edge stored in both directions was summed.
  return L;
}

struct Triangles {
  explicit Triangles(const sd::CsrMatrix<double>& matrix) : L(lower_graph(matrix)) {}

  void with_spardial() { count = sd::sum(sd::mask(L, L * L)); }
  void with_loop() { count = static_cast<double>(count_triangles(csr_arrays(L))); }

  [[nodiscard]] std::span<double> result() { return {&count, 1}; }
  /// Whole numbers leave no room for rounding.
  [[nodiscard]] static Terms terms(std::size_t /*position*/) { return {}; }

  const sd::CsrMatrix<double> L;
  double count = 0;
};

template <class Problem>
Contest against(const std::string& peer, void (Problem::*run_peer)(), const Input& input) {
  const auto problem = std::make_shared<Problem>(input.matrix);
  Problem& p = *problem;
  return contest_of(problem, {spardial_on(1, p, "spardial"),
                              on_threads(1, contender(peer, [&p, run_peer] { (p.*run_peer)(); }))});
}

} // namespace

std::vector<Case> fusion_cases(const std::vector<Input>& inputs) {
  std::vector<Case> cases;
  cases.reserve(3 * inputs.size());
  for (const Input& input : inputs) {
    cases.push_back({"gcn_f32/" + input.name,
                     [&input] { return against_eigen(std::make_shared<GcnLayer>(input.matrix)); }});
  }
  for (const Input& input : inputs) {
    cases.push_back({"attention_k64_f32/" + input.name,
                     [&input] { return against("three_steps", &Attention::in_steps, input); }});
  }
  for (const Input& input : inputs) {
    if (input.is_square()) {
      cases.push_back({"triangles/" + input.name,
                       [&input] { return against("loop", &Triangles::with_loop, input); }});
    }
  }
  return cases;
}

} // namespace bench
