#include "io/files.hpp"

#include <cmath>
#include <complex>
#include <limits>

using test::mtx;
using test::read_text;
using test::Rows;
using test::rows_of;
using test::to_vector;

namespace {

using Csr = sd::CsrMatrix<double>;
using Complex = std::complex<double>;

const Rows<double> small{{1, 0, 2}, {0, -3, 0}};
const std::string small_text = mtx("coordinate real general", "2 3 3\n1 3 2\n2 2 -3\n1 1 1\n");

template <class T> T read_value(const std::string& word) {
  return read_text<sd::Vector<T>>(mtx("array real general", "1 1\n" + word + "\n"))[0];
}

template <class T> void check_refused(const std::string& word, std::string_view cause) {
  CAPTURE(word);
  test::check_throws<sd::ParseError>([&] { read_value<T>(word); }, {"line 3:", cause});
}

std::string replace_all(const std::string& text, char old, const std::string& with) {
  std::string result;
  for (const char byte : text) {
    result += byte == old ? with : std::string(1, byte);
  }
  return result;
}

std::string utf16(const std::string& ascii, bool little_endian) {
  std::string result = little_endian ? "\xff\xfe" : "\xfe\xff";
  for (const char byte : ascii) {
    result += little_endian ? std::string{byte, '\0'} : std::string{'\0', byte};
  }
  return result;
}

} // namespace

TEMPLATE_TEST_CASE("Both layouts read into every matrix type", "[io]", sd::Matrix<float>,
                   sd::ColMajorMatrix<std::int64_t>, sd::CscMatrix<std::complex<float>>,
                   (sd::CsrMatrix<std::int32_t, std::uint32_t, std::int64_t>)) {
  const Rows<typename TestType::value_type> expected{{1, 0, 2}, {0, -3, 0}};
  CHECK(rows_of(read_text<TestType>(small_text)) == expected);
  CHECK(rows_of(read_text<TestType>(mtx("array real general", "2 3\n1\n0\n0\n-3\n2\n0\n"))) ==
        expected);
}

TEST_CASE("A coordinate file keeps its zeros and sums duplicates; an array drops zeros", "[io]") {
  const auto A = read_text<Csr>(mtx("coordinate real general", "1 3 3\n1 3 2\n1 1 0\n1 3 5\n"));
  CHECK(to_vector(A.indices()) == std::vector{0, 2});
  CHECK(to_vector(A.values()) == std::vector{0.0, 7.0});
  CHECK(read_text<Csr>(mtx("array real general", "1 3\n0\n4\n-0\n")).nnz() == 1);
}

TEST_CASE("One row or one column reads as a vector", "[io]") {
  const std::string text = GENERATE(mtx("array real general", "3 1\n1\n0\n2\n"),
                                    mtx("array real general", "1 3\n1\n0\n2\n"),
                                    mtx("coordinate real general", "3 1 2\n3 1 2\n1 1 1\n"),
                                    mtx("coordinate real general", "1 3 2\n1 3 2\n1 1 1\n"));
  CHECK(to_vector(read_text<sd::Vector<double>>(text)) == std::vector{1.0, 0.0, 2.0});
}

TEST_CASE("A matrix does not read as a vector", "[io]") {
  test::check_throws<sd::ShapeError>([] { read_text<sd::Vector<double>>(small_text); },
                                     {"a.mtx", "2 x 3"});
}

TEST_CASE("Empty shapes are read", "[io]") {
  CHECK(read_text<Csr>(mtx("coordinate real general", "0 0 0\n")).rows() == 0);
  CHECK(read_text<sd::Matrix<double>>(mtx("array real general", "0 4\n")).cols() == 4);
  CHECK(read_text<sd::Vector<double>>(mtx("array real general", "0 1\n")).size() == 0);
  CHECK(read_text<sd::Matrix<double>>(mtx("array real skew-symmetric", "1 1\n")).at(0, 0) == 0);
}

