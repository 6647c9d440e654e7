// An expression in the form that the runtime takes, as expression.hpp flattens its types.
#pragma once

#include "case.hpp"
#include "tensor.hpp"

#include <spardial/detail/graph_builder.hpp>

#include <deque>
#include <string>
#include <vector>

namespace random_test {

/// The graph and the arguments of one round.
class Call {
public:
  Call(const Case& test, const Round& round, const Descriptor& destination,
       const std::vector<const Descriptor*>& operands);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// A call site that lives, like its plans, as long as the process.
  [[nodiscard]] spardial::detail::CallSite& make_site() const;

  [[nodiscard]] spardial::detail::Arguments arguments() const { return arguments_.data(); }

private:
  struct Constant {
    spardial::detail::RankedDescriptor<1> descriptor;
    std::vector<std::int64_t> indices;
    std::complex<double> number;
    std::string text;
  };

  int add(const Expression& node, const Case& test, const std::vector<const Descriptor*>& operands);

  spardial::detail::GraphBuilder graph_;
  std::vector<const Descriptor*> arguments_;
  std::deque<Constant> constants_;
};

} // namespace random_test
