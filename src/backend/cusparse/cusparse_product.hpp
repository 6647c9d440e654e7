// One product as cuSPARSE knows it: descriptors, workspaces and preprocessing, which are made on
// first use and serve every later call with the same patterns and shapes.
#pragma once

#include "backend/cusparse/cusparse_library.hpp"
#include "backend/device/context.hpp"
#include "ir/library_imports.hpp"

namespace spardial::detail::cusparse {

using library_imports::Format;

/// An operand, but for its values.
struct Shape {
  Format format = Format::vector;
  ElementType element = ElementType::f64;
  std::int64_t index_bytes = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t entries = 0;
  /// The leading dimension, or the side of a block.
  std::int64_t step = 0;
  /// Offsets, or COO's row indices.
  const void* starts = nullptr;
  const void* indices = nullptr;

  [[nodiscard]] bool is_sparse() const { return format >= Format::csr; }
  friend bool operator==(const Shape&, const Shape&) = default;
};

/// All that must be the same for two calls to share a product.
struct Problem {
  /// Left, right and product.
  std::array<Shape, 3> shapes{};
  std::array<int, 2> transpositions{};
  ElementType computed = ElementType::f64;
  /// The offset type of SpGEMM's result, whose pattern is kept.
  ElementType result_offset = ElementType::i32;

  friend bool operator==(const Problem&, const Problem&) = default;
};

/// All that may differ.
struct Inputs {
  void* handle = nullptr;
  std::array<void*, 3> values{};
  const void* alpha = nullptr;
  const void* beta = nullptr;
};

/// After a throw it is fit only to be destroyed.
class KeptProduct {
public:
  KeptProduct(DeviceQueue& queue, const Problem& problem)
      : queue_(queue), problem_(problem), entries_(problem.shapes[2].entries) {}

  void spmv(const Inputs& inputs);
  void spmm(const Inputs& inputs);
  void sddmm(const Inputs& inputs);

  /// SpGEMM's steps, in order. Only the last does anything after the first time.
  void estimate(const Inputs& inputs);
  void count(const Inputs& inputs);
  void fill(const Inputs& inputs, const void* indices);

  /// Once counted: SpGEMM's entries, and the 32-bit offsets that it fills.
  [[nodiscard]] std::int64_t entries() const { return entries_; }
  [[nodiscard]] void* offsets() const { return offsets_->address; }

  /// For the caller: SpGEMM's result, without values.
  DeviceDescriptor& pattern() { return pattern_; }

  /// How much of the device's memory the product holds.
  [[nodiscard]] std::int64_t bytes() const;

private:
  void bind(const Inputs& inputs);
  void clear_product();
  void* allocate(std::size_t workspace, std::size_t bytes);
  template <class LibraryFunction, class Invoke>
  void multiply(const Inputs& inputs, const LibraryFunction& routine, const Invoke& invoke);
  void multiply_matrices(const Inputs& inputs, const Stages<MatrixCall>& routine, int algorithm);
  template <class Stage, class... Workspaces>
  void run_stage(const Inputs& inputs, const Stage& stage, Workspaces... workspaces);

  DeviceQueue& queue_;
  Problem problem_;
  std::array<std::unique_ptr<DeviceBlock>, 5> workspaces_;
  std::unique_ptr<DeviceBlock> offsets_;
  std::array<Owned, 3> descriptors_{};
  std::array<void*, 3> values_{};
  Owned multiplication_{};
  /// The number of entries of a sparse result.
  std::int64_t entries_;
  bool is_prepared_ = false;
  DeviceDescriptor pattern_{};
};

} // namespace spardial::detail::cusparse
