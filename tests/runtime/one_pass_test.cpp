#include "algorithms/samples.hpp"
#include "support/plan.hpp"
#include "support/thread_limit.hpp"

#include <complex>
#include <numeric>
#include <random>

namespace {

// Small whole numbers keep every sum exact, in any order.
sd::Vector<double> counting(int size, int period) {
  sd::Vector<double> x(size);
  for (int i = 0; i < size; ++i) {
    x[i] = (i % period) - 2;
  }
  return x;
}

} // namespace

TEST_CASE("in one pass, each assignment sees the ones before it", "[one_pass]") {
  const int size = GENERATE(0, 1, 513, 40'001);
  const bool is_sized = GENERATE(true, false);
  CAPTURE(size, is_sized);
  sd::Vector<double> x = counting(size, 7);
  const sd::Vector<double> p = counting(size, 5);
  sd::Vector<double> y(is_sized ? size : 0);
  std::vector<double> expected;
  double before = -1;
  double after = -1;

  sd::in_one_pass(sd::assign(before, sd::lazy::dot(x, p)), sd::assign(x, x + 3.0 * p),
                  sd::assign(y, sd::hadamard(x, p)), sd::assign(after, sd::lazy::sum(y)));

  const sd::Vector<double> old = counting(size, 7);
  for (int i = 0; i < size; ++i) {
    // NOLINTNEXTLINE(performance-inefficient-vector-operation)
    expected.push_back((old[i] + (3 * p[i])) * p[i]);
  }
  CHECK(test::elements(y) == expected);
  CHECK(before == std::inner_product(old.begin(), old.end(), p.begin(), 0.0));
  CHECK(after == std::accumulate(expected.begin(), expected.end(), 0.0));
}

TEST_CASE("one pass follows the strides of views, and waits where they overlap", "[one_pass]") {
  constexpr int size = 3000;
  const int shift = GENERATE(0, 1, 3000);
  CAPTURE(shift);
  sd::Vector<double> memory = counting(2 * size, 11);
  std::vector<double> expected = test::elements(memory);
  auto backwards = sd::vector_view(memory.data() + size - 1, size, -1);
  const auto later = sd::vector_view(memory.data() + shift, size);
  double total = 0;

  sd::in_one_pass(sd::assign(backwards, 2.0 * backwards), sd::assign(total, sd::lazy::sum(later)));

  for (int i = 0; i < size; ++i) {
    expected[i] *= 2;
  }
  CHECK(test::elements(memory) == expected);
  CHECK(total == std::accumulate(&expected[shift], &expected[shift] + size, 0.0));
}

TEST_CASE("a product, or a number inside a vector, takes its turn in one pass", "[one_pass]") {
  constexpr int size = 2000;
  const auto A = test::chain(size).matrix();
  sd::Vector<double> x(size, 1.0);
  sd::Vector<double> y(size);

  sd::in_one_pass(sd::assign(x[0], sd::lazy::sum(x)), sd::assign(y, x + 3.0 * x));
  CHECK(y[0] == 4 * size);

  sd::in_one_pass(sd::assign(x, x + 3.0 * x), sd::assign(y, A * x));
  CHECK(std::count(y.begin() + 2, y.end() - 1, 0.0) == size - 3);

  const sd::Vector<double> shorter(size - 1);
  test::check_throws<sd::ShapeError>([&] { sd::in_one_pass(sd::assign(x, x + 3.0 * shorter)); },
                                     {"2000", "1999"});
}

TEMPLATE_TEST_CASE("a product and its dot are one kernel", "[one_pass]", double, float,
                   std::int64_t, std::complex<double>) {
  using T = TestType;
  const int size = GENERATE(0, 1, 512, 513, 40'001);
  CAPTURE(size);
  // Row i has i % 3 entries, from column i on.
  std::vector<int> rows;
  std::vector<int> cols;
  sd::Vector<T> p(size);
  for (int i = 0; i < size; ++i) {
    p[i] = static_cast<T>((i % 5) - 2);
    for (int k = 0; k < i % 3; ++k) {
      rows.push_back(i);
      cols.push_back((i + k) % size);
    }
  }
  const auto A = sd::CsrMatrix<T>::from_coo(size, size, rows, cols, std::vector(rows.size(), T{3}));
  std::vector<T> expected(size);
  for (std::size_t entry = 0; entry < rows.size(); ++entry) {
    expected[rows[entry]] += T{3} * p[cols[entry]];
  }
  sd::Vector<T> q(size, T{7});
  T pq{7};

  const std::string plan = sd::explain(sd::assign(q, A * p), sd::assign(pq, sd::lazy::dot(p, q)));
  const std::size_t kernels = test::count_new_kernels(
      [&] { sd::in_one_pass(sd::assign(q, A * p), sd::assign(pq, sd::lazy::dot(p, q))); });

  CHECK(plan.find("step 1: kernel") != std::string::npos);
  CHECK(plan.find("and result 2") != std::string::npos);
  CHECK(plan.find("step 2") == std::string::npos);
  CHECK(kernels <= 1);
  CHECK(std::vector(q.begin(), q.end()) == expected);
  CHECK(pq == std::inner_product(p.begin(), p.end(), expected.begin(), T{}));
}

TEST_CASE("a vector that a product reads is not overwritten in its kernel", "[one_pass]") {
  constexpr int size = 5000;
  const auto A = test::chain(size).matrix();
  sd::Vector<double> x = counting(size, 7);
  const sd::Vector<double> product = A * x;
  sd::Vector<double> y(size);

  sd::in_one_pass(sd::assign(y, A * x), sd::assign(x, x + y), sd::assign(y, 2.0 * y));

  const sd::Vector<double> old = counting(size, 7);
  int wrong = 0;
  for (int i = 0; i < size; ++i) {
    wrong += x[i] != old[i] + product[i] || y[i] != 2 * product[i] ? 1 : 0;
  }
  CHECK(wrong == 0);
}

TEST_CASE("the assignments before one that fails have taken effect", "[one_pass]") {
  sd::Vector<double> x(600, 1.0);
  sd::Vector<double> y(600, 5.0);
  const sd::Vector<double> shorter(599);

  test::check_throws<sd::ShapeError>(
      [&] { sd::in_one_pass(sd::assign(x, 2.0 * x), sd::assign(y, x + shorter)); }, {"600", "599"});

  CHECK(x[599] == 2);
  CHECK(y[599] == 5);
}

TEST_CASE("random assignments in one pass give what they give one by one", "[one_pass]") {
  constexpr int size = 1500;
  const auto A = test::chain(size).matrix();
  const unsigned seed = GENERATE(range(1U, 25U));
  CAPTURE(seed);
  // Six views into one array, which are the same, apart, or overlap in part.
  std::mt19937 random(seed);
  std::array<int, 6> starts{};
  for (int& start : starts) {
    start = static_cast<int>((random() % 3 * size) + (random() % 8 == 0 ? 1 : 0));
  }
  const auto run = [&](bool together) {
    sd::Vector<double> memory = counting((3 * size) + 1, 11);
    const auto view = [&](int k) { return sd::vector_view(memory.data() + starts[k], size); };
    double total = 0;
    if (together) {
      sd::in_one_pass(sd::assign(view(0), view(1) - A * view(2)),
                      sd::assign(view(3), view(4) + 2.0 * view(0)),
                      sd::assign(total, sd::lazy::dot(view(3), view(5))));
    } else {
      view(0) = view(1) - A * view(2);
      view(3) = view(4) + 2.0 * view(0);
      total = sd::dot(view(3), view(5));
    }
    return std::pair(test::elements(memory), total);
  };

  CHECK(run(true) == run(false));
}

TEST_CASE("the sums of one pass have the same bits on any number of threads", "[one_pass]") {
  const auto x = test::drawn_vector(100'003, 1);
  const auto y = test::drawn_vector(100'003, 2);
  const auto dot_on = [&](int threads) {
    const test::ThreadLimit limit(threads);
    double product = 0;
    sd::in_one_pass(sd::assign(product, sd::lazy::dot(x, y)));
    return product;
  };
  CHECK(std::abs(dot_on(1) - std::inner_product(x.begin(), x.end(), y.begin(), 0.0)) < 1e-9);
  CHECK(dot_on(2) == dot_on(1));
  CHECK(dot_on(7) == dot_on(1));
}
