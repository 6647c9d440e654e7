// .smtx and .npz through the library. tests/cli/files_test.py compares with SciPy.
#include "files.hpp"
#include "support/data.hpp"

#include <algorithm>
#include <complex>
#include <utility>

using test::Rows;
using test::rows_of;

namespace {

using Graph = sd::CsrMatrix<double>;

Graph smtx_of(const std::string& text) {
  const test::ScratchFolder folder;
  return sd::read_smtx<Graph>(folder.file(text, "w.smtx"));
}

bool have_same_arrays(const Graph& a, const Graph& b) {
  return a.cols() == b.cols() && std::ranges::equal(a.offsets(), b.offsets()) &&
         std::ranges::equal(a.indices(), b.indices()) && std::ranges::equal(a.values(), b.values());
}

struct BadText {
  const char* text;
  const char* line;
  const char* cause;
};

} // namespace

TEST_CASE("Published files of each format equal their Matrix Market copies", "[io][data]") {
  const auto folder = test::data_path("other");
  if (!folder) {
    return;
  }
  const auto known = [&](const std::string& name) {
    return sd::read_matrix_market<Graph>(*folder / "../matrices" / (name + ".mtx.gz"));
  };
  CHECK(have_same_arrays(sd::read_npz<Graph>(*folder / "bent-pipe.npz"), known("bent-pipe")));
  CHECK(have_same_arrays(sd::read_smtx<Graph>(*folder / "transformer-90.smtx"),
                         known("transformer-90")));
  std::vector<std::int64_t> numbers;
  CHECK(have_same_arrays(
      sd::read_edge_list<Graph>(*folder / "wiki-Vote.txt.gz", {.node_numbers = &numbers}),
      known("wiki-vote")));
}

TEST_CASE("A .smtx file is read however it was saved", "[io]") {
  for (const char* text : {"3, 4, 3\n0 2 2 3 \n0 3 1 \n", "3,4,3\r\n0\t2\t2\t3\r\n3\t0\t1",
                           "\xef\xbb\xbf# layer 1\n\n3 4 3\n0 2\n2 3 % rows\n\n0, 3,\n+1.0\n"}) {
    CAPTURE(text);
    CHECK(rows_of(smtx_of(text)) == Rows<double>{{1, 0, 0, 1}, {0, 0, 0, 0}, {0, 1, 0, 0}});
  }
  CHECK(rows_of(smtx_of("1, 2, 0\n0 0\n")) == Rows<double>{{0, 0}});
}

TEST_CASE("A line of a .smtx file may be of any length, and keeps its number", "[io]") {
  constexpr int count = 400'000;
  std::string text = "1, 400000, 400000\r\n0 400000\r\n";
  for (int col = 0; col < count; ++col) {
    text += std::to_string(col) + ' ';
  }
  CHECK(smtx_of(text).nnz() == count);
  test::check_throws<sd::ParseError>([&] { smtx_of(text + "7"); }, {"line 3:", "more numbers"});
  test::check_throws<sd::ParseError>([&] { smtx_of(text + "\r\n7"); }, {"line 4:"});
  test::check_throws<sd::ParseError>([&] { smtx_of(std::string(2'000'000, '1')); }, {"limit"});
}

TEST_CASE("A doubtful .smtx file is refused with its line", "[io]") {
  for (const BadText& bad : std::initializer_list<BadText>{
           {"", "line 1:", "no size line"},
           {"2, 2\n0 1 1\n0\n", "line 1:", "not a size line"},
           {"2,048, 2, 1\n", "line 1:", "not a size line"},
           {"2, -2, 1\n", "line 1:", "not a size line"},
           {"9223372036854775807, 2, 1\n0 1\n", "line 2:", "ends after 2 offsets"},
           {"1, 2, 99999999999\n0 99999999999\n1\n", "line 3:", "promised but 1 found"},
           {"2, 2, 2\n1 1 2\n0 1\n", "line 2:", "offset 0 is 1"},
           {"3, 2, 2\n0 2 1 2\n0 1\n", "line 2:", "offset 2 is 1"},
           {"2, 2, 2\n0 1 1\n0 1\n", "line 2:", "offset 2 is 1"},
           {"1, 3, 2\n0 2 2\n0\n", "line 2:", "end inside this line"},
           {"2, 2, 2\n0 1 2\n0 2\n", "line 3:", "index 2 of row 1"},
           {"2, 2, 2\n0 1 2\n0 x\n", "line 3:", "'x'"}}) {
    CAPTURE(bad.text);
    test::check_throws<sd::ParseError>([&] { smtx_of(bad.text); }, {"w.smtx", bad.line, bad.cause});
  }
}

