// Expressions at the stated limits, and past them. Only a front end makes such large ones.
#include "support/catch.hpp"

#include <spardial/detail/graph_builder.hpp>
#include <spardial/spardial.hpp>

#include <deque>

namespace {

using sd::detail::Operation;

/// Each operand is the same vector.
struct BuiltAssignment {
  sd::Vector<double> x{1, -1};
  sd::Vector<double> y{7, 7};
  std::string subscripts;
  sd::detail::Descriptor text;
  sd::detail::GraphBuilder graph;
  int result = graph.add_argument(sd::detail::tensor_type<double, sd::Dense<1>>);
  std::vector<const sd::detail::Descriptor*> arguments{&y.head()};
  sd::detail::CallSite site;

  int add_operand() {
    arguments.push_back(&x.head());
    return graph.add_operand(sd::detail::tensor_type<double, sd::Dense<1>>);
  }

  int add_chain(int depth) {
    int sum = add_operand();
    for (int level = 0; level < depth; ++level) {
      sum = graph.add({Operation::add}, {sum, add_operand()});
    }
    return sum;
  }

  int add_negations(int depth) {
    int value = add_operand();
    for (int level = 0; level < depth; ++level) {
      value = graph.add({Operation::negate}, {value});
    }
    return value;
  }

  int add_tree(int operands) {
    if (operands == 1) {
      return add_operand();
    }
    return graph.add({Operation::add},
                     {add_tree(operands / 2), add_tree(operands - (operands / 2))});
  }

  int add_einsum(int operands) {
    std::vector<int> inputs{graph.add_operand({})};
    arguments.push_back(&text);
    for (int operand = 0; operand < operands; ++operand) {
      inputs.push_back(add_operand());
      subscripts += operand + 1 < operands ? "i," : "i->i";
    }
    text.values = subscripts.data();
    text.size = std::ssize(subscripts);
    return graph.add({Operation::einsum}, inputs);
  }

  double evaluate() {
    sd::detail::evaluate(site, arguments.data());
    return y[1];
  }
};

/// A site lasts as long as the process.
BuiltAssignment& built(int (BuiltAssignment::*add)(int), int size) {
  static auto* const all = new std::deque<BuiltAssignment>;
  BuiltAssignment& made = all->emplace_back();
  made.graph.add_store((made.*add)(size), made.result, sd::detail::Destination::owner);
  made.site.graph = made.graph.graph();
  return made;
}

} // namespace

TEST_CASE("An expression at each limit is evaluated", "[limits]") {
  CHECK(built(&BuiltAssignment::add_chain, 256).evaluate() == -257);
  CHECK(built(&BuiltAssignment::add_tree, 1024).evaluate() == -1024);
  CHECK(built(&BuiltAssignment::add_einsum, 64).evaluate() == 1);
}

TEST_CASE("An expression past a limit is refused, and its destination stays", "[limits]") {
  const auto check_refused = [](BuiltAssignment& assignment, const char* cause) {
    test::check_throws<sd::LimitError>([&] { assignment.evaluate(); }, {cause});
    CHECK(assignment.y[1] == 7);
  };
  check_refused(built(&BuiltAssignment::add_chain, 257), "depth is 257, but the limit is 256");
  check_refused(built(&BuiltAssignment::add_tree, 1025), "1025, but the limit is 1024");
  check_refused(built(&BuiltAssignment::add_einsum, 65), "65, but the limit is 64");
  check_refused(built(&BuiltAssignment::add_negations, 1'000'000), "depth is 1000000");
}
