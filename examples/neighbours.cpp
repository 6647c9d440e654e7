// The nearest neighbours of some documents, by the cosine of their tf-idf vectors.
#include <spardial/spardial.hpp>

#include <iomanip>
#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace sd = spardial;

int main() {
  const std::vector<std::string> documents{
      "the solver factors a sparse matrix",     "the dough rises in a warm kitchen",
      "a sparse matrix times the dense vector", "knead the dough and bake the bread",
      "the solver iterates on a dense vector",  "warm bread in the kitchen"};

  std::map<std::string, int> words;
  std::vector<int> rows;
  std::vector<int> cols;
  for (int row = 0; const std::string& document : documents) {
    std::istringstream text(document);
    for (std::string word; text >> word;) {
      rows.push_back(row);
      cols.push_back(words.try_emplace(word, words.size()).first->second);
    }
    ++row;
  }
  const auto n = std::ssize(documents);
  const auto counts = sd::CsrMatrix<double>::from_coo(n, words.size(), rows, cols,
                                                      std::vector<double>(rows.size(), 1));

  // A word that most documents have says little, and makes the product dense.
  const auto is_telling =
      sd::map([n](auto count) { return 2 * count <= n; }, sd::col_count(counts));
  const sd::CsrMatrix<double> tf = sd::slice(counts, sd::all, is_telling);
  const sd::CsrMatrix<double> weights =
      tf * sd::diagonal_matrix(sd::log(static_cast<double>(n) / sd::col_count(tf)));
  const sd::CsrMatrix<double> X =
      sd::diagonal_matrix(1.0 / sd::sqrt(sd::row_sum(sd::hadamard(weights, weights)))) * weights;

  // No document is its own neighbour. The similarities of all pairs are never stored.
  const sd::CsrMatrix<double> nearest =
      sd::row_top_k(sd::mask(sd::complement(sd::identity(n)), X * sd::transpose(X)), 1);
  for (const auto [document, neighbour, cosine] : nearest.entries()) {
    std::cout << std::fixed << std::setprecision(3) << cosine << "  " << documents[document]
              << " -> " << documents[neighbour] << '\n';
  }
}
