#include "ir/substitution.hpp"
#include "cache/kernel_cache.hpp"
#include "recording/recorder.hpp"

#include <spardial/detail/substitution.hpp>

#include <array>

namespace spardial::detail {

Substitution::Substitution(const TensorType& matrix, bool is_backward) {
  record_substitution(matrix, is_backward);
  kernel_ = kernel_for({{substitution_statement(matrix, is_backward)}});
}

void Substitution::run(const Descriptor& S, const Descriptor& inverse, Descriptor& x,
                       std::int64_t first, std::int64_t last) const {
  const std::array<const Descriptor*, 5> tensors{&x, &S, &inverse, &x, &x};
  kernel_->run(tensors.data(), first, last, nullptr, nullptr);
}

} // namespace spardial::detail
