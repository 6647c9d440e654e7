// Offsets and gathers, through the graph's slice.
#include "support/catch.hpp"

#include <spardial/detail/graph_builder.hpp>
#include <spardial/spardial.hpp>

#include <algorithm>
#include <deque>

namespace {

template <class Tensor>
constexpr sd::detail::TensorType type_of =
    sd::detail::tensor_type<typename Tensor::value_type, typename Tensor::format_type>;

/// A graph with one store, whose arguments are listed as its leaves are added.
class SliceGraph {
public:
  template <class Tensor>
  explicit SliceGraph(Tensor& result) : arguments_{&result.descriptor().head} {
    graph_.add_argument(type_of<Tensor>);
  }

  template <class Tensor> int operand(const Tensor& tensor) {
    arguments_.push_back(&tensor.descriptor().head);
    return graph_.add_operand(type_of<Tensor>);
  }

  int range(std::int64_t first, std::int64_t count) {
    Range& range = ranges_.emplace_back(Range{first, {}});
    range.descriptor.head.values = &range.first;
    range.descriptor.axes[0].extent = count;
    arguments_.push_back(&range.descriptor.head);
    return graph_.add({.operation = sd::detail::Operation::range,
                       .parameter = graph_.add_argument({sd::detail::ElementType::i64})});
  }

  int apply(sd::detail::Operation operation, const std::vector<int>& inputs) {
    return graph_.add({operation}, inputs);
  }
  int slice(const std::vector<int>& inputs) { return apply(sd::detail::Operation::slice, inputs); }

  void store(int value) {
    graph_.add_store(value, 0, sd::detail::Destination::owner);
    sd::detail::evaluate(sd::detail::call_site(graph_.graph()), arguments_.data());
  }

private:
  struct Range {
    std::int64_t first;
    sd::detail::RankedDescriptor<1> descriptor;
  };

  sd::detail::GraphBuilder graph_;
  std::vector<const sd::detail::Descriptor*> arguments_;
  std::deque<Range> ranges_;
};

sd::Vector<double> squares(int size) {
  sd::Vector<double> x(size);
  for (int i = 0; i < size; ++i) {
    x[i] = static_cast<double>(i) * i;
  }
  return x;
}

} // namespace

TEST_CASE("A range is an offset, whatever its start and its length", "[slice]") {
  const int size = GENERATE(1, 2, 70, 40'000);
  const sd::Vector<double> x = squares(size);
  sd::Vector<double> differences;

  SliceGraph graph(differences);
  graph.store(graph.apply(sd::detail::Operation::subtract,
                          {graph.slice({graph.operand(x), graph.range(1, size - 1)}),
                           graph.slice({graph.operand(x), graph.range(0, size - 1)})}));

  std::vector<double> odd(size - 1);
  std::generate(odd.begin(), odd.end(), [next = -1.0]() mutable { return next += 2; });
  CHECK(std::vector(differences.begin(), differences.end()) == odd);
}

TEST_CASE("A gather takes rows in any order, also of a transpose and of its own destination",
          "[slice]") {
  sd::Matrix<double> M(3, 3);
  std::ranges::copy(std::array{0, 1, 2, 10, 11, 12, 20, 21, 22}, M.begin());
  const sd::Vector<std::uint8_t> rows{2, 0, 2};

  SliceGraph graph(M);
  const int transposed = graph.apply(sd::detail::Operation::transpose, {graph.operand(M)});
  graph.store(graph.slice({transposed, graph.operand(rows), graph.range(0, 3)}));

  CHECK(std::vector(M.begin(), M.end()) == std::vector<double>{2, 12, 22, 0, 10, 20, 2, 12, 22});
}

TEST_CASE("A slice is an operand of a sparse product", "[slice]") {
  const auto A = sd::CsrMatrix<double>::from_coo(2, 3, {0, 0, 1}, {0, 2, 1}, {1.0, 10.0, 100.0});
  const sd::Vector<double> x = squares(6);
  sd::Vector<double> y;

  SliceGraph graph(y);
  graph.store(graph.apply(sd::detail::Operation::product,
                          {graph.operand(A), graph.slice({graph.operand(x), graph.range(3, 3)})}));

  CHECK(std::vector(y.begin(), y.end()) == std::vector<double>{259, 1600});
}

TEST_CASE("A coordinate outside the tensor is refused, also by a plan that has run", "[slice]") {
  const sd::Vector<double> x = squares(5);
  sd::Vector<double> y(2);
  const auto gather = [&](int last) {
    const sd::Vector<int> indices{1, last};
    SliceGraph graph(y);
    graph.store(graph.slice({graph.operand(x), graph.operand(indices)}));
  };
  const auto shift = [&](int first) {
    SliceGraph graph(y);
    graph.store(graph.slice({graph.operand(x), graph.range(first, 2)}));
  };
  gather(4);
  shift(3);

  test::check_throws<sd::ShapeError>([&] { gather(5); }, {"index 1 is 5", "extent is 5"});
  test::check_throws<sd::ShapeError>([&] { gather(-1); }, {"index 1 is -1"});
  test::check_throws<sd::ShapeError>([&] { shift(4); }, {"from 4", "has 5 elements"});
  test::check_throws<sd::ShapeError>([&] { shift(-1); }, {"from -1"});
  CHECK(std::vector(y.begin(), y.end()) == std::vector<double>{9, 16});
}
