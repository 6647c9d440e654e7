// The four kernels that matter most, on real matrices, against the CPU.
#include "on_device.hpp"
#include "support/data.hpp"

#include <spardial/io.hpp>

namespace {

template <class Result> double worst_error(const Result& found, const Result& expected) {
  REQUIRE(found.values().size() == expected.values().size());
  const auto* a = found.values().data();
  const auto* b = expected.values().data();
  double worst = 0;
  double largest = 0;
  for (std::size_t k = found.values().size(); k-- > 0;) {
    const double error = a[k] < b[k] ? b[k] - a[k] : a[k] - b[k];
    worst = error <= worst ? worst : (error > 0 ? error : test::infinity);
    largest = b[k] > largest ? b[k] : (-b[k] > largest ? -b[k] : largest);
  }
  return worst / largest;
}

} // namespace

TEST_CASE("SpMV, SpMM, SDDMM and attention agree with the CPU on real matrices", "[data]") {
  const auto folder = test::data_path("matrices");
  if (!folder) {
    return;
  }
  for (const auto& file : std::filesystem::directory_iterator(*folder)) {
    CAPTURE(file.path().filename());
    // One of them is complex.
    const sd::CsrMatrix<double> A =
        sd::map([](auto z) { return real(z) + imag(z); },
                sd::read_matrix_market<sd::CsrMatrix<std::complex<double>>>(file.path()));
    const auto x = test::with_fractions(sd::Vector<double>(A.cols()));
    CHECK(worst_error(test::on_device(A * x), sd::eval(A * x)) < 1e-12);

    const sd::CsrMatrix<float> S = A / sd::max(sd::map([](auto v) { return abs(v); }, A));
    const auto Q = test::with_fractions(sd::Matrix<float>(A.rows(), 16));
    const auto K = test::with_fractions(sd::Matrix<float>(A.cols(), 16));
    CHECK(worst_error(test::on_device(S * K), sd::eval(S * K)) < 1e-4);
    const auto scores = sd::sddmm(S, Q, K);
    CHECK(worst_error(test::on_device(scores), sd::eval(scores)) < 1e-5);
    const auto attention = sd::row_softmax(scores) * K;
    CHECK(worst_error(test::on_device(attention), sd::eval(attention)) < 1e-4);
  }
}
