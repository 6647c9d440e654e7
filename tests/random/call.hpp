// An expression in the form that the runtime takes, as expression.hpp flattens its types.
#pragma once

#include "case.hpp"
#include "tensor.hpp"

#include <deque>
#include <string>
#include <vector>

namespace random_test {

/// The assignment and the arguments of one round.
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
    Descriptor descriptor;
    std::complex<double> number;
    std::string text;
  };

  void flatten(const Expression& node, const Case& test,
               const std::vector<const Descriptor*>& operands);

  bool owns_destination_;
  std::vector<spardial::detail::Node> nodes_;
  std::vector<TensorType> types_;
  std::vector<const Descriptor*> arguments_;
  std::deque<Constant> constants_;
};

} // namespace random_test
