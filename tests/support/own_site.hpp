// A call site that no other test shares.
#pragma once

#include <utility>

namespace test {

/// Assignments of one C++ type share a call site, and a site compiles for only its first few dense
/// widths. An operand of this type, with a new Tag, keeps a test independent of those before it.
template <class Tensor, class Tag> struct OwnSite : Tensor {
  explicit OwnSite(Tensor&& tensor) : Tensor(std::move(tensor)) {}
};

template <class Tag, class Tensor> OwnSite<Tensor, Tag> own_site(Tensor&& tensor) {
  return OwnSite<Tensor, Tag>(std::forward<Tensor>(tensor));
}

} // namespace test
