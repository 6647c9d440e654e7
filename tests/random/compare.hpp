// Checks of what an assignment left behind. Each throws Failure with the first difference.
#pragma once

#include "decode.hpp"

#include <string>

namespace random_test {

/// Extents, pattern and values. If `padded`, more zeros may be stored than are expected.
void compare(const std::string& name, const Values& expected, const Values& actual,
             bool padded = false);

/// A tensor as it was before an assignment.
class Snapshot {
public:
  Snapshot(std::string name, const Tensor& tensor);

  void check_unchanged() const;

  /// That the tensor keeps its arrays, and that a view changed nowhere but at `written`.
  void check_written_in_place(const std::vector<std::byte*>& written) const;

private:
  std::string name_;
  const Tensor& tensor_;
  FullDescriptor descriptor_;
  std::vector<Bytes> arrays_;
  Values owned_values_;
};

} // namespace random_test
