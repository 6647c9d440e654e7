// Building a system from finite elements, again and again on one pattern.
#pragma once

#include <spardial/products.hpp>
#include <spardial/slice.hpp>

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace spardial {
namespace detail {

class Assembly;

/// How the values of triplets become those of a matrix in one format.
struct AssemblyOrder {
  /// A CSR matrix of bool, with a row for each stored value that lists its triplets.
  RankedDescriptor<2> sources;
  /// Whether the integers of `sources` have 64 bits, and not 32.
  bool is_wide = false;
};

SPARDIAL_API std::shared_ptr<const Assembly> make_assembly(std::int64_t rows, std::int64_t cols,
                                                           Array row_indices, Array col_indices);

/// Throws ShapeError unless there are as many values as triplets.
SPARDIAL_API void check_value_count(const Assembly& assembly, std::int64_t count);
SPARDIAL_API const AssemblyOrder& assembly_order(const Assembly& assembly, const TensorType& type);
SPARDIAL_API bool has_assembled_pattern(const Assembly& assembly, const TensorType& type,
                                        const Descriptor& matrix);

/// Replaces an owned matrix by one with the triplets' pattern, whose values are not yet set.
SPARDIAL_API void make_assembled_pattern(const Assembly& assembly, const TensorType& type,
                                         Descriptor& matrix);

/// Throws ShapeError unless a system, its fixed nodes and the number of their values agree. A mask
/// of nodes has `mask_length` items, and a list -1.
SPARDIAL_API void check_dirichlet(const Descriptor& matrix, std::int64_t right_side,
                                  std::span<const std::int64_t> nodes, std::int64_t mask_length,
                                  std::int64_t values);

SPARDIAL_API void order_by_cuthill_mckee(const TensorType& type, const Descriptor& matrix,
                                         Descriptor& order);

/// A vector as it is, or a view of a range.
template <class Values> decltype(auto) as_vector(const Values& values) {
  if constexpr (Operand<Values>) {
    static_assert(may_have_rank<Values>(1), "spardial: the values must be a vector or a range");
    return values;
  } else {
    return vector_view(std::data(values), size_of_contiguous(values));
  }
}

} // namespace detail

/// Sums triplets into a sparse matrix, for new values at the same positions. It does not refer to
/// the indices that it was made from. Copies share its memory, and threads may use one at once.
class Assembler {
public:
  /// Triplet k belongs at `(row_indices[k], col_indices[k])`, in any order, repeats allowed. They
  /// are sorted here. An index out of range throws StructureError.
  template <detail::Contiguous Rows = std::initializer_list<std::int64_t>,
            detail::Contiguous Cols = std::initializer_list<std::int64_t>>
  Assembler(detail::Whole rows, detail::Whole cols, const Rows& row_indices,
            const Cols& col_indices)
      : assembly_(detail::make_assembly(rows, cols, detail::as_array(row_indices),
                                        detail::as_array(col_indices))) {
    static_assert(IndexInteger<detail::ItemOf<const Rows>> &&
                      IndexInteger<detail::ItemOf<const Cols>>,
                  "spardial: indices and offsets are integers of 32 or 64 bits");
  }

  // A move is a copy, which leaves no assembler without its pattern.
  Assembler(const Assembler&) = default;
  Assembler& operator=(const Assembler&) = default;
  ~Assembler() = default;

  /// Makes K the sum of the triplets with these values, which are a contiguous range, a vector or
  /// an expression. A K that has the pattern already keeps its arrays. Throws ShapeError unless
  /// there is a value for each triplet.
  template <class T, class F, class Values = std::initializer_list<T>>
  void assemble(Tensor<T, F>& K, const Values& values) const {
    static_assert(F::is_sparse && F::rank == 2, "spardial: an Assembler fills a sparse matrix");
    if (!fills_in_place(K, values)) {
      Tensor<T, F> fresh;
      detail::make_assembled_pattern(*assembly_, detail::tensor_type<T, F>, fresh.head());
      sum_into(fresh, detail::as_vector(values));
      swap(K, fresh);
    }
  }

  /// A view keeps its pattern, as in any assignment.
  template <class T, class F, class Values = std::initializer_list<T>>
  void assemble(TensorView<T, F> K, const Values& values) const {
    if (!fills_in_place(K, values)) {
      Tensor<T, F> assembled;
      assemble(assembled, values);
      K.assign(assembled);
    }
  }

private:
  template <class M, class Values> bool fills_in_place(M& K, const Values& values) const {
    constexpr auto type = detail::tensor_type<detail::ValueOf<M>, detail::FormatOf<M>>;
    detail::check_value_count(*assembly_, detail::as_vector(values).rows());
    if (!detail::has_assembled_pattern(*assembly_, type, K.descriptor().head)) {
      return false;
    }
    sum_into(K, detail::as_vector(values));
    return true;
  }

  template <class M, class E> void sum_into(M& K, const E& values) const {
    const auto sum_by = [&](const auto& sources) {
      auto sums = vector_view(K.values().data(), K.nnz());
      if constexpr (std::integral<detail::ValueOf<E>>) {
        // An einsum has 64 bits, so a sum that K cannot hold is noticed.
        sums = einsum("ij,j->i", sources, values);
      } else {
        constexpr Semiring plus_second{[](auto a, auto b) { return a + b; },
                                       [](auto /*a*/, auto b) { return b; }, 0};
        sums = multiply(sources, values, plus_second);
      }
    };
    const auto& [sources, is_wide] = detail::assembly_order(
        *assembly_, detail::tensor_type<detail::ValueOf<M>, detail::FormatOf<M>>);
    is_wide ? sum_by(CsrView<const bool, std::int64_t>(sources))
            : sum_by(CsrView<const bool>(sources));
  }

  std::shared_ptr<const detail::Assembly> assembly_;
};

namespace detail {

template <class M, class B, class Nodes, class Values>
void fix_nodes(M& K, B&& b, const Nodes& nodes, const Values& values) {
  using T = ValueOf<B>;
  const IndexList list = index_list(nodes);
  const std::span<const std::int64_t> fixed = list.indices();
  Vector<T> given(fixed.size());
  if constexpr (Number<Values>) {
    given.fill(values);
  } else if constexpr (Operand<Values>) {
    given = values;
  } else {
    given = Vector<T>(values);
  }
  check_dirichlet(K.descriptor().head, b.size(), fixed,
                  MaskRange<Nodes> ? static_cast<std::int64_t>(std::ranges::distance(nodes)) : -1,
                  given.size());
  Vector<T> known(b.size());
  Vector<bool> is_fixed(b.size());
  for (std::int64_t k = 0; const std::int64_t node : fixed) {
    known[node] = given[k++];
    is_fixed[node] = true;
  }
  // A free node's 0 must not meet an infinite entry.
  constexpr Semiring without_zeros{
      [](auto sum, auto term) { return sum + term; },
      [](auto entry, auto value) { return select(value == 0, value, entry * value); }, 0};
  const Vector<T> moved = map([](auto is, auto own, auto rest) { return select(is, own, rest); },
                              is_fixed, known, b - multiply(K, known, without_zeros));

  const auto constrained = [&](const auto& matrix) {
    using Row = Symbol<Node{Operation::coordinate, 0, {}, 0}, std::int64_t>;
    using Col = Symbol<Node{Operation::coordinate, 0, {}, 1}, std::int64_t>;
    auto formula = trace<ValueOf<decltype(matrix)>, bool, bool>(
        [](auto value, auto row, auto col) { return select(row || col, Row{} == Col{}, value); });
    return make_expression<Operation::einsum, ValueOf<decltype(formula)>, AnyFormat>(
        copy_of_text("ij,i,j->ij"), matrix, is_fixed, is_fixed, std::move(formula));
  };
  const auto has_diagonal = [&](std::int64_t node) { return find_entry(K, {node, node}) >= 0; };
  if (std::ranges::all_of(fixed, has_diagonal)) {
    TensorView<ValueOf<M>, FormatOf<M>>(K.descriptor()) = constrained(K);
  } else {
    K = constrained(K + CooMatrix<ValueOf<M>, typename M::index_type>::from_coo(
                            K.rows(), K.cols(), fixed, fixed, Vector<bool>(fixed.size())));
  }
  std::ranges::copy(moved, b.begin());
}

} // namespace detail

/// Changes the system K x = b so that x is `values[k]` at `nodes[k]`. Their rows and columns become
/// those of the identity, and what the columns held moves into b, so a symmetric K stays so. The
/// zeros stay stored. `nodes` is any selector of slice() but `all`, and `values` a range, a vector
/// or one number. An owning K gains any diagonal entry that it lacks; a view throws StructureError.
/// After an exception, K and b are as they were.
template <SparseOperand M, DenseOperand B, class Nodes = detail::IndexBraces,
          class Values = std::initializer_list<detail::ValueOf<B>>>
void apply_dirichlet(M&& K, B&& b, const Nodes& nodes, const Values& values) {
  if constexpr (detail::rank_of<M> != 2 || detail::rank_of<B> != 1 || !requires {
                  K.values()[0] = K.values()[0], detail::in_place(b)[0] = detail::ValueOf<B>{};
                }) {
    static_assert(detail::is_never<M>,
                  "spardial: apply_dirichlet changes a sparse matrix and a dense vector in place");
  } else if constexpr (detail::IntegerRange<Nodes>) {
    detail::fix_nodes(K, detail::in_place(b), nodes, values);
  } else if constexpr (detail::IntegerVector<Nodes>) {
    detail::fix_nodes(K, detail::in_place(b), Vector<detail::ValueOf<Nodes>>(nodes), values);
  } else {
    static_assert(detail::is_never<Nodes>, "spardial: the nodes are range(first, end), or a range "
                                           "or vector of integers or of bool");
  }
}

/// Braces around bools are a mask, and not the nodes 0 and 1.
template <SparseOperand M, DenseOperand B, std::same_as<bool> Bool,
          class Values = std::initializer_list<detail::ValueOf<B>>>
void apply_dirichlet(M&& K, B&& b, std::initializer_list<Bool> is_fixed, const Values& values) {
  apply_dirichlet(std::forward<M>(K), std::forward<B>(b), std::span(is_fixed), values);
}

/// An order p of the rows and columns of a square matrix, in which `slice(A, p, p)` has a narrow
/// band. It is of the pattern of A plus its transpose. Throws ShapeError unless A is square.
template <Operand E> [[nodiscard]] auto reverse_cuthill_mckee(const E& A) {
  static_assert(SparseOperand<E> && detail::rank_of<E> == 2,
                "spardial: reverse_cuthill_mckee takes a sparse matrix");
  if constexpr (detail::Stored<E>) {
    Vector<typename E::index_type> order;
    detail::order_by_cuthill_mckee(detail::tensor_type<detail::ValueOf<E>, detail::FormatOf<E>>,
                                   A.descriptor().head, order.head());
    return order;
  } else {
    return reverse_cuthill_mckee(eval(A));
  }
}

} // namespace spardial
