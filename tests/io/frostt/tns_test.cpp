#include "io/files.hpp"
#include "support/data.hpp"

#include <array>
#include <cmath>
#include <complex>
#include <cstring>
#include <limits>

using test::to_vector;

namespace {

using Csf3 = sd::CsfTensor<double, 3>;
using Shape = std::vector<std::int64_t>;

template <class Tensor> Shape shape_of(const Tensor& tensor) {
  Shape shape(Tensor::rank);
  for (int dimension = 0; dimension < Tensor::rank; ++dimension) {
    shape[dimension] = tensor.extent(dimension);
  }
  return shape;
}

template <class Tensor, class... Extents>
Tensor read(const std::string& text, const Extents&... extents) {
  const test::ScratchFolder folder;
  return sd::read_tns<Tensor>(folder.file(text, "a.tns"), extents...);
}

template <class Tensor> void check_round_trip(const Tensor& tensor) {
  const test::ScratchFolder folder;
  for (const char* name : {"a.tns", "a.tns.gz"}) {
    sd::write_tns(folder / name, tensor);
    const auto copy = sd::read_tns<Tensor>(folder / name);
    CHECK(shape_of(copy) == shape_of(tensor));
    CHECK(to_vector(std::as_bytes(copy.values())) == to_vector(std::as_bytes(tensor.values())));
    if constexpr (Tensor::is_sparse) {
      for (int level = 0; level < Tensor::format_type::level_count; ++level) {
        CHECK(to_vector(copy.indices(level)) == to_vector(tensor.indices(level)));
        CHECK(to_vector(copy.offsets(level)) == to_vector(tensor.offsets(level)));
      }
    }
  }
  CHECK(test::contents(folder / "a.tns.gz").starts_with("\x1f\x8b"));
}

} // namespace

TEMPLATE_TEST_CASE("read_tns sums duplicates and takes the largest indices as extents", "[tns]",
                   Csf3, (sd::CooTensor<float, 3, std::uint64_t>), (sd::DenseTensor<int, 3>),
                   (sd::CsfTensor<std::complex<double>, 3>)) {
  using T = typename TestType::value_type;
  const auto tensor =
      read<TestType>("# a comment\r\n\r\n2 1 4 5 # why\r\n 1\t3 1 -2.0\r\n2 1 4 1e0");
  CHECK(shape_of(tensor) == Shape{2, 3, 4});
  CHECK(tensor.at(1, 0, 3) == T(6));
  CHECK(tensor.at(0, 2, 0) == T(-2));
  CHECK(tensor.at(0, 0, 0) == T(0));
}

TEST_CASE("The caller's extents overrule the file's, which overrule the indices", "[tns]") {
  const std::string text = "  #\tspardial  extents: 5 6 7\n1 1 1 2\n";
  CHECK(shape_of(read<Csf3>(text)) == Shape{5, 6, 7});
  CHECK(shape_of(read<Csf3>(text, Csf3::Extents{1, 2, 9})) == Shape{1, 2, 9});
  CHECK(shape_of(read<Csf3>("", Csf3::Extents{1, 2, 9})) == Shape{1, 2, 9});
  CHECK(read<sd::SparseVector<int, std::int64_t>>("1099511627776 3\n").at((1LL << 40) - 1) == 3);
}

TEST_CASE("A written FROSTT file reads back with the same extents and bits", "[tns]") {
  using Limits = std::numeric_limits<double>;
  const std::vector values{
      0.1, -0.0, 0.0, Limits::denorm_min(), Limits::max(), -Limits::infinity()};
  const Shape i{0, 0, 1, 2, 2, 3};
  const Shape j{1, 2, 0, 5, 0, 4};
  check_round_trip(Csf3::from_coo({9, 8, 7}, {i, j, i}, values));
  check_round_trip(sd::DenseTensor<double, 3>::from_coo({9, 8, 7}, {i, j, i}, values));
  check_round_trip(sd::ColMajorMatrix<double>::from_coo(6, 8, i, j, values));
  check_round_trip(sd::CscMatrix<double>::from_coo(6, 8, i, j, values));
  check_round_trip(sd::BsrMatrix<double, 2, 4>::from_coo(6, 8, i, j, values));
  check_round_trip(sd::TwoOfFourMatrix<double>::from_coo(6, 8, i, j, values));
  check_round_trip(sd::CooTensor<std::complex<float>, 8>::from_coo(
      {9, 9, 9, 9, 9, 9, 9, 9}, {i, j, i, j, i, j, i, j},
      std::vector(6, std::complex<float>(0.1F, -0.0F))));
  check_round_trip(sd::Vector<sd::Float16>{0.1F, 0.0F, 65504.0F, 0.0F});
  check_round_trip(sd::Vector<std::uint64_t>{0, std::numeric_limits<std::uint64_t>::max()});
  check_round_trip(sd::Vector<bool>{false, true, false});
  check_round_trip(Csf3(4, 5, 6));
  check_round_trip(sd::DenseTensor<float, 3>(4, 0, 6));
}