TEMPLATE_TEST_CASE("The missing triangle follows from the symmetry", "[io]", sd::CsrMatrix<Complex>,
                   sd::Matrix<Complex>) {
  const auto read = [](const std::string& kind, const std::string& lines) {
    return rows_of(read_text<TestType>(mtx(kind, lines)));
  };
  const Rows<Complex> symmetric{{1, 2, 0}, {2, 0, 3}, {0, 3, 0}};
  CHECK(read("coordinate real symmetric", "3 3 3\n1 1 1\n2 1 2\n3 2 3\n") == symmetric);
  CHECK(read("coordinate real symmetric", "3 3 4\n1 2 1\n1 1 1\n3 2 3\n1 2 1\n") == symmetric);
  CHECK(read("array integer symmetric", "3 3\n1\n2\n0\n0\n3\n0\n") == symmetric);
  CHECK(read("coordinate pattern symmetric", "2 2 2\n2 1\n2 2\n") == Rows<Complex>{{0, 1}, {1, 1}});

  const Rows<Complex> skew{{0, -2, -4}, {2, 0, -3}, {4, 3, 0}};
  CHECK(read("coordinate real skew-symmetric", "3 3 4\n2 1 2\n2 3 -3\n3 1 4\n1 1 0\n") == skew);
  CHECK(read("array real skew-symmetric", "3 3\n2\n4\n3\n") == skew);

  const Rows<Complex> hermitian{{1, Complex(2, -3)}, {Complex(2, 3), 0}};
  CHECK(read("coordinate complex hermitian", "2 2 2\n1 1 1 0\n1 2 2 -3\n") == hermitian);
  CHECK(read("array complex hermitian", "2 2\n1 0\n2 3\n0 0\n") == hermitian);
  CHECK(read("array complex symmetric", "2 2\n1 0\n2 3\n0 0\n")[0][1] == Complex(2, 3));
}

TEST_CASE("The header is read without the entries", "[io]") {
  const test::ScratchFolder folder;
  auto header = sd::read_matrix_market_header(
      folder.file(mtx("coordinate pattern general", "% note\n5000000000 7 3\nnot an entry\n")));
  CHECK(std::vector{header.rows, header.cols, header.entries} ==
        std::vector<std::int64_t>{5000000000, 7, 3});
  CHECK(header.layout == sd::MatrixMarketLayout::coordinate);
  CHECK(header.field == sd::MatrixMarketField::pattern);

  header = sd::read_matrix_market_header(folder.file(mtx("array complex Hermitian", "4 4\n")));
  CHECK(header.entries == 10);
  CHECK(header.layout == sd::MatrixMarketLayout::array);
  CHECK(header.field == sd::MatrixMarketField::complex);
  CHECK(header.symmetry == sd::MatrixMarketSymmetry::hermitian);
}

TEST_CASE("Line ends, blanks, comments, case and encoding do not change the matrix", "[io]") {
  const std::string text =
      GENERATE(replace_all(small_text, '\n', "\r\n"), replace_all(small_text, '\n', "\r"),
               replace_all(small_text, '\n', "\r\r\n"), replace_all(small_text, ' ', " \t "),
               replace_all(small_text, '\n', " \n\t\n  % Zo\xc3\xab\n# 1 1 1\n "),
               replace_all(small_text, '\n', " % note\n"), "\n% made by a script\n" + small_text,
               "\xef\xbb\xbf" + small_text, utf16(small_text, true), utf16(small_text, false),
               small_text.substr(1), small_text.substr(0, small_text.size() - 1),
               std::string("%% matrixmarket MATRIX Coordinate DOUBLE General\n"
                           "2.0 3.0 3.0\n1.000e+00 +3 2\n02 2 -3\n1 1 1\n"));
  CAPTURE(text);
  CHECK(rows_of(read_text<Csr>(text)) == small);
}

TEST_CASE("Lines are counted rightly wherever a chunk ends", "[io]") {
  const std::string line_end = GENERATE("\n", "\r\n", "\r");
  const std::size_t shift = GENERATE(0U, 1U, 2U, 3U);
  std::string text = mtx("array real general", std::string(shift, ' ') + "150000 1\n");
  for (int k = 0; k < 150000; ++k) {
    text += "12\n";
  }
  text = replace_all(text, '\n', line_end);
  if (shift == 3) {
    text = utf16(text, true);
  }
  const bool all_read = to_vector(read_text<sd::Vector<int>>(text)) == std::vector(150000, 12);
  CHECK(all_read);
  text += shift == 3 ? std::string{'7', '\0'} : "7";
  test::check_throws<sd::ParseError>([&] { read_text<sd::Vector<int>>(text); }, {"line 150003:"});
}

