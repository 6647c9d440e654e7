// Operands and destinations in memory, as the library's tensors and views would hand them over.
#pragma once

#include "case.hpp"
#include "random.hpp"
#include "support/guard_pages.hpp"

#include <spardial/detail/storage.hpp>

#include <cstddef>
#include <span>
#include <vector>

namespace random_test {

using spardial::detail::Descriptor;
using FullDescriptor = spardial::detail::RankedDescriptor<spardial::detail::max_rank>;

/// Most arrays end at a guard page, and the others start at one.
template <class T> struct GuardedAllocator {
  using value_type = T;

  T* allocate(std::size_t count) {
    const auto side = count % 5 == 0 ? test::Touching::start : test::Touching::end;
    void* const block = test::allocate_guarded(count * sizeof(T), side);
    return block != nullptr ? static_cast<T*>(block) : throw std::bad_alloc();
  }
  void deallocate(T* block, std::size_t /*count*/) { test::free_guarded(block); }
  bool operator==(const GuardedAllocator&) const = default;
};

using Bytes = std::vector<std::byte, GuardedAllocator<std::byte>>;

struct BuildOptions {
  bool may_cancel = false;
  /// Elements to spare after a view's values, for another's to reach into.
  std::size_t room = 0;
  /// Memory in which a view keeps its values, if they fit.
  std::span<std::byte> host{};
  /// The most elements by which they are shifted there.
  std::size_t max_shift = 0;
};

class Tensor {
public:
  Tensor(const TensorType& type, const Operand& operand, Random& random,
         const BuildOptions& options);
  Tensor(const Tensor&) = delete;
  Tensor& operator=(const Tensor&) = delete;
  ~Tensor();

  [[nodiscard]] const TensorType& type() const { return type_; }
  [[nodiscard]] bool is_view() const { return is_view_; }
  [[nodiscard]] FullDescriptor& descriptor() { return descriptor_; }
  [[nodiscard]] const FullDescriptor& descriptor() const { return descriptor_; }

  /// The arrays of a view, gaps included. The values come last, unless they are hosted.
  [[nodiscard]] const std::vector<Bytes>& arrays() const { return arrays_; }

  [[nodiscard]] std::span<std::byte> value_memory();

private:
  using List = std::vector<Complex>;

  spardial::detail::Array keep(ElementType type, const List& list);
  spardial::detail::Array keep_values(List list, Random& random, const BuildOptions& options);

  void build_owned(const Values& values);
  void build_dense_view(const Operand& operand, Random& random, const BuildOptions& options);
  void build_list_view(const Operand& operand, Random& random, const BuildOptions& options);
  void build_compressed_view(const Operand& operand, Random& random, const BuildOptions& options);

  TensorType type_;
  bool is_view_;
  FullDescriptor descriptor_{};
  std::vector<Bytes> arrays_;
};

} // namespace random_test
