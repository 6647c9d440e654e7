// SparDial's tensors from a problem's arrays, and their digests.
#pragma once

#include "grid/digest.hpp"
#include "grid/problem.hpp"

#include <spardial/spardial.hpp>

#include <algorithm>

namespace sd = spardial;

namespace bench::grid {

inline sd::CsrView<const double> view_of(const PlainMatrix& matrix) {
  return sd::csr_view(matrix.rows, matrix.cols, matrix.offsets, matrix.indices, matrix.values);
}

/// The matrix as a `Stored`, which owns its arrays.
template <class Stored> Stored stored_from(const PlainMatrix& matrix) {
  using T = typename Stored::value_type;
  sd::Vector<T> values(matrix.values.size());
  std::ranges::transform(matrix.values, values.begin(), element_from<T>);
  return Stored(
      sd::csr_view(matrix.rows, matrix.cols, matrix.offsets, matrix.indices, values.values()));
}

template <class T> sd::Vector<T> dense_vector(std::int64_t size) {
  sd::Vector<T> vector(size);
  for (std::int64_t i = 0; i < size; ++i) {
    vector[i] = element_from<T>(dense_value(i));
  }
  return vector;
}

/// Reads the arrays themselves, so that no conversion of the library's takes part in the check.
template <class Tensor> [[gnu::noinline]] void digest_of(const Tensor& tensor, Digest& digest) {
  using F = typename Tensor::format_type;
  const auto values = tensor.values();
  const auto add = [&](std::int64_t row, std::int64_t col, std::int64_t position) {
    digest.add(row, col, static_cast<std::complex<double>>(values[position]));
  };
  digest.start(tensor.rows(), tensor.cols());
  if constexpr (!F::is_sparse) {
    for (std::int64_t row = 0; row < tensor.rows(); ++row) {
      for (std::int64_t col = 0; col < tensor.cols(); ++col) {
        add(row, col, (row * tensor.stride(0)) + (col * tensor.stride(F::rank - 1)));
      }
    }
  } else if constexpr (F::structure.is_list()) {
    const auto rows = tensor.indices(0);
    const auto cols = tensor.indices(F::rank - 1);
    for (std::int64_t entry = 0; entry < tensor.nnz(); ++entry) {
      add(rows[entry], F::rank == 1 ? 0 : cols[entry], entry);
    }
  } else {
    constexpr int block = F::levels[0].block;
    const auto listed = tensor.indices(0);
    const auto offsets = tensor.offsets(1);
    const auto indices = tensor.indices(1);
    for (std::int64_t segment = 0; segment + 1 < std::ssize(offsets); ++segment) {
      const std::int64_t outer = listed.empty() ? segment : listed[segment];
      for (std::int64_t entry = offsets[segment]; entry < offsets[segment + 1]; ++entry) {
        const std::int64_t row = F::levels[0].dimension == 0 ? outer : indices[entry];
        const std::int64_t col = F::levels[0].dimension == 0 ? indices[entry] : outer;
        for (int within = 0; within < block * block; ++within) {
          add((row * block) + (within / block), (col * block) + (within % block),
              (entry * block * block) + within);
        }
      }
    }
  }
}

/// Gives a result to the digest, if there is one.
template <class Tensor> void note(const Tensor& result, Digest* digest) {
  if (digest != nullptr) {
    digest_of(result, *digest);
  }
}

} // namespace bench::grid
