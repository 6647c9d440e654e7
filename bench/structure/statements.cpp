// Slices, stacks, statistics and assembly as a C++ user writes them, behind a C interface. Each
// statement but an assembly makes a new result, as its peer does.
#include <spardial/spardial.hpp>

#include <Eigen/SparseCore>

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

namespace sd = spardial;

namespace {

using Indices = std::vector<std::int32_t>;

struct Problem {
  std::int64_t rows;
  std::int64_t cols;
  Indices is;
  Indices js;
  std::vector<double> values;
  /// The lists that a slice takes. For a range, its two ends.
  Indices kept_rows;
  Indices kept_cols;
};

using Result = std::variant<sd::CsrMatrix<double>, sd::CscMatrix<double>, sd::CooMatrix<double>,
                            sd::Vector<double>>;

/// It leaves its result only where that is asked for.
using Statement = std::function<void(Result* kept)>;

template <class Make> Statement making(const Make& make) {
  return [make](Result* kept) {
    auto result = make();
    if (kept != nullptr) {
      *kept = std::move(result);
    }
  };
}

std::vector<char> flags_of(const Indices& kept, std::int64_t extent) {
  std::vector<char> flags(extent);
  for (const std::int32_t index : kept) {
    flags[index] = 1;
  }
  return flags;
}

template <class M> Statement slice_of(std::string_view name, const M& A, const Problem& problem) {
  const Indices& rows = problem.kept_rows;
  const Indices& cols = problem.kept_cols;
  if (name == "ranges") {
    return making(
        [=] { return M(sd::slice(A, sd::range(rows[0], rows[1]), sd::range(cols[0], cols[1]))); });
  }
  if (name == "row_range") {
    return making([=] { return M(sd::slice(A, sd::range(rows[0], rows[1]), sd::all)); });
  }
  if (name == "col_range") {
    return making([=] { return M(sd::slice(A, sd::all, sd::range(cols[0], cols[1]))); });
  }
  if (name == "row_list") {
    return making([=] { return M(sd::slice(A, rows, sd::all)); });
  }
  if (name == "col_list") {
    return making([=] { return M(sd::slice(A, sd::all, cols)); });
  }
  if (name == "lists") {
    return making([=] { return M(sd::slice(A, rows, cols)); });
  }
  const sd::Vector<bool> row_mask(flags_of(rows, A.rows()));
  const sd::Vector<bool> col_mask(flags_of(cols, A.cols()));
  return making([=] { return M(sd::slice(A, row_mask, col_mask)); });
}

template <class M> Statement statement_on(std::string_view name, const Problem& problem) {
  const M A = M::from_coo(problem.rows, problem.cols, problem.is, problem.js, problem.values);
  const M T{{2, -1, 0}, {-1, 2, -1}, {0, -1, 2}};
  const M B = 2.0 * A;
  if (name == "hstack") {
    return making([=] { return M(sd::hstack(A, B)); });
  }
  if (name == "vstack") {
    return making([=] { return M(sd::vstack(A, B)); });
  }
  if (name == "block_diagonal") {
    return making([=] { return M(sd::block_diagonal(A, B)); });
  }
  if (name == "blocks") {
    return making([=] {
      return M(sd::vstack(sd::hstack(A, B), sd::hstack(B, sd::zeros(A.rows(), A.cols()))));
    });
  }
  if (name == "kron_left") {
    return making([=] { return M(sd::kron(A, T)); });
  }
  if (name == "kron_right") {
    return making([=] { return M(sd::kron(T, A)); });
  }
  if (name == "col_variance") {
    return making([=] { return sd::Vector<double>(sd::col_variance(A)); });
  }
  if (name == "row_variance") {
    return making([=] { return sd::Vector<double>(sd::row_variance(A)); });
  }
  if (name == "top_10") {
    const M C = sd::transpose(A);
    return making([=] { return M(sd::row_top_k(A * C, 10)); });
  }
  return slice_of(name, A, problem);
}

Statement assembly_of(const Problem& problem) {
  return [assembler = sd::Assembler(problem.rows, problem.cols, problem.is, problem.js),
          values = problem.values, K = sd::CsrMatrix<double>()](Result* kept) mutable {
    assembler.assemble(K, values);
    if (kept != nullptr) {
      *kept = K;
    }
  };
}

Statement eigen_assembly_of(const Problem& problem) {
  const auto pattern = sd::CsrMatrix<double>::from_coo(problem.rows, problem.cols, problem.is,
                                                       problem.js, problem.values);
  using Matrix = Eigen::SparseMatrix<double, Eigen::RowMajor>;
  Matrix K = Eigen::Map<const Matrix>(pattern.rows(), pattern.cols(), pattern.nnz(),
                                      pattern.offsets().data(), pattern.indices().data(),
                                      pattern.values().data());
  return [problem, K](Result* kept) mutable {
    K.coeffs().setZero();
    for (std::size_t k = 0; k < problem.values.size(); ++k) {
      K.coeffRef(problem.is[k], problem.js[k]) += problem.values[k];
    }
    if (kept != nullptr) {
      *kept = sd::CsrMatrix<double>(
          sd::csr_view(K.rows(), K.cols(), K.outerIndexPtr(), K.innerIndexPtr(), K.valuePtr()));
    }
  };
}

Statement statement_named(std::string_view name, std::string_view format, const Problem& problem) {
  if (name == "assemble" || name == "assemble_in_eigen") {
    return name == "assemble" ? assembly_of(problem) : eigen_assembly_of(problem);
  }
  if (format == "coo") {
    return statement_on<sd::CooMatrix<double>>(name, problem);
  }
  return format == "csr" ? statement_on<sd::CsrMatrix<double>>(name, problem)
                         : statement_on<sd::CscMatrix<double>>(name, problem);
}

} // namespace

extern "C" {

/// `sizes` are the rows, the columns, the triplets, and the lengths of the two lists. `indices` are
/// those of the triplets' rows and columns, and then the lists.
void* prepare(const char* name, const char* format, const std::int64_t* sizes,
              const std::int32_t* indices, const double* values) {
  const auto take = [&](std::int64_t count) {
    indices += count;
    return Indices(indices - count, indices);
  };
  const Problem problem{
      sizes[0],       sizes[1],      take(sizes[2]), take(sizes[2]), {values, values + sizes[2]},
      take(sizes[3]), take(sizes[4])};
  return new Statement(statement_named(name, format, problem));
}

void run(void* statement) { (*static_cast<Statement*>(statement))(nullptr); }

void discard(void* statement) { delete static_cast<Statement*>(statement); }

/// Runs a statement, and hands its result to `receive` as triplets. A vector is a column.
void fetch(void* statement,
           void (*receive)(std::int64_t rows, std::int64_t cols, std::int64_t count, const int* is,
                           const int* js, const double* values)) {
  Result result;
  (*static_cast<Statement*>(statement))(&result);
  const sd::CooMatrix<double> list = std::visit(
      [](const auto& tensor) { return sd::CooMatrix<double>(sd::hstack(tensor)); }, result);
  receive(list.rows(), list.cols(), list.nnz(), list.indices(0).data(), list.indices(1).data(),
          list.values().data());
}
}
