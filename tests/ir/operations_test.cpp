// The table of operations against the C++ types, which have their own rules at compile time.
#include "support/catch.hpp"

#include <spardial/detail/graph_builder.hpp>
#include <spardial/spardial.hpp>

#include <complex>

namespace {

template <class E> void check_inferred(const E& expression, const sd::detail::Shape& shape) {
  using namespace sd::detail;
  const Call<ValueOf<E>, FormatOf<E>, true, E> call(nullptr, expression);
  const TypedGraph graph(call.graph, call.arguments());
  const ValueType& inferred = graph.stored_value().type();
  INFO("operation " << static_cast<int>(graph.stored_value().operation()));
  CHECK(inferred.shape == shape);
  CHECK(inferred.element == element_type_of<ValueOf<E>>());
  CHECK(inferred.is_sparse == E::is_sparse);
}

} // namespace

TEMPLATE_TEST_CASE("The table infers the element type and the pattern that C++ does", "[graph]",
                   float, std::int16_t, std::complex<double>) {
  const sd::CsrMatrix<TestType> A(3, 5);
  const sd::Matrix<TestType> D(3, 5);
  const sd::Matrix<double> U(3, 2);
  const sd::Matrix<double> V(5, 2);
  const sd::Vector<TestType> x(5);

  check_inferred(A * x, {3});
  check_inferred(A * V, {3, 2});
  check_inferred(A * sd::transpose(A), {3, 3});
  check_inferred(A + A, {3, 5});
  check_inferred(A - D, {3, 5});
  check_inferred(D + x, {3, 5});
  check_inferred(-A, {3, 5});
  check_inferred(2.5 * A, {3, 5});
  check_inferred(A / 2, {3, 5});
  check_inferred(sd::hadamard(D, A), {3, 5});
  check_inferred(sd::mask(A, U * sd::transpose(V)), {3, 5});
  check_inferred(sd::scale_cols(A, x), {3, 5});
  check_inferred(sd::sddmm(A, U, V), {3, 5});
  check_inferred(sd::row_sum(A), {3});
  check_inferred(sd::col_sum(A), {5});
  check_inferred(sd::lazy::dot(x, x), {});
  check_inferred(sd::lazy::norm(A), {});
  check_inferred(sd::diagonal(A), {3});
  check_inferred(sd::tril(A), {3, 5});
  check_inferred(sd::abs(A), {3, 5});
}

TEST_CASE("A node that the table refuses leaves the graph as it was", "[graph]") {
  using namespace sd::detail;
  const sd::Vector<double> x(5);
  const sd::Vector<double> y(4);
  TypedGraph graph;
  const auto add_vector = [&](const sd::Vector<double>& vector) {
    return graph.add_leaf({.parameter = graph.add_argument(tensor_type<double, sd::Dense<1>>)},
                          vector.descriptor().head);
  };
  const std::vector<int> both{add_vector(x), add_vector(y)};

  test::check_throws<sd::ShapeError>([&] { graph.add({Operation::add}, both); }, {"sum", "5", "4"});
  test::check_throws<sd::ShapeError>([&] { graph.add({Operation::negate}, both); }, {"2 operands"});

  CHECK(graph.size() == 2);
}
