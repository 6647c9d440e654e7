// What a binding to another language asks of the runtime. Its results are new on every call, and
// the arrays of its operands may have changed since the last.
#pragma once

#include <spardial/detail/storage.hpp>

#include <cstdint>
#include <span>

namespace spardial::detail {

/// Replaces an owned dense tensor by one whose elements are not yet set.
SPARDIAL_API void make_unfilled(const TensorType& type, std::span<const std::int64_t> extents,
                                Descriptor& tensor);

/// As release(), but the thread's pool keeps the arrays for the next result.
SPARDIAL_API void recycle(const TensorType& type, Descriptor& tensor) noexcept;

/// Gives the large arrays of the thread's pool back to the heap, before the host allocates its own.
SPARDIAL_API void trim_pool() noexcept;

/// While one exists, the thread's pool is trimmed whenever it lacks a large array, so that it never
/// adds to the peak of memory.
class SPARDIAL_API LeanPool {
public:
  LeanPool() noexcept;
  LeanPool(const LeanPool&) = delete;
  LeanPool& operator=(const LeanPool&) = delete;
  ~LeanPool();

private:
  bool was_lean_;
};

/// Checks the contents of a CSR, CSC or COO view that was made unchecked, at about the speed of
/// reading them, and sets its layout. Throws StructureError.
///
/// It does not search for repeats: a kernel reads an unordered view as it lies only if it is linear
/// in it, and then sums them. With `skips_order`, the view counts as unordered unseen.
SPARDIAL_API void check_contents(const TensorType& type, Descriptor& view, bool skips_order);

/// As check_contents() with `skips_order`, but where that pays, the indices of a CSR or CSC view
/// are left to the first assignment that reads it. A product with a dense tensor checks them in its
/// kernel, which notes a bad one in `verdict`. That must be 0, and outlive the view's last use.
SPARDIAL_API void defer_check(const TensorType& type, Descriptor& view, std::int64_t& verdict);

/// Whether any value of an owned sparse tensor is 0, or all of a block. SciPy's sums store none.
SPARDIAL_API bool stores_zero(const TensorType& type, const Descriptor& tensor);

} // namespace spardial::detail