TEST_CASE("A line may hold 1 MiB and no more", "[io]") {
  const std::string longest(std::size_t{1} << 20, '%');
  CHECK(rows_of(read_text<Csr>(small_text + longest + "\n")) == small);
  test::check_throws<sd::ParseError>([&] { read_text<Csr>(small_text + longest + "%\n"); },
                                     {"line 6:", "1048576"});
}

TEST_CASE("Numbers are read as C and Fortran print them", "[io]") {
  for (const char* word : {"+1.5", "15.e-1", "+.15E+1", "0.15D+01", "15d-1", "1.5Q0", "0.15+001"}) {
    CAPTURE(word);
    CHECK(read_value<double>(word) == 1.5);
  }
  CHECK(read_value<double>("-0.25-100") == -0.25e-100);
  CHECK(read_value<double>("+Inf") == std::numeric_limits<double>::infinity());
  CHECK(read_value<float>("-infinity") == -std::numeric_limits<float>::infinity());
  CHECK(std::isnan(read_value<double>("NaN")));
  CHECK(std::isnan(read_value<double>("-nan(ind)")));
}

TEST_CASE("A float is rounded once", "[io]") {
  // Just above the midpoint of two floats. As a double it is the midpoint, which rounds down.
  CHECK(read_value<float>("1.00000005960464477539062500001") == std::nextafter(1.0F, 2.0F));
  CHECK(read_value<float>("1.00000005960464477539062500001D0") == std::nextafter(1.0F, 2.0F));
}

TEST_CASE("A half is not rounded through a float", "[io]") {
  CHECK(read_value<sd::Float16>("1.00048828125") == 1.0F);
  CHECK(read_value<sd::Float16>("1.00048828126") == 1.0009765625F);
  CHECK(read_value<sd::BFloat16>("-1.00390625001") == -1.0078125F);
  check_refused<sd::Float16>("65520", "too large");
}

TEST_CASE("Tiny numbers become subnormal or zero, and huge ones are refused", "[io]") {
  CHECK(read_value<double>("5e-324") == std::numeric_limits<double>::denorm_min());
  CHECK(read_value<float>("1e-45") == std::numeric_limits<float>::denorm_min());
  CHECK(read_value<float>("1000e-60") == 0);
  CHECK(std::signbit(read_value<double>("-1e-99999999999999999999999")));
  check_refused<float>("0.0001e44", "largest float");
  check_refused<double>("-1D400", "largest double");
}

TEST_CASE("Integers are read exactly or refused", "[io]") {
  CHECK(read_value<std::int64_t>("9007199254740993") == 9007199254740993);
  CHECK(read_value<std::int64_t>("9.007199254740993000e+15") == 9007199254740993);
  CHECK(read_value<std::int64_t>("-9223372036854775808.0") ==
        std::numeric_limits<std::int64_t>::min());
  CHECK(read_value<int>("+12D2") == 1200);
  CHECK(read_value<int>("1200e-2") == 12);
  CHECK(read_value<int>("0e99999999999") == 0);
  check_refused<int>("2147483648", "std::int64_t");
  check_refused<std::int64_t>("1e19", "std::uint64_t");
  check_refused<std::int64_t>("1e20", "double");
  CHECK(read_value<std::uint64_t>("+18446744073709551615") == ~std::uint64_t{0});
  CHECK(read_value<std::int8_t>("-128.") == -128);
  CHECK(read_value<bool>("1.0"));
  check_refused<std::uint8_t>("-1", "0 to 255");
  check_refused<bool>("2", "0 to 1");
  for (const char* word : {"2.5", "1e-1", "1.00000000000000000001", "nan", "inf"}) {
    check_refused<int>(word, "not a whole number");
  }
}

TEST_CASE("No part of a malformed number is taken for its value", "[io]") {
  for (const char* word : {"1.5x", "1e", "1e+", "+-1", "--1", ".", "0x10", "1-100", "1.5-2", "5%",
                           "1.2.3", "1.#INF", "NA"}) {
    check_refused<double>(word, "not a number");
    check_refused<int>(word, "not a number");
  }
  check_refused<double>("3,5", "decimal comma");
}

