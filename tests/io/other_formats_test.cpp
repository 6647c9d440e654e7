// METIS, Harwell-Boeing and the rarer forms of Matrix Market. tests/cli/files_test.py has archives.
#include "files.hpp"

#include <complex>

namespace {

using Grid = test::Rows<double>;

Grid metis_of(const std::string& text) {
  const test::ScratchFolder folder;
  return test::rows_of(sd::read_metis<sd::CsrMatrix<double>>(folder.file(text, "g.graph")));
}

template <class T = double> test::Rows<T> boeing_of(const std::string& text) {
  const test::ScratchFolder folder;
  return test::rows_of(
      sd::read_harwell_boeing<sd::CsrMatrix<T>>(folder.file("title\n" + text, "a.rb")));
}

} // namespace

TEST_CASE("A METIS graph's node k is row k - 1, and an empty line is a node", "[io]") {
  CHECK(metis_of("% a comment\n3 1\n3\n\n% another\n1\n") == Grid{{0, 0, 1}, {0, 0, 0}, {1, 0, 0}});
  CHECK(metis_of("3 1\r\n2 \r\n1") == Grid{{0, 1, 0}, {1, 0, 0}, {0, 0, 0}});
  for (const char* text :
       {"2 1 1\n2 7\n1 7\n\n\n", "2 1 011 2\n4 5 2 7\n6 0 1 7\n", "2 1 111\n9 4 2 7\n9 6 1 7\n"}) {
    CAPTURE(text);
    CHECK(metis_of(text) == Grid{{0, 7}, {7, 0}});
  }
  for (const auto& [text, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"", "does not start"},
           {"2 1\n1\n0\n", "neighbour 0"},
           {"3 2\n2\n1\n", "2 edges promised"},
           {"3 1\n2\n3\n", "only one of its ends"},
           {"2 1\n2\n\n1\n", "more lines"},
           {"4000 2\n2\n1 3\n2\n", "4000 nodes promised but lines for 3"},
           {"2 1 1\n2 5\n1 7\n", "different weights"},
           {"2 1 1\n2\n1 7\n", "no weight"}}) {
    CAPTURE(text);
    const std::string faulty = text;
    test::check_throws<sd::ParseError>([&] { metis_of(faulty); }, {"g.graph, line", cause});
  }
}

TEST_CASE("A METIS node may have more neighbours than fit in a megabyte", "[io]") {
  constexpr int leaves = 200'000;
  std::string text = "200001 200000\n";
  std::string rest;
  for (int leaf = 0; leaf < leaves; ++leaf) {
    text += std::to_string(leaf + 2) + ' ';
    rest += "\n1";
  }
  const test::ScratchFolder folder;
  const auto star = sd::read_metis<sd::CsrMatrix<float>>(folder.file(text + rest));
  CHECK(star.offsets()[1] == leaves);
  CHECK(star.nnz() == std::int64_t{2} * leaves);
}

TEST_CASE("Harwell-Boeing and Rutherford-Boeing files follow their Fortran formats", "[io]") {
  const Grid general{{1.5, 0}, {-2, -30}};
  CHECK(boeing_of(
            "4 1 1 2\nrua 2 2 3 0\n(3I1) (3I1) (2E8.2)\n134\n122\n0.15E+01-.20E+01\n-.30D+02\n") ==
        general);
  CHECK(boeing_of("5 1 1 1 1\nRUA 2 2 3 0\n(16I5) (16I5) (1P,3D9.2) (3E9.2)\nF 1 0\n1 3 4\n1 2 2\n"
                  " 1.50D 00    -20.0-3.00D+01\n 1.0 2.0\n") == general);
  CHECK(boeing_of("3 1 1 1\nRUA 2 2 3\n(3I2) (3I2) (3F4.1)\n 1 3 4\n 1 2 2\n  15 -20-300\n") ==
        general);
  CHECK(boeing_of("2 1 1 0\npsa 2 2 2 0\n(3I2) (3I2)\n 1 3 3\n 1 2\n") == Grid{{1, 1}, {1, 0}});
  CHECK(boeing_of<int>("3 1 1 1\niza 2 2 1 0\n(3I2) (3I2) (3I2)\n 1 2 2\n 2\n 4\n") ==
        test::Rows<int>{{0, -4}, {4, 0}});
  using Number = std::complex<double>;
  CHECK(boeing_of<Number>("3 1 1 1\ncha 2 2 1 0\n(3I2) (3I2) (2E9.2)\n 1 2 2\n 2\n 1.0 2.0\n") ==
        test::Rows<Number>{{0, Number(1, -2)}, {Number(1, 2), 0}});

  const std::string head = "3 1 1 1\nrua 2 2 2 0\n(3I2) (3I2) (1E9.2)\n";
  const auto check_refused = [](const std::string& text, const char* line, const char* cause) {
    test::check_throws<sd::ParseError>([&] { boeing_of(text); }, {"a.rb", line, cause});
  };
  check_refused(head + " 1 2 3\n 1 2\n 1.0\n", "line 7:", "1 values are still due");
  check_refused(head + " 1 2 2\n", "line 5:", "pointer 3 is 2");
  check_refused(head + " 1 2 3\n 1 3\n", "line 6:", "row index 3");
  check_refused("3 1 1 1\nrse 2 1 2 3\n(3I2) (3I2) (1E9.2)\n", "line 3:", "finite elements");
  check_refused("1 2\n", "line 1:", "no Harwell-Boeing header");
}

TEMPLATE_TEST_CASE("Matrix Market files that bend the format are read", "[io]",
                   sd::CsrMatrix<double>, sd::Matrix<double>) {
  const auto read = [](const std::string& text) {
    return test::rows_of(test::read_text<TestType>(text));
  };
  CHECK(read(test::mtx("coordinate pattern general", "2 2 2\n1 2 1\n2 1 0.5\n")) ==
        Grid{{0, 1}, {1, 0}});
  CHECK(read(test::mtx("array real skew-symmetric", "3 3\n0\n2\n4\n0\n3\n0\n")) ==
        Grid{{0, -2, -4}, {2, 0, -3}, {4, 3, 0}});
  test::check_throws<sd::ParseError>(
      [&] { read(test::mtx("array real skew-symmetric", "2 2\n0\n2\n5\n")); }, {"(2,2) is not 0"});
  for (const char* text :
       {"coordinate real general\n3 2\n3 5\n1 4\n", "array real\n3\n4\n0\n5\n",
        "array real general\n3 1\n4\n0\n5\n", "coordinate real general\n3 1 2\n3 1 5\n1 1 4\n"}) {
    CAPTURE(text);
    CHECK(read(std::string("%%MatrixMarket vector ") + text) == Grid{{4}, {0}, {5}});
  }
}
