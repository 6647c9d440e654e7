// Adding a small dense matrix into the entries that a sparse one has.
#pragma once

#include <spardial/detail/numbers.hpp>
#include <spardial/detail/tensor_base.hpp>
#include <spardial/expression.hpp>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>
#include <vector>

namespace spardial::detail {

/// Each throws: ShapeError for an element of another shape or a position outside the matrix, and
/// StructureError for a position that its pattern lacks.
[[noreturn]] SPARDIAL_API void refuse_element_shape(std::int64_t rows, std::int64_t cols,
                                                    std::int64_t element_rows,
                                                    std::int64_t element_cols);
[[noreturn]] SPARDIAL_API void refuse_element_entry(const Descriptor& matrix,
                                                    std::array<std::int64_t, 2> in_element,
                                                    std::array<std::int64_t, 2> in_matrix);

/// Where the value at a position inside a sparse matrix is stored, or -1.
SPARDIAL_API std::int64_t find_entry(const TensorType& type, const Descriptor& matrix,
                                     std::array<std::int64_t, 2> position);

template <class T, class F>
std::int64_t find_entry(const TensorBase<T, F>& matrix, std::array<std::int64_t, 2> position) {
  const auto& [head, axes] = matrix.descriptor();
  if (position[0] < 0 || position[0] >= axes[0].extent || position[1] < 0 ||
      position[1] >= axes[1].extent) {
    return -1;
  }
  if constexpr (F::structure.is_segmented()) {
    if (!head.layout.windowed && !head.layout.unordered) {
      using Index = typename F::index_type;
      const auto* offsets = static_cast<const typename F::offset_type*>(axes[1].offsets) +
                            position[F::levels[0].dimension];
      const auto* indices = static_cast<const Index*>(axes[1].indices);
      const auto wanted = static_cast<Index>(position[F::levels[1].dimension]);
      auto found = static_cast<std::int64_t>(offsets[0]);
      auto length = static_cast<std::int64_t>(offsets[1] - offsets[0]);
      // A bisection without branches, which would be mispredicted at every other step.
      for (; length > 1; length -= length / 2) {
        found += indices[found + (length / 2)] <= wanted ? length / 2 : 0;
      }
      return length > 0 && indices[found] == wanted ? found : -1;
    }
  }
  return find_entry(tensor_type<T, F>, head, position);
}

/// Checks an element's shape, and returns a function of its row and column.
template <class Block>
auto element_reader(const Block& block, std::int64_t rows, std::int64_t cols) {
  const auto require = [&](std::int64_t own_rows, std::int64_t own_cols) {
    if (own_rows != rows || own_cols != cols) {
      refuse_element_shape(rows, cols, own_rows, own_cols);
    }
  };
  if constexpr (requires { block(block.rows(), block.cols()); }) {
    require(block.rows(), block.cols());
    return [&block](std::int64_t i, std::int64_t j) { return block(i, j); };
  } else if constexpr (requires { std::size(*std::begin(block)); }) {
    for (const auto& row : block) {
      require(std::ssize(block), std::ssize(row));
    }
    require(std::ssize(block), cols);
    return [&block](std::int64_t i, std::int64_t j) { return std::begin(std::begin(block)[i])[j]; };
  } else {
    if (std::ssize(block) != rows * cols) {
      refuse_element_shape(rows, cols, std::ssize(block), -1);
    }
    return [&block, cols](std::int64_t i, std::int64_t j) {
      return std::begin(block)[(i * cols) + j];
    };
  }
}

template <class R>
concept IndexItems = requires(const R& items) {
  std::ssize(items);
  requires WholeNumber<std::remove_cvref_t<decltype(std::begin(items)[0])>>;
};

/// Adds `add` to a sparse matrix or view.
template <class Derived, class T, class F> class ElementAddition {
public:
  /// Adds element(a, b) to the entry (rows[a], cols[b]), which the pattern must have. The element
  /// is a dense matrix, ours or Eigen's, a range of rows, or a range of all its values by rows.
  /// After a ShapeError or a StructureError, nothing has changed.
  template <class Rows = std::initializer_list<Whole>, class Cols = std::initializer_list<Whole>,
            class Block = std::initializer_list<std::initializer_list<T>>>
    requires(F::is_sparse && F::rank == 2 && !WholeNumber<Rows>)
  void add(const Rows& rows, const Cols& cols, const Block& element) {
    if constexpr (is_expression<Rows>) {
      add(eval(rows), cols, element);
    } else if constexpr (is_expression<Cols>) {
      add(rows, eval(cols), element);
    } else if constexpr (!IndexItems<Rows> || !IndexItems<Cols>) {
      static_assert(is_never<Rows>, "spardial: the rows and columns of an element are lists of "
                                    "indices or range(first, end), and no masks");
    } else if constexpr (is_expression<Block>) {
      add(rows, cols, eval(element));
    } else if constexpr (requires { element.derived().eval(); } && !requires { element.data(); }) {
      add(rows, cols, element.eval());
    } else {
      // Most elements are small enough for the stack.
      constexpr std::int64_t small = std::int64_t{24} * 24;
      if (const std::int64_t size = std::ssize(rows) * std::ssize(cols); size <= small) {
        std::array<Addend, small> addends;
        add_at(rows, cols, element, addends.data());
      } else {
        add_at(rows, cols, element, std::vector<Addend>(static_cast<std::size_t>(size)).data());
      }
    }
  }

  /// Adds a number to one entry, which the pattern must have.
  template <ElementFor<T> Value = T>
    requires(F::is_sparse && F::rank == 2)
  void add(Whole row, Whole col, const Value& value) {
    add(std::array<std::int64_t, 1>{row}, std::array<std::int64_t, 1>{col}, std::array{value});
  }

private:
  friend Derived;
  ElementAddition() = default;

  // The value is held as bytes, since an array of complex numbers would first be cleared.
  struct Addend {
    std::int64_t place;
    std::array<std::byte, sizeof(T)> value;
  };

  template <class Rows, class Cols, class Block>
  void add_at(const Rows& rows, const Cols& cols, const Block& element, Addend* addends) {
    auto& matrix = static_cast<Derived&>(*this);
    static_assert(
        requires { matrix.values()[0] = T{}; }, "spardial: const data cannot be added to");
    const std::int64_t height = std::ssize(rows);
    const std::int64_t width = std::ssize(cols);
    const auto value_at = element_reader(element, height, width);
    for (std::int64_t a = 0; a < height; ++a) {
      for (std::int64_t b = 0; b < width; ++b) {
        const std::array position{static_cast<std::int64_t>(std::begin(rows)[a]),
                                  static_cast<std::int64_t>(std::begin(cols)[b])};
        const std::int64_t place = find_entry(matrix, position);
        if (place < 0) {
          refuse_element_entry(matrix.descriptor().head, {a, b}, position);
        }
        addends[(a * width) + b] = {
            place, std::bit_cast<decltype(Addend::value)>(to_element<T>("add", value_at(a, b)))};
      }
    }
    // All of the element has been read by now, so it may be a view of these values.
    T* const values = matrix.values().data();
    for (const auto& [place, value] : std::span(addends, addends + (height * width))) {
      values[place] = convert_number<T>(values[place] + std::bit_cast<T>(value));
    }
  }
};

} // namespace spardial::detail
