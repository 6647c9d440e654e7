// Files of many blocks of lines, which threads read and pack.
#include "io/files.hpp"
#include "support/thread_limit.hpp"

#include <map>
#include <random>

namespace {

struct Listing {
  static constexpr int size = 3000;
  static constexpr int count = 120'000;
  std::vector<std::string> lines;
  std::map<std::pair<int, int>, double> sums;

  /// In the lower triangle, in no order, and with repeats whose sum depends on their order.
  explicit Listing(bool is_symmetric) {
    std::mt19937 random(is_symmetric ? 1 : 2);
    for (int entry = 0; entry < count; ++entry) {
      const int row = static_cast<int>(random() % size);
      const int col = static_cast<int>(random() % (row + 1));
      const std::string value = std::to_string(random() % 1000) + ".1";
      lines.push_back(std::to_string(row + 1) + " " + std::to_string(col + 1) + " " + value);
      sums[{row, col}] += std::stod(value);
      if (is_symmetric && row != col) {
        sums[{col, row}] += std::stod(value);
      }
    }
  }

  [[nodiscard]] std::string text(const std::string& symmetry, int promised = count) const {
    std::string whole =
        test::mtx("coordinate real " + symmetry, "3000 3000 " + std::to_string(promised) + "\n");
    for (const std::string& line : lines) {
      whole += line + "\n";
    }
    return whole;
  }

  [[nodiscard]] bool equals(const sd::CsrMatrix<double>& A) const {
    auto expected = sums.begin();
    bool same = A.nnz() == std::ssize(sums);
    for (int row = 0; same && row < size; ++row) {
      for (int at = A.offsets()[row]; at < A.offsets()[row + 1]; ++at, ++expected) {
        same = same && expected->first == std::pair(row, A.indices()[at]) &&
               expected->second == A.values()[at];
      }
    }
    return same;
  }
};

} // namespace

TEST_CASE("A large file reads the same on any number of threads", "[io]") {
  const std::string symmetry = GENERATE("general", "symmetric");
  Listing listing(symmetry == "symmetric");
  listing.lines[10] += "\r\n\n  % a comment";
  listing.lines[60'000] += "D0";
  listing.lines[119'000] = "+" + listing.lines[119'000];
  const std::string text = listing.text(symmetry);
  for (const int threads : {1, 3}) {
    CAPTURE(symmetry, threads);
    const test::ThreadLimit limit(threads);
    CHECK(listing.equals(test::read_text<sd::CsrMatrix<double>>(text)));
  }
}

TEST_CASE("A fault deep in a large file is named by its line", "[io][large]") {
  const test::ThreadLimit limit(3);
  Listing listing(true);
  const auto check_refused = [](const std::string& text, const char* line, const char* cause) {
    test::check_throws<sd::ParseError>([&] { test::read_text<sd::CsrMatrix<double>>(text); },
                                       {line, cause});
  };
  check_refused(listing.text("general", 100'000), "line 100003:", "more than");
  check_refused(listing.text("general", 120'001), "line 120002:", "120000 found");
  listing.lines[0] = "9 4 1";
  listing.lines[100'000] = "4 9 1";
  check_refused(listing.text("symmetric"), "line 100003:", "(4,9) and (9,4)");
  listing.lines[90'000] = "3001 1 1";
  check_refused(listing.text("general"), "line 90003:", "outside");
}
