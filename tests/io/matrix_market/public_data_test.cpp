#include "io/files.hpp"
#include "support/data.hpp"

#include <cmath>
#include <complex>

using test::Rows;
using test::rows_of;

namespace {

using Complex = std::complex<double>;

/// The 2-norm of A x, for x[j] = j % 7 + 1.
double product_norm(const sd::CsrMatrix<Complex, std::uint64_t>& A) {
  double squares = 0;
  for (std::size_t i = 0; i + 1 < A.offsets().size(); ++i) {
    Complex sum = 0;
    for (std::size_t k = A.offsets()[i]; k < A.offsets()[i + 1]; ++k) {
      sum += A.values()[k] * static_cast<double>((A.indices()[k] % 7) + 1);
    }
    squares += std::norm(sum);
  }
  return std::sqrt(squares);
}

} // namespace

TEST_CASE("Published matrices have the shape, entries and product that SciPy finds", "[io][data]") {
  const auto folder = test::data_path("matrices");
  if (!folder) {
    return;
  }
  struct Known {
    std::string name;
    std::int64_t rows, cols, entries;
    double norm;
  };
  const std::vector<Known> matrices{
      {"bcsstk16", 4884, 4884, 290378, 1.34738048130e11},
      {"bcsstk17", 10974, 10974, 428650, 9.97728035826e10},
      {"s3rmt3m3", 5357, 5357, 207123, 281989.008615},
      {"bent-pipe", 10000, 10000, 49600, 18417.7415554},
      {"bayer10", 13436, 13436, 94926, 111778.67347},
      {"rajat01", 6833, 6833, 43250, 9138.55119808},
      {"franz6-aug", 10592, 3016, 48472, 9340.40844931},
      {"young1c", 841, 841, 4089, 12357.5960623},
      {"wing", 62032, 62032, 243088, 4035.61110614},
      {"astro-ph", 16706, 16706, 242502, 13213.8106162},
      {"email-enron", 36692, 36692, 367662, 28967.0945902},
      {"wiki-vote", 7115, 7115, 103689, 15263.491573},
      {"pubmed", 19717, 19717, 88651, 4887.66979245},
      {"transformer-90", 2048, 512, 104857, 9530.25655478},
      {"resnet50-80", 256, 2304, 117964, 29891.4108734},
  };
  for (const Known& known : matrices) {
    CAPTURE(known.name);
    const auto A = sd::read_matrix_market<sd::CsrMatrix<Complex, std::uint64_t>>(
        *folder / (known.name + ".mtx.gz"));
    CHECK(A.rows() == known.rows);
    CHECK(A.cols() == known.cols);
    CHECK(A.nnz() == known.entries);
    CHECK(std::abs(product_norm(A) - known.norm) <= 1e-10 * known.norm);
  }
}

TEMPLATE_TEST_CASE("Files as people save them are read, or refused with the cause", "[io][data]",
                   sd::CsrMatrix<double>, sd::Matrix<int>) {
  const auto folder = test::data_path("forms");
  if (!folder) {
    return;
  }
  using Expected = Rows<typename TestType::value_type>;
  const auto read = [&](const std::string& name) {
    return rows_of(sd::read_matrix_market<TestType>(*folder / (name + ".mtx")));
  };
  for (const char* name :
       {"clean", "crlf", "byte-order-mark", "no-final-newline", "tabs-and-indent",
        "blank-and-comment-lines", "upper-case", "one-percent", "field-double", "fortran-exponents",
        "signs-and-points", "unsorted-duplicates", "array"}) {
    CAPTURE(name);
    CHECK(read(name) == Expected{{1, 2, 0}, {0, 0, 3}, {4, 0, 5}});
  }
  for (const char* name : {"symmetric-lower", "symmetric-upper", "symmetric-array"}) {
    CAPTURE(name);
    CHECK(read(name) == Expected{{1, 2, 0}, {2, 0, 3}, {0, 3, 5}});
  }
  CHECK(read("skew") == Expected{{0, -2, 0}, {2, 0, -3}, {0, 3, 0}});
  CHECK(read("no-entries") == Expected{{0, 0, 0}, {0, 0, 0}, {0, 0, 0}});
  CHECK(rows_of(sd::read_matrix_market<sd::Matrix<Complex>>(*folder / "hermitian.mtx")) ==
        Rows<Complex>{{1, Complex(2, -3)}, {Complex(2, 3), 0}});

  const auto check_refused = [&](const std::string& name, const char* line, const char* cause) {
    test::check_throws<sd::ParseError>([&] { read(name); }, {name, line, cause});
  };
  check_refused("hermitian", "line 1:", "complex");
  check_refused("bad-symmetric-both-triangles", "line 5:", "(1,2) and (2,1)");
  check_refused("bad-decimal-comma", "line 5:", "decimal comma");
  check_refused("bad-zero-based", "line 3:", "indices start at 1");
  check_refused("bad-truncated", "line 5:", "5 entries promised but 3 found");
  check_refused("bad-too-many", "line 7:", "more than the 4 entries promised");
  check_refused("bad-extra-column", "line 3:", "the header says real");
  check_refused("bad-huge-claim", "line 7:", "5 found");
}
