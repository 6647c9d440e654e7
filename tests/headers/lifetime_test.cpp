// Expressions that outlive the tensors that they borrow.
#include "support/catch.hpp"
#include "support/reference.hpp"

#include <spardial/cuda.hpp>
#include <spardial/one_pass.hpp>

#include <atomic>
#include <optional>
#include <set>
#include <thread>
#include <utility>
#include <vector>

namespace {

using Operands = std::vector<sd::Vector<double>>;

sd::CsrMatrix<double> doubling_matrix() {
  return sd::CsrMatrix<double>::from_coo(2, 2, {0, 1}, {0, 1}, {2.0, 2.0});
}

template <class E> void check_dangles(const E& expression) {
  test::check_throws<sd::LifetimeError>([&] { (void)sd::eval(expression); }, {"destroyed", "eval"});
}

} // namespace

TEST_CASE("An expression whose operand has ended is refused", "[lifetime]") {
  const auto A = doubling_matrix();
  const sd::Vector<double> b{1, 2};

  SECTION("a local vector, and the destination stays") {
    const auto product = [&] {
      const sd::Vector<double> x{1, 2};
      return A * x;
    }();
    sd::Vector<double> y{7, 7};
    test::check_throws<sd::LifetimeError>([&] { y = b + product; });
    test::check_throws<sd::LifetimeError>([&] { (void)sd::explain(product); });
    CHECK(test::copy_of(y) == std::vector<double>{7, 7});
  }
  SECTION("an optimized matrix") {
    check_dangles([&] {
      const auto F = sd::optimize(A);
      return F * b;
    }());
  }
  SECTION("a device tensor") {
    check_dangles([] {
      const sd::cuda::Vector<double> x;
      return 2.0 * x;
    }());
  }
  SECTION("the mask of a complement") {
    const auto outside = [] {
      const auto M = doubling_matrix();
      return sd::complement(M);
    }();
    check_dangles(sd::mask(outside, A));
  }
  SECTION("a named expression that owns a tensor") {
    check_dangles([&] {
      const auto inner = 2.0 * (A * sd::Vector<double>{1, 2});
      return inner + b;
    }());
  }
  SECTION("an element of a vector that has grown") {
    Operands operands(1, b);
    const auto product = A * operands[0];
    operands.resize(operands.capacity() + 1);
    check_dangles(product);
  }
  SECTION("a tensor whose address a new one has taken") {
    std::optional<sd::Vector<double>> x(b);
    const auto product = A * *x;
    x.emplace(b);
    check_dangles(product);
  }
  SECTION("a tensor of a thread that has ended") {
    std::vector<decltype(A * b)> products;
    std::thread([&] {
      thread_local const sd::Vector<double> x{1, 2};
      products.push_back(A * x);
    }).join();
    check_dangles(products.at(0));
  }
  SECTION("the destination of a deferred assignment") {
    const auto deferred = [&] {
      sd::Vector<double> y(2);
      return sd::assign(y, 2.0 * b);
    }();
    test::check_throws<sd::LifetimeError>([&] { sd::in_one_pass(deferred); });
  }
}

TEST_CASE("A named expression sees what its living operands hold now", "[lifetime]") {
  sd::Vector<double> x;
  const auto doubled = 2.0 * x;
  const auto result = [&] { return test::copy_of(sd::eval(doubled)); };

  x = sd::Vector<double>{1, 2, 3};
  CHECK(result() == std::vector<double>{2, 4, 6});
  sd::Vector<double> other{5};
  std::swap(x, other);
  CHECK(result() == std::vector<double>{10});
  const sd::Vector<double> taken = std::move(x);
  test::check_throws<sd::LifetimeError>(result, {"moved from"});
  x = other;
  CHECK(result() == std::vector<double>{2, 4, 6});
}

TEST_CASE("Empty operands may be swapped under a named expression", "[lifetime]") {
  sd::Vector<double> x;
  sd::Vector<double> other;
  const auto doubled = 2.0 * x;
  std::swap(x, other);
  CHECK(sd::eval(doubled).size() == 0);
}

TEST_CASE("An expression keeps what it has taken over", "[lifetime]") {
  const auto product = [] {
    sd::Vector<double> x{1, 2};
    const auto F = sd::optimize(doubling_matrix());
    return F.csr() * std::move(x);
  }();
  CHECK(test::copy_of(sd::eval(-product)) == std::vector<double>{-2, -4});
}

TEST_CASE("Threads borrow one tensor while they make and end many others", "[lifetime]") {
  const sd::Vector<double> shared{1, 2};
  const auto doubled = 2.0 * shared;
  std::atomic<int> right{0};
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int round = 0; round < 20; ++round) {
        const Operands others(300, shared);
        right += sd::sum(doubled + others.back()) == 9 ? 1 : 0;
      }
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  CHECK(right == 80);
}

TEST_CASE("The slots of threads that have ended are used again", "[lifetime]") {
  std::set<const void*> slots;
  for (int round = 0; round < 50; ++round) {
    std::thread([&] {
      for (const sd::Vector<double>& tensor : Operands(100)) {
        slots.insert(tensor.lifetime().slot());
      }
    }).join();
  }
  CHECK(slots.size() <= 200);
}

TEST_CASE("An einsum keeps its own subscripts", "[lifetime]") {
  const sd::Vector<double> x{1, 2};
  std::string text = "i,i->";
  char letters[] = "i,i->";
  const auto from_string = sd::einsum(text, x, x);
  const auto from_view = sd::einsum(std::string_view(text), x, x);
  const auto from_array = sd::einsum(letters, x, x);

  text[2] = letters[2] = 'j';

  CHECK(static_cast<double>(from_string) == 5);
  CHECK(static_cast<double>(from_view) == 5);
  CHECK(static_cast<double>(from_array) == 5);
}
