// Edge lists, .smtx and .npz through the library. tests/cli/files_test.py compares with SciPy.
#include "files.hpp"
#include "support/data.hpp"

#include <algorithm>
#include <complex>
#include <utility>

using test::Rows;
using test::rows_of;

namespace {

using Graph = sd::CsrMatrix<double>;

template <class Result = Graph>
Result edges_of(const std::string& text, const sd::EdgeListOptions& options = {}) {
  const test::ScratchFolder folder;
  return sd::read_edge_list<Result>(folder.file(text, "g.txt"), options);
}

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
  CHECK(have_same_arrays(sd::read_edge_list<Graph>(*folder / "wiki-Vote.txt.gz"),
                         known("wiki-vote")));
}

TEST_CASE("An edge list is read however it was saved", "[io]") {
  for (const char* text :
       {"3 7\n7 20\n20 3\n3 20\n", "# Nodes: 3 Edges: 4\r\n3\t7\r\n7\t20\r\n20\t3\r\n3\t20",
        "\xef\xbb\xbf  3 7 # first\r\r% more\r+7 20.0\r2e1 3\r3 20\r",
        "sep=,\n\"# votes, 2008\"\nfrom,to\n3,7\n7, 20\n,\n\"20\",\"3\"\n3,20,\n",
        "\"3\"\t\"7\"\n\"7\"\t\"20\"\n20\t3\n3\t20\n", "3,7 # first\n7,20\n20,3\n3,20\n\x1a",
        "3;7;1\n7;20;1.\n20;3;1D0\n3;20;1\n",
        "Source Target Weight\n3 7 0.25\n7 20 1\n20 3 1\n3 20 1\n3 7 .75\n",
        "3 7\n7 9223372036854775807\n9223372036854775807 3\n3 9223372036854775807\n"}) {
    CAPTURE(text);
    CHECK(rows_of(edges_of(text)) == Rows<double>{{0, 1, 1}, {0, 0, 1}, {1, 0, 0}});
  }
  CHECK(edges_of("# Nodes: 0 Edges: 0\n").rows() == 0);
}

TEST_CASE("An edge list's numbers are given back, or kept", "[io]") {
  std::vector<std::int64_t> numbers;
  CHECK(rows_of(edges_of("3 1\n", {.node_numbers = &numbers})) == Rows<double>{{0, 0}, {1, 0}});
  CHECK(numbers == std::vector<std::int64_t>{1, 3});
  CHECK(edges_of("5 90000000000\n", {.node_numbers = &numbers}).rows() == 2);
  CHECK(numbers == std::vector<std::int64_t>{5, 90'000'000'000});
  CHECK(rows_of(edges_of("2 0\n", {.keep_numbers = true})) ==
        Rows<double>{{0, 0, 0}, {0, 0, 0}, {1, 0, 0}});
  test::check_throws<sd::LimitError>([] { edges_of("5 90000000000\n", {.keep_numbers = true}); },
                                     {"g.txt", "std::int64_t"});
  test::check_throws<sd::ParseError>(
      [] { edges_of("5 9223372036854775807\n", {.keep_numbers = true}); }, {"line 1:"});
}

TEST_CASE("An undirected edge is stored once in each direction", "[io]") {
  const std::string edges = "0 1 2\n1 1 3\n1 2 4\n2 1 4\n";
  const Rows<double> both{{0, 2, 0}, {2, 3, 4}, {0, 4, 0}};
  CHECK(rows_of(edges_of("# Undirected graph: g.txt\n" + edges)) == both);
  CHECK(rows_of(edges_of(edges, {.undirected = true})) == both);
  CHECK(edges_of("# Undirected graph\n" + edges, {.undirected = false}).nnz() == 4);
  CHECK(edges_of("# Directed graph (not undirected)\n" + edges).nnz() == 4);
}

TEST_CASE("A doubtful edge list is refused with its line", "[io]") {
  for (const BadText& bad : std::initializer_list<BadText>{
           {"", "line 1:", "no edges"},
           {"# Nodes: 9 Edges: 99999999999\n0 1\n", "line 2:", "promised but 1 found"},
           {"0 1\n2\n", "line 2:", "the first edge has 2"},
           {"0 1 5\n1 2\n", "line 2:", "the first edge has 3"},
           {"0,1,5,1289241911\n", "line 1:", "as a pattern"},
           {"id,source,target\n0,4,5\n", "line 1:", "column 2 is headed 'source'"},
           {"0,1,12.5%\n", "line 1:", "'12.5%' is not a number"},
           {"0,1,#N/A\n", "line 1:", "not a number"},
           {"0 -1\n", "line 1:", "negative"},
           {"0 1.5\n", "line 1:", "not a whole number"},
           {"ann bob\nbob cy\n", "line 2:", "'bob' is not a whole number"},
           {",from,to\n0,4,5\n", "line 1:", "not a whole number"},
           {"0 116374117927631468606\n", "line 1:", "64 bits"},
           {"0 1 0,5\n", "line 1:", "decimal comma"},
           {"0;1;0,5\n", "line 1:", "decimal comma"},
           {"%%MatrixMarket matrix coordinate real general\n2 2 1\n",
            "line 1:", "Matrix Market"}}) {
    CAPTURE(bad.text);
    test::check_throws<sd::ParseError>([&] { edges_of(bad.text); }, {"g.txt", bad.line, bad.cause});
  }
  CHECK(edges_of("0,1,5,1289241911\n", {.pattern = true}).at(0, 1) == 1);
  test::check_throws<sd::ParseError>([] { edges_of<sd::Matrix<int>>("0 1 0.5\n"); }, {"integers"});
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