TEST_CASE("write_tns follows a view's strides, and sums its repeats", "[tns]") {
  const test::ScratchFolder folder;
  const std::array elements{1.0, 9.0, 0.0, 9.0, 2.5};
  sd::write_tns(folder / "a.tns", sd::vector_view(&elements[4], 3, -2));
  CHECK(test::contents(folder / "a.tns") == "# spardial extents: 3\n1 2.5\n3 1\n");

  const std::array rows{1, 0, 1};
  const std::array values{1, 2, 4};
  sd::write_tns(folder / "a.tns", sd::coo_view(2, 3, rows, rows, values));
  CHECK(test::contents(folder / "a.tns") == "# spardial extents: 2 3\n1 1 2\n2 2 5\n");
}

TEST_CASE("A bad FROSTT file is refused with its name, the line and the cause", "[tns]") {
  const auto check_refused = [](const char* text, const char* line, const char* cause) {
    CAPTURE(text);
    test::check_throws<sd::ParseError>([&] { read<Csf3>(text); },
                                       {"read_tns", "a.tns", line, cause});
  };
  check_refused("1 1 1 1\n1 0 1 1\n", "line 2:", "column 2 is 0, but indices start at 1");
  check_refused("1 1 1 1\n\n1 1 1\n", "line 3:", "has 3 items");
  check_refused("1 1 1 1 1\n", "line 1:", "rank 3");
  check_refused("3 1\n2 2 2\n1 1 1 1\n", "line 1:", "has 2 items");
  check_refused("1 1 1 1\n#N/A 1 1 1\n", "line 2:", "'#N/A'");
  check_refused("1,1,1,1\n", "line 1:", "commas");
  check_refused("1 1 1 1,5\n", "line 1:", "decimal comma");
  check_refused("1 1.5 1 1\n", "line 1:", "not a whole number");
  check_refused("i j k value\n", "line 1:", "'i'");
  check_refused("# nothing\n", "line 1:", "no entries");
  check_refused("# spardial extents: 2 2 2\n1 1 3 1\n", "line 2:", "outside the shape 2 x 2 x 2");
  check_refused("# spardial extents: 2 2\n", "line 1:", "rank is 2");
  check_refused("# spardial extents: 2 -2 2\n", "line 1:", "negative");
  check_refused("# spardial values: complex\n1 1 1 1\n", "line 1:", "complex");
  check_refused("%%MatrixMarket matrix coordinate real general\n", "line 1:", "read_matrix_market");
}

TEST_CASE("A FROSTT file that the tensor's type cannot hold gives the typed error", "[tns]") {
  test::check_throws<sd::LimitError>([] { read<Csf3>("1 1 3000000000 1\n"); },
                                     {"a.tns", "int64_t"});
  test::check_throws<sd::LimitError>([] { read<sd::Matrix<double>>("9223372036854775807 9 1\n"); },
                                     {"a.tns"});
  test::check_throws<sd::ShapeError>([] { read<sd::BsrMatrix<double, 2, 2>>("3 2 1\n"); },
                                     {"a.tns"});
  test::check_throws<sd::ShapeError>([] { read<Csf3>("", Csf3::Extents{1, -1, 1}); }, {"negative"});
  test::check_throws<sd::StructureError>(
      [] { read<sd::TwoOfFourMatrix<double>>("1 1 1\n1 2 1\n1 4 1\n"); }, {"a.tns", "2:4"});
  test::check_throws<sd::ParseError>([] { read<sd::CsrMatrix<int>>("1 1 0.5\n"); }, {"line 1:"});
  const test::ScratchFolder folder;
  test::check_throws<sd::IoError>([&] { (void)sd::read_tns<Csf3>(folder / "absent.tns"); });
  test::check_throws<sd::IoError>([&] { sd::write_tns(folder / "absent/a.tns", Csf3()); });
}

TEST_CASE("Published FROSTT tensors have their known extents and entries", "[tns][data]") {
  const auto folder = test::data_path("tensors");
  if (!folder) {
    return;
  }
  const auto med = sd::read_tns<Csf3>(*folder / "med.tns.gz");
  CHECK(shape_of(med) == Shape{2425, 10816, 29567});
  CHECK(med.nnz() == 100'000);
  const auto med4 = sd::read_tns<sd::CooTensor<double, 4>>(*folder / "med4.tns.gz");
  CHECK(shape_of(med4) == Shape{60114, 83826, 23034, 1132});
  CHECK(med4.nnz() == 100'000);
}
