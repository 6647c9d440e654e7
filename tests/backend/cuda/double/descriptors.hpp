// cuSPARSE's handle and descriptors, and the device's arrays as seen through them.
#pragma once

#include <cusparse.h>

#include <complex>

#include "halves.hpp"
#include "machine.hpp"

namespace cuda_double {

cusparseStatus_t sparse_call(const char* function, Effect effect, Body body);
/// Refuses with CUSPARSE_STATUS_NOT_SUPPORTED.
void require_support(bool holds, const char* rule);

struct Handle {
  static constexpr const char* kind = "cuSPARSE handle";
  Context* context;
  cudaStream_t stream = nullptr;
};

/// Checks the handle's context, and puts the call on its stream.
Handle& enter(cusparseHandle_t handle);

enum class Product { spmv, spmm, sddmm };

/// What a call of `preprocess` fixes.
struct Preprocessed {
  Address buffer;
  std::vector<int> settings;
  std::size_t pattern;
  std::size_t stamp;
};

struct Entry {
  std::int64_t row;
  std::int64_t column;
};

struct SparseMatrix {
  static constexpr const char* kind = "sparse matrix descriptor";
  cusparseFormat_t format;
  /// These three count blocks.
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t count;
  /// For COO, the rows.
  const void* offsets;
  const void* indices;
  const void* values;
  cusparseIndexType_t index_type;
  cusparseIndexBase_t base;
  cudaDataType type;
  std::int64_t block = 1;
  cusparseOrder_t block_order = CUSPARSE_ORDER_ROW;
  std::map<Product, Preprocessed> preprocessed{};

  /// In the order of the values. Faults if the arrays are short or malformed.
  [[nodiscard]] std::vector<Entry> entries() const;
};

std::size_t hash_of(const std::vector<Entry>& entries);

struct DenseMatrix {
  static constexpr const char* kind = "dense matrix descriptor";
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t row_stride;
  std::int64_t column_stride;
  const void* values;
  cudaDataType type;

  [[nodiscard]] DenseMatrix after(cusparseOperation_t operation) const {
    return operation == CUSPARSE_OPERATION_NON_TRANSPOSE
               ? *this
               : DenseMatrix{columns, rows, column_stride, row_stride, values, type};
  }
  [[nodiscard]] std::int64_t at(std::int64_t row, std::int64_t column) const {
    return row * row_stride + column * column_stride;
  }
  [[nodiscard]] std::int64_t span() const {
    return rows == 0 || columns == 0 ? 0 : at(rows - 1, columns - 1) + 1;
  }
};

struct DenseVector : DenseMatrix {
  static constexpr const char* kind = "dense vector descriptor";
};

std::size_t size_of(cudaDataType type);
std::size_t size_of(cusparseIndexType_t type);

inline bool is_complex(cudaDataType type) { return type == CUDA_C_32F || type == CUDA_C_64F; }

/// Every type is computed in this, and rounded as it is stored.
using Number = std::complex<double>;

/// Keeps a real infinity from meeting an imaginary zero.
inline Number times(Number a, Number b) {
  return a.imag() == 0 && b.imag() == 0 ? a.real() * b.real() : a * b;
}

class Numbers {
public:
  Numbers(const void* values, std::int64_t count, cudaDataType type, Access access,
          const char* what)
      : Numbers(device_bytes(address_of(values), count * size_of(type), access, what), type) {}
  Numbers(std::byte* bytes, cudaDataType type) : bytes_(bytes), type_(type) {}

  Number operator[](std::int64_t i) const {
    switch (type_) {
    case CUDA_R_64F:
      return as<double>()[i];
    case CUDA_R_32F:
      return as<float>()[i];
    case CUDA_C_64F:
      return as<Number>()[i];
    case CUDA_C_32F:
      return as<std::complex<float>>()[i];
    case CUDA_R_16F:
      return float16.decode(as<std::uint16_t>()[i]);
    case CUDA_R_16BF:
      return bfloat16.decode(as<std::uint16_t>()[i]);
    case CUDA_R_8I:
      return as<std::int8_t>()[i];
    default:
      return as<std::int32_t>()[i];
    }
  }

  void set(std::int64_t i, Number value) const;

private:
  template <typename Element> [[nodiscard]] Element* as() const {
    return reinterpret_cast<Element*>(bytes_);
  }

  std::byte* bytes_;
  cudaDataType type_;
};

/// Alpha or beta, from where the handle's pointer mode says.
Number scalar_of(const void* pointer, cudaDataType type);

/// Overwrites a workspace, as the real library may. Returns a hash of what it wrote.
std::size_t scribble(const void* buffer, std::size_t bytes);
std::size_t stamp_of(const void* buffer, std::size_t bytes);

} // namespace cuda_double