TEST_CASE("A bad file is refused with its name, the line and the cause", "[io]") {
  struct Case {
    std::string text;
    int line;
    std::string cause;
  };
  const std::string general = "coordinate real general";
  const std::vector<Case> cases{
      {"", 1, "empty"},
      {"% only a comment\n", 1, "banner"},
      {"\n2 2 1\n1 1 1\n", 2, "banner"},

      {replace_all(small_text, ' ', "\xc2\xa0"), 1, "plain spaces"},
      {"%%MatrixMarket tensor array real general\n", 1, "'tensor'"},
      {mtx("coordinate real", "1 1 0\n"), 1, "symmetry"},
      {mtx("coordinate quaternion general", "1 1 0\n"), 1, "'quaternion'"},
      {mtx("array pattern general", "1 1\n"), 1, "pattern"},
      {mtx("coordinate complex general", "1 1 0\n"), 1, "std::complex"},
      {mtx(general, "%\n"), 2, "size line"},
      {mtx(general, "2 2\n"), 2, "rows columns entries"},
      {mtx(general, "2 -2 0\n"), 2, "-2"},
      {mtx(general, "2 2 99999999999999999999\n"), 2, "64 bits"},
      {mtx("array real general", "5000000000 5000000000\n"), 2, "2^63"},
      {mtx("coordinate real symmetric", "2 3 0\n"), 2, "2 x 3"},
      {mtx(general, "2 2 1\n0 1 1\n"), 3, "start at 1"},
      {mtx(general, "2 2 1\n\n%\n1 3 1\n"), 5, "column index 3"},
      {mtx(general, "2 2 1\n1.5 1 1\n"), 3, "row index '1.5'"},
      {mtx(general, "2 2 1\n1 1\n"), 3, "2 items"},
      {mtx(general, "2 2 1\n1 1 1 0\n"), 3, "4 items"},
      {mtx(general, "2 2 1\n1,1,1\n"), 3, "not commas"},
      {mtx("coordinate pattern general", "2 2 1\n1 1 5 6\n"), 3, "no value"},
      {mtx("array real general", "2 2\n1 2\n3 4\n"), 3, "one value"},
      {mtx(general, "2 2 1\n1 1 1\n2 2 1\n"), 4, "more than the 1 entries"},
      {mtx(general, "2 2 3\n1 1 1\n"), 3, "3 entries promised but 1 found"},
      {mtx(general, "2000000000 2000000000 4000000000000\n1 1 1\n"), 3, "1 found"},
      {mtx("array real general", "2000000000 2000000000\n1\n"), 3, "1 found"},
      {mtx("coordinate real symmetric", "3 3 5\n1 1 1\n3 2 1\n2 1 1\n1 3 1\n2 3 1\n"), 7,
       "(2,3) and (3,2)"},
      {mtx("coordinate real skew-symmetric", "2 2 1\n2 2 1\n"), 3, "(2,2) is not 0"},
  };
  for (const Case& bad : cases) {
    CAPTURE(bad.text);
    const std::string place = "a.mtx, line " + std::to_string(bad.line) + ":";
    test::check_throws<sd::ParseError>([&] { read_text<Csr>(bad.text); }, {place, bad.cause});
    test::check_throws<sd::ParseError>([&] { read_text<sd::Matrix<float>>(bad.text); }, {place});
  }
}

TEST_CASE("A value that contradicts the symmetry is refused", "[io]") {
  test::check_throws<sd::ParseError>(
      [] { read_text<sd::Matrix<Complex>>(mtx("array complex hermitian", "1 1\n1 2\n")); },
      {"line 3:", "not real"});
  test::check_throws<sd::ParseError>(
      [] { read_text<sd::Matrix<int>>(mtx("array integer skew-symmetric", "2 2\n-2147483648\n")); },
      {"line 3:", "negative of entry (2,1)"});
}

TEST_CASE("An index beyond 32 bits needs a wider index type", "[io]") {
  const std::string text = mtx("coordinate real general", "1 5000000000 1\n1 4999999999 7\n");
  CHECK(read_text<sd::CsrMatrix<double, std::int64_t>>(text).at(0, 4999999998) == 7);
  test::check_throws<sd::LimitError>([&] { read_text<Csr>(text); }, {"a.mtx", "std::int64_t"});
}

TEST_CASE("A missing file and a folder are IoErrors", "[io]") {
  const test::ScratchFolder folder;
  test::check_throws<sd::IoError>(
      [&] { return sd::read_matrix_market<Csr>(folder / "absent\n.mtx"); }, {"absent?.mtx"});
  test::check_throws<sd::IoError>([&] { return sd::read_matrix_market_header(folder.path()); },
                                  {"directory"});
}
