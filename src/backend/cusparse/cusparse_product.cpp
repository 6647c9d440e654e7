#include "backend/cusparse/cusparse_product.hpp"

#include "support/element_types.hpp"

#include <algorithm>
#include <utility>

namespace spardial::detail::cusparse {
namespace {

int data_type(ElementType element) {
  // cudaDataType's numbers, from f16 on.
  constexpr std::array types{2, 14, 0, 1, 4, 5};
  return types[static_cast<std::size_t>(element) - static_cast<std::size_t>(ElementType::f16)];
}

Owned create_descriptor(const Shape& shape, void* values) {
  const Interface& in = api();
  const int type = data_type(shape.element);
  const int index = shape.index_bytes == 4 ? index_32 : index_64;
  switch (shape.format) {
  case Format::vector:
    return create(in.create_vector, in.destroy_vector, shape.rows, values, type);
  case Format::row_major:
  case Format::column_major:
    return create(in.create_matrix, in.destroy_matrix, shape.rows, shape.columns, shape.step,
                  values, type, shape.format == Format::row_major ? row_major : column_major);
  case Format::csr:
    return create(in.create_csr, in.destroy_sparse, shape.rows, shape.columns, shape.entries,
                  shape.starts, shape.indices, values, index, index, zero_based, type);
  case Format::coo:
    return create(in.create_coo, in.destroy_sparse, shape.rows, shape.columns, shape.entries,
                  shape.starts, shape.indices, values, index, zero_based, type);
  case Format::bsr:
    break;
  }
  return create(in.create_bsr, in.destroy_sparse, shape.rows, shape.columns, shape.entries,
                shape.step, shape.step, shape.starts, shape.indices, values, index, index,
                zero_based, type, row_major);
}

// No algorithm is deterministic for a transposed matrix, so there these choose the fastest.
int spmv_algorithm(const Problem& problem) {
  using namespace algorithm;
  const bool transposed = problem.transpositions[0] != 0;
  switch (problem.shapes[0].format) {
  case Format::csr:
    return transposed ? spmv_csr : spmv_csr_deterministic;
  case Format::coo:
    return transposed ? spmv_coo : spmv_coo_deterministic;
  default:
    return spmv_default;
  }
}

int spmm_algorithm(const Problem& problem) {
  using namespace algorithm;
  const Format format = problem.shapes[0].format;
  if (format == Format::bsr) {
    return spmm_bsr;
  }
  if (problem.transpositions[0] == 0) {
    return format == Format::csr ? spmm_csr_deterministic : spmm_coo_deterministic;
  }
  if (problem.shapes[2].format == Format::row_major) {
    return format == Format::csr ? spmm_csr_row_major : spmm_coo_row_major;
  }
  return format == Format::csr ? spmm_csr_column_major : spmm_coo_column_major;
}

} // namespace

void KeptProduct::bind(const Inputs& inputs) {
  for (std::size_t operand = 0; operand < descriptors_.size(); ++operand) {
    const Shape& shape = problem_.shapes[operand];
    void* values = inputs.values[operand];
    if (!descriptors_[operand]) {
      descriptors_[operand] = create_descriptor(shape, values);
    } else if (values != values_[operand]) {
      const Interface& in = api();
      const auto& set_dense =
          shape.format == Format::vector ? in.set_vector_values : in.set_matrix_values;
      (shape.is_sparse() ? in.set_sparse_values : set_dense)(descriptors_[operand].get(), values);
    }
    values_[operand] = values;
  }
}

void* KeptProduct::allocate(std::size_t workspace, std::size_t bytes) {
  if (!std::in_range<std::int64_t>(bytes)) {
    throw Refusal("cuSPARSE: the size of a workspace has overflowed");
  }
  // Not a spare, which the next call's temporaries count on.
  workspaces_[workspace] = queue_.new_block(static_cast<std::int64_t>(bytes));
  return workspaces_[workspace]->address;
}

// The manual does not say that a beta of 0 spares a sparse result's old values, which may be NaN.
void KeptProduct::clear_product() {
  queue_.zero(values_[2], entries_ * size_of(problem_.shapes[2].element));
}

template <class LibraryFunction, class Invoke>
void KeptProduct::multiply(const Inputs& inputs, const LibraryFunction& routine,
                           const Invoke& invoke) {
  bind(inputs);
  if (!is_prepared_) {
    std::size_t bytes = 0;
    invoke(routine.measure, &bytes);
    void* workspace = allocate(0, bytes);
    if (std::ranges::count(problem_.shapes, Format::csr, &Shape::format) > 0) {
      invoke(routine.preprocess, workspace);
    }
    is_prepared_ = true;
  }
  if (problem_.shapes[2].is_sparse()) {
    clear_product();
  }
  invoke(routine.compute, workspaces_[0]->address);
}

void KeptProduct::spmv(const Inputs& inputs) {
  multiply(inputs, api().spmv, [&](const auto& stage, auto* last) {
    stage(inputs.handle, problem_.transpositions[0], inputs.alpha, descriptors_[0].get(),
          descriptors_[1].get(), inputs.beta, descriptors_[2].get(), data_type(problem_.computed),
          spmv_algorithm(problem_), last);
  });
}

void KeptProduct::multiply_matrices(const Inputs& inputs, const Stages<MatrixCall>& routine,
                                    int algorithm) {
  multiply(inputs, routine, [&](const auto& stage, auto* last) {
    stage(inputs.handle, problem_.transpositions[0], problem_.transpositions[1], inputs.alpha,
          descriptors_[0].get(), descriptors_[1].get(), inputs.beta, descriptors_[2].get(),
          data_type(problem_.computed), algorithm, last);
  });
}

void KeptProduct::spmm(const Inputs& inputs) {
  multiply_matrices(inputs, api().spmm, spmm_algorithm(problem_));
}

void KeptProduct::sddmm(const Inputs& inputs) {
  multiply_matrices(inputs, api().sddmm, algorithm::sddmm);
}

template <class Stage, class... Workspaces>
void KeptProduct::run_stage(const Inputs& inputs, const Stage& stage, Workspaces... workspaces) {
  stage(inputs.handle, 0, 0, descriptors_[0].get(), descriptors_[1].get(), descriptors_[2].get(),
        algorithm::spgemm_deterministic, multiplication_.get(), workspaces...);
}

void KeptProduct::estimate(const Inputs& inputs) {
  if (is_prepared_) {
    return;
  }
  const ReuseInterface& in = reuse_api();
  // The result has no arrays until its entries are counted, and counting writes the offsets.
  Shape& product = problem_.shapes[2];
  offsets_ = queue_.new_block((product.rows + 1) * product.index_bytes);
  product.starts = offsets();
  bind(inputs);
  multiplication_ = create(in.create, in.destroy);
  std::size_t bytes = 0;
  run_stage(inputs, in.estimate, &bytes, nullptr);
  run_stage(inputs, in.estimate, &bytes, allocate(0, bytes));
}

void KeptProduct::count(const Inputs& inputs) {
  if (is_prepared_) {
    return;
  }
  const ReuseInterface& in = reuse_api();
  std::size_t second = 0;
  std::size_t third = 0;
  std::size_t fourth = 0;
  run_stage(inputs, in.count, &second, nullptr, &third, nullptr, &fourth, nullptr);
  run_stage(inputs, in.count, &second, allocate(1, second), &third, allocate(2, third), &fourth,
            allocate(3, fourth));
  workspaces_[0].reset();
  workspaces_[1].reset();
  std::int64_t extent = 0;
  api().get_size(descriptors_[2].get(), &extent, &extent, &entries_);
  if (entries_ == 0) {
    throw Refusal("cuSPARSE: the product has no entries");
  }
}

void KeptProduct::fill(const Inputs& inputs, const void* indices) {
  const ReuseInterface& in = reuse_api();
  if (!is_prepared_) {
    values_[2] = inputs.values[2];
    api().set_csr_arrays(descriptors_[2].get(), offsets(), indices, values_[2]);
    std::size_t bytes = 0;
    run_stage(inputs, in.copy, &bytes, nullptr);
    run_stage(inputs, in.copy, &bytes, allocate(4, bytes));
    workspaces_[2].reset();
    is_prepared_ = true;
  }
  bind(inputs);
  clear_product();
  in.compute(inputs.handle, 0, 0, inputs.alpha, descriptors_[0].get(), descriptors_[1].get(),
             inputs.beta, descriptors_[2].get(), data_type(problem_.computed),
             algorithm::spgemm_deterministic, multiplication_.get());
}

std::int64_t KeptProduct::bytes() const {
  std::int64_t total = offsets_ ? (2 * offsets_->bytes) + (4 * entries_) : 0;
  for (const auto& workspace : workspaces_) {
    total += workspace ? workspace->bytes : 0;
  }
  return total;
}

} // namespace spardial::detail::cusparse
