#include "grid/cells.hpp"

#include "grid/sides.hpp"

#include <algorithm>
#include <string_view>

namespace bench::grid {
namespace {

using enum Operation;

std::vector<Cell> grid_rows() {
  return {{"spmv", spmv},
          {"spmv_transposed", spmv_transposed},
          {"spmm", spmm},
          {"spmm_colmajor", spmm_colmajor},
          {"dense_times", dense_times},
          {"dense_times_colmajor", dense_times_colmajor},
          {"scale", scale},
          {"scale_rows", scale_rows},
          {"scale_cols", scale_cols},
          {"sqrt", Operation::sqrt},
          {"exp", Operation::exp},
          {"prune", prune},
          {"cast", cast},
          {"add", add},
          {.name = "add_transpose", .operation = add_transpose, .needs_square = true},
          {"hadamard", hadamard},
          {"mask", mask},
          {"tril", tril},
          {"row_sum", row_sum},
          {"col_sum", col_sum},
          {"sum", sum},
          {"row_max", row_max, "plain loop"},
          {"diagonal", diagonal},
          {"to_csr", to_csr},
          {"to_csc", to_csc},
          {"to_coo", to_coo},
          {"to_bsr", to_bsr, ""},
          {"to_dcsr", to_dcsr, ""}};
}

bool contains(std::initializer_list<std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

template <class T = double> void add_column(std::vector<Suite>& suites, Suite column) {
  column.cells = grid_rows();
  // Eigen has only sorted CSR and CSC, so for another format it has less to do, or more.
  const bool is_eigens = !contains({"coo", "bsr", "dcsr", "csr unsorted"}, column.format);
  const std::string peer = is_eigens ? "Eigen" : "Eigen's CSR";
  for (Cell& cell : column.cells) {
    cell.peer = is_eigens || cell.peer.empty() ? cell.peer : peer;
  }
  std::erase_if(column.cells, [](const Cell& cell) { return !applies<T>(cell.operation); });
  suites.push_back(column);
  column.cells = {{"spgemm", spgemm, peer}};
  column.pose = product_factors;
  suites.push_back(column);
}

std::vector<Suite> statement_suites() {
  return {{"csr",
           own_assembly,
           eigen_assembly,
           {{"from_coo", from_coo, "Eigen", 1.3}},
           MatrixKind::mesh_elements},
          {"csc", own_csc, eigen_csc, {{"csc_times_colmajor", spmm_colmajor, "Eigen", 2}}},
          {"csr",
           own_statements,
           eigen_statements,
           {{"normal_product", normal_product, "Eigen", 1}, {"tril_spmv", tril_spmv, "Eigen", 1}}},
          {"csr",
           own_statements,
           eigen_statements,
           {{"jacobi_step", jacobi_step, "Eigen", 0.8}},
           MatrixKind::small_system},
          {"csr",
           own_statements,
           plain_frontier,
           {{"frontier_step", frontier_step, "plain loop", 0.5, true}}},
          {"csr",
           own_updates,
           own_rebuilds,
           {{"reuse_pattern", sum_on_one_pattern, "own assignment", 1.2},
            {"reuse_pattern_union", sum_on_two_patterns, "own assignment", 1.2}}},
          {"optimized",
           own_updates,
           own_rebuilds,
           {{"set_values", new_values, "own optimize", 2},
            {"set_values_k64", new_values_wide, "own optimize", 2}}}};
}

} // namespace

std::vector<Suite> all_suites() {
  std::vector<Suite> suites = statement_suites();
  add_column(suites, {"csr", own_csr, eigen_csr});
  add_column(suites, {"csc", own_csc, eigen_csc});
  add_column(suites, {"coo", own_coo, eigen_coo});
  add_column(suites, {.format = "bsr", .ours = own_bsr, .theirs = eigen_csr, .fills_blocks = true});
  add_column(suites, {"dcsr", own_dcsr, eigen_csr});
  add_column(suites, {"optimized", own_optimized, eigen_csr});
  add_column(suites, {"csr unsorted", own_unsorted, eigen_csr});
  add_column<float>(suites, {"csr f32", own_f32, eigen_f32});
  add_column<std::complex<double>>(suites, {"csr c128", own_c128, eigen_c128});
  add_column<std::int32_t>(suites, {"csr i32", own_i32, eigen_i32});
  add_column<bool>(suites, {"csr bool", own_bool, eigen_bool});
  add_column(suites, {"csr i64 indices", own_wide_indices, eigen_wide_indices});
  return suites;
}

double tolerance_of(const Suite& suite, const Cell& cell) {
  if (suite.ours != own_f32) {
    return 1e-10;
  }
  // Eigen adds all the entries without compensation.
  return cell.operation == sum ? 1e-2 : 1e-4;
}

} // namespace bench::grid
