// Files that ask for far more than they hold, and readers that run out of memory.
#include "files.hpp"
#include "support/allocations.hpp"

#include <zlib.h>

using test::mtx;

namespace {

using Csr = sd::CsrMatrix<double>;

template <class Read> void check_cheaply_refused(const Read& read, const char* cause) {
  const std::int64_t before = test::live_bytes();
  test::take_peak_bytes();
  test::check_throws<sd::LimitError>(read, {cause, "the limit is"});
  CHECK(test::take_peak_bytes() - before < 8 << 20);
}

} // namespace

TEST_CASE("A shape that only a header claims allocates nothing", "[io]") {
  const test::ScratchFolder folder;
  const auto hypersparse =
      folder.file(mtx("coordinate real general", "2000000000 2000000000 1\n7 9 5\n"));
  const char* const shape = "2000000000 x 2000000000";
  check_cheaply_refused([&] { (void)sd::read_matrix_market<Csr>(hypersparse); }, shape);
  check_cheaply_refused([&] { (void)sd::read_matrix_market<sd::Matrix<float>>(hypersparse); },
                        shape);
  check_cheaply_refused(
      [&] { (void)sd::read_matrix_market<sd::BsrMatrix<float, 2, 2>>(hypersparse); }, shape);
  check_cheaply_refused([&] { (void)sd::read_tns<Csr>(folder.file("2000000000 1 5\n", "a.tns")); },
                        "2000000000 x 1");
  check_cheaply_refused(
      [&] { (void)sd::read_edge_list<Csr>(folder.file("0 1999999999\n", "a.txt")); }, shape);
  check_cheaply_refused(
      [&] {
        (void)sd::read_smtx<sd::CscMatrix<double>>(folder.file("1 2000000000 1\n0 1\n5", "a.smtx"));
      },
      "1 x 2000000000");

  const auto empty = folder.file(mtx("array real general", "2000000000 0\n"), "empty.mtx");
  check_cheaply_refused([&] { (void)sd::read_matrix_market<sd::Matrix<float>>(empty); },
                        "2000000000 x 0");

  const auto list = sd::read_matrix_market<sd::CooMatrix<double>>(hypersparse);
  CHECK(list.at(6, 8) == 5);
  sd::write_npz(folder / "a.npz", list);
  check_cheaply_refused([&] { (void)sd::read_npz<Csr>(folder / "a.npz"); }, shape);
}

TEST_CASE("Compressed bytes may not unpack without end", "[io][large]") {
  const test::ScratchFolder folder;
  const auto compressed = [&](const std::string& text) {
    gzFile file = gzopen((folder / "part.gz").c_str(), "wb");
    gzwrite(file, text.data(), static_cast<unsigned>(text.size()));
    gzclose(file);
    return test::contents(folder / "part.gz");
  };
  std::string bytes = compressed(mtx("coordinate real general", "1 1 0\n"));
  const std::string comment = compressed(std::string(1'000'000, '%') + "\n");
  for (int line = 0; line < 1000; ++line) {
    bytes += comment;
  }
  check_cheaply_refused([&] { (void)sd::read_matrix_market<Csr>(folder.file(bytes)); },
                        "store it uncompressed");
}

TEST_CASE("Any allocation of a reader or a writer may fail, and nothing is left behind", "[io]") {
  const test::ScratchFolder folder;
  const Csr A = Csr::from_coo(3, 3, {0, 2, 2}, {1, 0, 2}, {1.5, 2.0, -3.0});
  const auto market = folder.file(mtx("coordinate real symmetric", "2 2 3\n2 1 4\n1 1 2\n2 1 1\n"));
  const auto edges = folder.file("# Undirected\n5 9\n9 7\n", "a.txt");
  const auto pattern = folder.file("1, 3, 2\n0 2\n2 0\n", "a.smtx");
  const auto archive = folder / "a.npz";
  const auto tensor = folder / "a.tns.gz";
  const auto work = [&] {
    sd::write_npz(archive, A);
    sd::write_tns(tensor, A);
    return sd::read_matrix_market<Csr>(market).nnz() + sd::read_edge_list<Csr>(edges).nnz() +
           sd::read_smtx<sd::CooMatrix<double>>(pattern).nnz() + sd::read_npz<Csr>(archive).nnz() +
           sd::read_tns<sd::DcsrMatrix<double>>(tensor).nnz();
  };
  REQUIRE(work() == 15);
  const std::string written = test::contents(archive) + test::contents(tensor);
  std::int64_t earlier = 0;
  do {
    const std::int64_t before = test::live_bytes();
    std::int64_t entries = 15;
    try {
      const test::FailingAllocation failing(earlier++);
      entries = work();
    } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch)
    } catch (const sd::LimitError&) { // NOLINT(bugprone-empty-catch)
    }
    const std::int64_t leaked = test::live_bytes() - before;
    CAPTURE(earlier);
    REQUIRE(leaked == 0);
    REQUIRE(entries == 15);
    REQUIRE(folder.file_count() == 5);
    REQUIRE(test::contents(archive) + test::contents(tensor) == written);
  } while (test::allocation_failed());
  CHECK(earlier > 50);
}