TEST_CASE("Every kind of tensor comes back from a .npz file", "[io]") {
  const test::ScratchFolder folder;
  const auto path = folder / "a.npz";
  const auto written = [&](const auto& tensor) {
    sd::write_npz(path, tensor);
    return rows_of(sd::read_npz<Graph>(path));
  };
  const std::vector is{1, 0, 0};
  const std::vector js{0, 3, 1};
  const std::vector values{3.0, 0.5, -2.0};
  const Rows<double> expected{{0, -2, 0, 0.5}, {3, 0, 0, 0}};
  CHECK(written(sd::CscMatrix<float>::from_coo(2, 4, is, js, values)) == expected);
  CHECK(written(sd::BsrMatrix<double, 2, 2>::from_coo(2, 4, is, js, values)) == expected);
  CHECK(written(sd::Matrix<sd::BFloat16>::from_coo(2, 4, is, js, values)) == expected);
  const std::vector offsets{0, 3, 4};
  const std::vector unsorted{3, 1, 3, 0};
  const std::vector parts{0.25, -2.0, 0.25, 3.0};
  CHECK(written(sd::csr_view(2, 4, offsets, unsorted, parts)) == expected);
  CHECK(written(Graph(2, 1)) == Rows<double>{{0}, {0}});

  CHECK(written(sd::Vector<int>{4, 0, 5}) == Rows<double>{{4}, {0}, {5}});
  CHECK(test::to_vector(sd::read_npz<sd::Vector<int>>(path)) == std::vector{4, 0, 5});

  using Cube = sd::CsfTensor<std::complex<double>, 3, std::int64_t>;
  const std::int64_t far = std::int64_t{1} << 40U;
  sd::write_npz(path, Cube::from_coo({2, 4, far}, {{{1, 0}, {2, 3}, {far - 1, 7}}},
                                     {std::complex(1.0, 2.0), std::complex(3.0, 4.0)}));
  const auto cube = sd::read_npz<Cube>(path);
  CHECK(cube.nnz() == 2);
  CHECK(cube.at(1, 2, far - 1) == std::complex(1.0, 2.0));
  test::check_throws<sd::ShapeError>(
      [&] { (void)sd::read_npz<sd::CsrMatrix<std::complex<double>>>(path); }, {"a.npz", "rank 3"});
  test::check_throws<sd::ParseError>([&] { (void)sd::read_npz<Graph>(path); }, {"is complex"});
  test::check_throws<sd::IoError>([&] { sd::write_npz("/dev/full", cube); }, {"No space"});
}

TEST_CASE("A .npz file that is cut or changed anywhere is refused, or reads the same", "[io]") {
  const test::ScratchFolder folder;
  const auto A = Graph::from_coo(2, 3, {0, 1}, {2, 0}, {1.5, -4.0});
  sd::write_npz(folder / "a.npz", A);
  const std::string whole = test::contents(folder / "a.npz");
  const auto is_refused = [&](const std::string& bytes) {
    try {
      const auto B = sd::read_npz<Graph>(folder.file(bytes, "b.npz"));
      CHECK(have_same_arrays(B, A));
      return false;
    } catch (const sd::ParseError&) {
      return true;
    }
  };
  std::size_t refusals = 0;
  for (std::size_t place = 0; place < whole.size(); ++place) {
    CAPTURE(place);
    CHECK(is_refused(whole.substr(0, place)));
    std::string changed = whole;
    changed[place] = static_cast<char>(~changed[place]);
    refusals += is_refused(changed) ? 1 : 0;
  }
  CHECK(refusals > whole.size() / 3);
}
