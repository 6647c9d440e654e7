// One kernel as plain data: all that the compiler is told, and the key under which it is cached.
#pragma once

#include "ir/statement.hpp"

namespace spardial::detail {

/// A kernel of row blocks is called on so many rows at a time. Several vectors of this length fit a
/// first-level cache. The blocks do not depend on the threads, so neither do the sums.
inline constexpr std::int64_t block_rows = 512;

/// A partial sum takes so many 64-bit words, which hold any number.
inline constexpr std::int64_t words_per_partial_sum = 2;

struct Program {
  /// Each has a result of its own. Several are all splittable, and run in order on one range of
  /// rows.
  std::vector<Statement> statements;

  /// Whether the kernel is called block by block. Statement k then writes its partial sum, if it
  /// has one, to the call's counters, from word k * words_per_partial_sum on.
  [[nodiscard]] bool has_row_blocks() const {
    return statements.size() > 1 || statements[0].is_partial_sum();
  }
};

/// Lines for people.
inline std::string describe_program(const Program& program) {
  std::string text;
  for (const Statement& statement : program.statements) {
    text += describe_statement(statement);
  }
  return text;
}

inline bool runs_on_cpu(const Program& program) { return runs_on_cpu(program.statements[0]); }

inline bool runs_on_device(const Program& program) {
  return !program.has_row_blocks() && runs_on_device(program.statements[0]);
}

} // namespace spardial::detail
