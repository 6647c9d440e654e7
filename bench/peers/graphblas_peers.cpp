#include "peers/graphblas_peers.hpp"

// Before version 9 the header does not say that it is C.
extern "C" {
#include <GraphBLAS.h>
}

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>
#include <stdexcept>
#include <type_traits>

namespace bench {
namespace {

using Matrix = std::shared_ptr<std::remove_pointer_t<GrB_Matrix>>;
using Descriptor = std::shared_ptr<std::remove_pointer_t<GrB_Descriptor>>;

void require(GrB_Info status) {
  if (status != GrB_SUCCESS) {
    throw std::runtime_error("GraphBLAS failed with status " + std::to_string(status));
  }
}

void start() {
  // Otherwise the JIT's files would go to the user's home folder.
  setenv("GRAPHBLAS_CACHE_PATH", SPARDIAL_GRAPHBLAS_JIT_CACHE, /*overwrite=*/0);
  require(GrB_init(GrB_NONBLOCKING));
#if GxB_IMPLEMENTATION_MAJOR >= 9
  // The defaults name the compiler that built the library, which a package does not bring along.
  const auto set = [](auto field, std::string text) {
    require(GrB_Global_set_String(GrB_GLOBAL, text.data(), static_cast<GrB_Field>(field)));
  };
  set(GxB_JIT_C_COMPILER_NAME, SPARDIAL_GRAPHBLAS_JIT_COMPILER);
  set(GxB_JIT_C_COMPILER_FLAGS,
      "-std=c11 -O3 -march=native -ffp-contract=fast -fassociative-math -fno-signed-zeros "
      "-fno-trapping-math -fwrapv -fopenmp -fPIC -DNDEBUG -w");
  set(GxB_JIT_C_LINKER_FLAGS, "-shared");
  set(GxB_JIT_C_LIBRARIES, "-lm");
  require(GrB_Global_set_INT32(GrB_GLOBAL, GxB_JIT_ON, static_cast<GrB_Field>(GxB_JIT_C_CONTROL)));
#endif
}

void use_threads(int threads) {
  [[maybe_unused]] static const bool started = (start(), true);
  require(GxB_Global_Option_set(GxB_GLOBAL_NTHREADS, threads));
}

Matrix empty_matrix(GrB_Type type, std::int64_t rows, std::int64_t cols) {
  GrB_Matrix matrix = nullptr;
  require(
      GrB_Matrix_new(&matrix, type, static_cast<GrB_Index>(rows), static_cast<GrB_Index>(cols)));
  return {matrix, [](GrB_Matrix owned) { GrB_Matrix_free(&owned); }};
}

/// A copy that GraphBLAS can take over and free.
template <class To, class From> To* allocated_copy(std::span<const From> items) {
  auto* copy = static_cast<To*>(std::malloc((items.size() + 1) * sizeof(To)));
  if (copy == nullptr) {
    throw std::bad_alloc();
  }
  std::ranges::copy(items, copy);
  return copy;
}

/// The matrix's pattern, iso-valued: it stores one value for all entries.
template <class T> Matrix pattern_of(const sd::CsrMatrix<T>& source) {
  constexpr bool stored = true;
  Matrix pattern = empty_matrix(GrB_BOOL, source.rows(), source.cols());
  auto* offsets = allocated_copy<GrB_Index>(source.offsets());
  auto* indices = allocated_copy<GrB_Index>(source.indices());
  void* values = allocated_copy<bool>(std::span(&stored, 1));
  require(GxB_Matrix_pack_CSR(pattern.get(), &offsets, &indices, &values,
                              source.offsets().size() * sizeof(GrB_Index),
                              (source.indices().size() + 1) * sizeof(GrB_Index), sizeof(bool),
                              /*iso=*/true, /*jumbled=*/false, nullptr));
  return pattern;
}

/// A full matrix on the source's own array, which is taken back before GraphBLAS can free it.
Matrix borrowed(const sd::Matrix<float>& source) {
  const Matrix full = empty_matrix(GrB_FP32, source.rows(), source.cols());
  void* values = const_cast<float*>(source.data());
  require(GxB_Matrix_pack_FullR(full.get(), &values, source.values().size_bytes(), /*iso=*/false,
                                nullptr));
  return {full.get(), [full](GrB_Matrix lent) {
            void* returned = nullptr;
            GrB_Index bytes = 0;
            GxB_Matrix_unpack_FullR(lent, &returned, &bytes, nullptr, nullptr);
          }};
}

/// For a product under a structural mask.
Descriptor masked_product_by(GrB_Desc_Value method, bool transposes_right) {
  GrB_Descriptor descriptor = nullptr;
  require(GrB_Descriptor_new(&descriptor));
  Descriptor owner(descriptor, [](GrB_Descriptor owned) { GrB_Descriptor_free(&owned); });
  require(GrB_Descriptor_set(descriptor, GrB_MASK, GrB_STRUCTURE));
  require(GrB_Descriptor_set(descriptor, GxB_AxB_METHOD, method));
  if (transposes_right) {
    require(GrB_Descriptor_set(descriptor, GrB_INP1, GrB_TRAN));
  }
  return owner;
}

#if GxB_IMPLEMENTATION_MAJOR >= 9
/// A library built without it ignores the request to turn it on.
bool has_jit() {
  std::int32_t control = GxB_JIT_OFF;
  require(GrB_Global_get_INT32(GrB_GLOBAL, &control, static_cast<GrB_Field>(GxB_JIT_C_CONTROL)));
  return control == GxB_JIT_ON;
}

template <class Operation> void apply(void* result, const void* left, const void* right) {
  *static_cast<float*>(result) =
      Operation()(*static_cast<const float*>(left), *static_cast<const float*>(right));
}

template <class Operation> GrB_BinaryOp jit_operator(const std::string& name, const char* symbol) {
  const std::string definition =
      "void " + name + "(float *z, const float *x, const float *y) { *z = *x " + symbol + " *y; }";
  GrB_BinaryOp made = nullptr;
  require(GxB_BinaryOp_new(&made, apply<Operation>, GrB_FP32, GrB_FP32, GrB_FP32, name.c_str(),
                           definition.c_str()));
  return made;
}

/// The built-in semiring's kernels are compiled for any x86-64. Operators of our own make the JIT
/// compile the same kernel for this processor, where it runs about three times as fast.
GrB_Semiring jit_plus_times() {
  static GrB_Semiring semiring = [] {
    GrB_Monoid sum = nullptr;
    require(GrB_Monoid_new_FP32(&sum, jit_operator<std::plus<>>("add_floats", "+"), 0));
    GrB_Semiring made = nullptr;
    require(GrB_Semiring_new(&made, sum, jit_operator<std::multiplies<>>("multiply_floats", "*")));
    return made;
  }();
  return semiring;
}

/// The same for PLUS_FIRST or PLUS_SECOND, of a vector of doubles and a pattern.
template <bool first> GrB_Semiring jit_plus_vector() {
  static GrB_Semiring semiring = [] {
    const auto take = [](void* result, const void* left, const void* right) {
      *static_cast<double*>(result) = *static_cast<const double*>(first ? left : right);
    };
    GrB_BinaryOp product = nullptr;
    require(GxB_BinaryOp_new(
        &product, take, GrB_FP64, first ? GrB_FP64 : GrB_BOOL, first ? GrB_BOOL : GrB_FP64,
        first ? "take_first" : "take_second",
        first ? "void take_first(double *z, const double *x, const bool *y) { *z = *x; }"
              : "void take_second(double *z, const bool *x, const double *y) { *z = *y; }"));
    GrB_Semiring made = nullptr;
    require(GrB_Semiring_new(&made, GrB_PLUS_MONOID_FP64, product));
    return made;
  }();
  return semiring;
}
#endif

/// Empties `products`. Its arrays are taken, not copied, which beats GrB_eWiseMult by far.
void scale_into_result(GrB_Matrix products, Sddmm<float>& problem) {
  GrB_Index* offsets = nullptr;
  GrB_Index* indices = nullptr;
  void* values = nullptr;
  GrB_Index offset_bytes = 0;
  GrB_Index index_bytes = 0;
  GrB_Index value_bytes = 0;
  require(GxB_Matrix_unpack_CSR(products, &offsets, &indices, &values, &offset_bytes, &index_bytes,
                                &value_bytes, nullptr, nullptr, nullptr));
  const std::span<const float> sample = problem.S.values();
  const bool has_every_entry = offsets[problem.S.rows()] == sample.size();
  if (has_every_entry) {
    std::transform(sample.begin(), sample.end(), static_cast<const float*>(values),
                   problem.P.values().begin(), std::multiplies());
  }
  std::free(offsets);
  std::free(indices);
  std::free(values);
  if (!has_every_entry) {
    throw std::runtime_error("GraphBLAS's masked product lacks entries of its mask");
  }
}

using Vector = std::shared_ptr<std::remove_pointer_t<GrB_Vector>>;

Vector empty_vector(GrB_Index size) {
  GrB_Vector vector = nullptr;
  require(GrB_Vector_new(&vector, GrB_FP64, size));
  return {vector, [](GrB_Vector owned) { GrB_Vector_free(&owned); }};
}

/// With `value` everywhere, or only where `outside` has no entry.
void fill(const Vector& vector, GrB_Index size, double value, GrB_Vector outside = nullptr) {
  require(GrB_Vector_assign_FP64(vector.get(), outside, nullptr, value, GrB_ALL, size,
                                 outside == nullptr ? nullptr : GrB_DESC_SC));
}

double sum_of(const Vector& vector) {
  double sum = 0;
  require(GrB_Vector_reduce_FP64(&sum, nullptr, GrB_PLUS_MONOID_FP64, vector.get(), nullptr));
  return sum;
}

/// All vectors but that of the nodes without links are full, and products accumulate in place.
JobAnswer rank_pages(const Matrix& links, std::int64_t nodes, bool transposes,
                     GrB_Semiring semiring) {
  const auto n = static_cast<GrB_Index>(nodes);
  const double even = 1 / static_cast<double>(nodes);
  const Matrix incoming = empty_matrix(GrB_BOOL, nodes, nodes);
  if (transposes) {
    require(GrB_transpose(incoming.get(), nullptr, nullptr, links.get(), nullptr));
  }
  Vector ranks = empty_vector(n);
  Vector old = empty_vector(n);
  const Vector degrees = empty_vector(n);
  const Vector weights = empty_vector(n);
  const Vector shares = empty_vector(n);
  const Vector sinks = empty_vector(n);
  fill(ranks, n, even);
  require(GrB_mxv(degrees.get(), nullptr, nullptr, GxB_PLUS_PAIR_FP64, links.get(), ranks.get(),
                  nullptr));
  fill(sinks, n, 0, degrees.get());
  fill(weights, n, 0);
  require(GrB_Vector_apply_BinaryOp1st_FP64(weights.get(), nullptr, GrB_PLUS_FP64, GrB_DIV_FP64,
                                            LinkGraph::damping, degrees.get(), nullptr));

  JobAnswer answer{sd::Vector<double>(nodes)};
  for (double change = 1; change > LinkGraph::tolerance; ++answer.iterations) {
    std::swap(ranks, old);
    require(GrB_Vector_eWiseMult_BinaryOp(sinks.get(), nullptr, nullptr, GrB_SECOND_FP64,
                                          sinks.get(), old.get(), nullptr));
    require(GrB_Vector_eWiseMult_BinaryOp(shares.get(), nullptr, nullptr, GrB_TIMES_FP64, old.get(),
                                          weights.get(), nullptr));
    fill(ranks, n, (1 - LinkGraph::damping + (LinkGraph::damping * sum_of(sinks))) * even);
    require(transposes ? GrB_mxv(ranks.get(), nullptr, GrB_PLUS_FP64, semiring, incoming.get(),
                                 shares.get(), nullptr)
                       : GrB_vxm(ranks.get(), nullptr, GrB_PLUS_FP64, semiring, shares.get(),
                                 links.get(), nullptr));
    require(
        GrB_Vector_assign(old.get(), nullptr, GrB_MINUS_FP64, ranks.get(), GrB_ALL, n, nullptr));
    require(GrB_Vector_apply(old.get(), nullptr, nullptr, GrB_ABS_FP64, old.get(), nullptr));
    change = sum_of(old);
  }
  GrB_Index count = n;
  require(GrB_Vector_extractTuples_FP64(nullptr, answer.values.data(), &count, ranks.get()));
  return answer;
}

} // namespace

std::string graphblas_version() {
  return std::to_string(GxB_IMPLEMENTATION_MAJOR) + "." + std::to_string(GxB_IMPLEMENTATION_MINOR) +
         "." + std::to_string(GxB_IMPLEMENTATION_SUB);
}

std::vector<Contender> graphblas_sddmm(Sddmm<float>& problem, int threads) {
  use_threads(threads);
  const Matrix S = pattern_of(problem.S);
  const Matrix U = borrowed(problem.U);
  const Matrix V = borrowed(problem.V);
  const Descriptor dot = masked_product_by(GxB_AxB_DOT, true);
  const auto with = [&](GrB_Semiring semiring, std::string method) {
    const auto compute = [&problem, S, U, V, semiring, dot] {
      const Matrix products = empty_matrix(GrB_FP32, problem.S.rows(), problem.S.cols());
      require(GrB_mxm(products.get(), S.get(), nullptr, semiring, U.get(), V.get(), dot.get()));
      scale_into_result(products.get(), problem);
    };
    return contender("graphblas", compute, std::move(method));
  };
#if GxB_IMPLEMENTATION_MAJOR >= 9
  if (has_jit()) {
    return {with(jit_plus_times(), "dot, JIT")};
  }
#endif
  return {with(GrB_PLUS_TIMES_SEMIRING_FP32, "dot")};
}

std::vector<Contender> graphblas_triangles(const Csr& L, double& count, int threads) {
  use_threads(threads);
  const std::int64_t nodes = L.rows();
  const Matrix lower = pattern_of(L);
  const Matrix upper = empty_matrix(GrB_BOOL, nodes, nodes);
  require(GrB_transpose(upper.get(), nullptr, nullptr, lower.get(), nullptr));
  require(GrB_Matrix_wait(upper.get(), GrB_MATERIALIZE));

  const auto with = [&](const Matrix& right, const Descriptor& descriptor, std::string method) {
    const auto compute = [&count, nodes, lower, right, descriptor] {
      const Matrix paths = empty_matrix(GrB_INT32, nodes, nodes);
      require(GrB_mxm(paths.get(), lower.get(), nullptr, GxB_PLUS_PAIR_INT32, lower.get(),
                      right.get(), descriptor.get()));
      std::int64_t sum = 0;
      require(GrB_Matrix_reduce_INT64(&sum, nullptr, GrB_PLUS_MONOID_INT64, paths.get(), nullptr));
      count = static_cast<double>(sum);
    };
    return contender("graphblas", compute, std::move(method));
  };
  // L * L' meets each triangle once too, at another of its edges.
  return {with(lower, masked_product_by(GxB_AxB_SAXPY, false), "saxpy L*L"),
          with(upper, masked_product_by(GxB_AxB_DOT, true), "dot L*U'"),
          with(lower, masked_product_by(GxB_AxB_DOT, true), "dot L*L'")};
}

std::vector<Contender> graphblas_pagerank(LinkGraph& graph, int threads) {
  use_threads(threads);
  const Matrix links = pattern_of(graph.A);
  const auto with = [&](bool transposes, GrB_Semiring semiring, const std::string& method) {
    const auto compute = [&graph, links, transposes, semiring, method] {
      graph.answers[{"graphblas", method}] =
          rank_pages(links, graph.A.rows(), transposes, semiring);
    };
    compute(); // Its JIT may compile.
    return contender("graphblas", compute, method);
  };
  std::vector methods{with(true, GxB_PLUS_SECOND_FP64, "transposed, dot"),
                      with(false, GxB_PLUS_FIRST_FP64, "saxpy")};
#if GxB_IMPLEMENTATION_MAJOR >= 9
  if (has_jit()) {
    methods.push_back(with(true, jit_plus_vector<false>(), "transposed, dot, JIT"));
    methods.push_back(with(false, jit_plus_vector<true>(), "saxpy, JIT"));
  }
#endif
  return methods;
}

} // namespace bench
