#include "backend/cpu/partial_sums.hpp"

#include <complex>
#include <cstring>

namespace spardial::detail {
namespace {

// Integers are added without a sign, so that they wrap as the kernel's do.
template <class T>
T add_in_pairs(const std::int64_t* words, std::int64_t stride, std::int64_t count) {
  if (count > 1) {
    const std::int64_t half = count / 2;
    return add_in_pairs<T>(words, stride, half) +
           add_in_pairs<T>(words + (half * stride), stride, count - half);
  }
  T sum{};
  if (count == 1) {
    std::memcpy(static_cast<void*>(&sum), words, sizeof(T));
  }
  return sum;
}

} // namespace

PartialSums::PartialSums(const Program& program) {
  std::int64_t word = 0;
  for (const Statement& statement : program.statements) {
    if (statement.is_partial_sum()) {
      sums_.push_back({statement.argument(0), statement.result().type.element, word});
    }
    word += words_per_partial_sum;
  }
  words_per_block_ = sums_.empty() ? 0 : word;
}

void PartialSums::add_up(const std::int64_t* words, std::int64_t rows, Arguments tensors) const {
  const std::int64_t blocks = (rows + block_rows - 1) / block_rows;
  for (const Sum& sum : sums_) {
    const auto write = [&]<class T>(T /*kind*/) {
      const T total = add_in_pairs<T>(words + sum.first_word, words_per_block_, blocks);
      std::memcpy(tensors[sum.argument]->values, &total, sizeof(T));
    };
    switch (sum.type) {
    case ElementType::f32:
      write(float{});
      break;
    case ElementType::f64:
      write(double{});
      break;
    case ElementType::c64:
      write(std::complex<float>{});
      break;
    case ElementType::c128:
      write(std::complex<double>{});
      break;
    case ElementType::i64:
    case ElementType::u64:
      write(std::uint64_t{});
      break;
    default:
      write(std::uint32_t{});
    }
  }
}

} // namespace spardial::detail
