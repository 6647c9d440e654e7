// One operation on tensors whose types are known only at run time, and where its result goes.
#pragma once

#include "any_tensor.hpp"

#include <spardial/detail/graph.hpp>

#include <vector>

namespace spardial::cli {

/// Borrowed.
struct Argument {
  Argument(const detail::TensorType& of_type, const detail::Descriptor& of_data)
      : type(of_type), data(&of_data) {}
  Argument(const AnyTensor& tensor) : Argument(tensor.type, tensor.storage.head) {}

  detail::TensorType type;
  const detail::Descriptor* data;
};

class Statement {
public:
  /// The result is borrowed too, and is resized by each run.
  Statement(AnyTensor& result, detail::Operation operation, const std::vector<Argument>& operands);

  void run() const { detail::evaluate(*site_, arguments_.data()); }

private:
  detail::CallSite* site_;
  std::vector<const detail::Descriptor*> arguments_;
};

} // namespace spardial::cli
