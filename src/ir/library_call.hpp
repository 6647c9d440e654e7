// Which programs cuSPARSE computes, and as which call.
#pragma once

#include "ir/program.hpp"

#include <array>
#include <optional>
#include <vector>

namespace spardial::detail {

enum class LibraryFunction : std::uint8_t { spmv, spmm, sddmm, spgemm };

/// The numbers are cuSPARSE's, and the gpu dialect's.
enum class Transposition : std::uint8_t { none, plain, conjugate };

struct LibraryOperand {
  /// The tensor whose values these are.
  int tensor = 0;
  /// The loops of its rows and columns, before any transposition. A sparse one's rows are its
  /// outer level, so CSC is the transpose of CSR.
  Loops loops{};
  Transposition transposition = Transposition::none;
  /// The tensor whose offsets and indices these are, or -1 if it is dense.
  int pattern = -1;
};

/// A program of dense tensors that makes the result out of what the library wrote.
struct Epilogue {
  Program program;
  /// For each of its operands, a tensor of the whole program, or 0 for what the library wrote. The
  /// values of a sparse tensor count as a vector.
  std::vector<int> sources;
};

/// product = alpha * left * right + beta * product.
struct LibraryCall {
  static constexpr std::size_t max_tensors = 16;

  LibraryFunction function = LibraryFunction::spmv;
  /// Left, right and product.
  std::array<LibraryOperand, 3> operands;
  ElementType computed = ElementType::f64;
  /// Of the program's numbers.
  Formula alpha;
  Formula beta;
  /// What the library writes, as tensor 0. It is the result itself unless there is an epilogue.
  Access product;
  /// For SpGEMM it only converts the offsets.
  std::optional<Epilogue> epilogue;
};

std::optional<LibraryCall> find_library_call(const Program& program);

} // namespace spardial::detail
