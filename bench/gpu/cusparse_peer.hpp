// cuSPARSE as its best user calls it: descriptors, workspaces and preprocessing made once.
#pragma once

#include "backend/cuda/nvidia.hpp"

#include <functional>

namespace bench {

using nvidia::Array;

template <class T> struct DeviceCsr {
  std::int64_t rows;
  std::int64_t cols;
  Array<int> offsets;
  Array<int> indices;
  Array<T> values;
};

/// One of cuSPARSE's ways to a result. It borrows the arrays that it was made from.
struct Method {
  std::string name;
  /// Whether cuSPARSE promises the same bits in every run, as SparDial does.
  bool is_deterministic;
  std::function<void()> run;
};

using Methods = std::vector<Method>;

/// Dense matrices are row-major, with `width` columns.
class CusparsePeer {
public:
  explicit CusparsePeer(CUstream stream);

  template <class T> Methods spmv(const DeviceCsr<T>& A, const Array<T>& x, Array<T>& y) const;
  Methods spmm(const DeviceCsr<float>& A, const Array<float>& B, int width, Array<float>& C) const;
  /// U * transpose(V) on the pattern of S, and times its values if `is_scaled`.
  Methods sddmm(const DeviceCsr<float>& S, const Array<float>& U, const Array<float>& V, int width,
                bool is_scaled, Array<float>& values) const;
  Methods attention(const DeviceCsr<float>& S, const Array<float>& Q, const Array<float>& K,
                    const Array<float>& V, int width, Array<float>& O) const;
  /// A * A, which must have as many entries as `values`.
  Methods square(const DeviceCsr<double>& A, Array<double>& values) const;

private:
  Methods spmm_with(const DeviceCsr<float>& pattern, float* values, const Array<float>& B,
                    int width, Array<float>& C) const;

  template <class... Arguments>
  std::function<void()> kernel(const std::string& name, std::size_t threads,
                               Arguments... arguments) const;

  CUstream stream_;
  nvidia::Owned<cusparseHandle_t> handle_;
  nvidia::Owned<CUmodule> module_;
};

} // namespace bench
