// The two phases of a kernel with a workspace for each range of rows, as range_workspace.hpp has
// it.
#pragma once

#include "backend/cpu/launch.hpp"
#include "storage/memory.hpp"
#include <optional>

namespace spardial::detail {

class RowRanges {
public:
  /// Makes every allocation that the phases need.
  RowRanges(const Statement& statement, const Launcher& launcher, Arguments tensors);

  /// The result must have room for its offsets. Returns its number of entries.
  [[nodiscard]] std::int64_t run_symbolic_phase() const noexcept;

  struct Entry {
    std::int64_t row;
    std::int64_t column;
  };

  /// The symbolic phase of a result whose pattern is given. Returns the first entry that this
  /// lacks.
  [[nodiscard]] std::optional<Entry> find_lacking_entry() const noexcept;

  /// The result must have room for its entries.
  void run_numeric_phase() const noexcept;

  /// Moves the entries of a result of bounded segments together.
  void close_gaps(OwnedTensor& result) const;

private:
  struct Range {
    std::int64_t first_row;
    std::int64_t first_word;
  };

  [[nodiscard]] std::int64_t& word(int range, int position) const {
    return workspace_[ranges_[range].first_word + position];
  }
  void run_symbolic_kernel() const;
  template <class Prepare> void run(KernelEntry entry, const Prepare& prepare) const;

  const Kernel& kernel_;
  Arguments tensors_;
  ElementType offset_type_;
  int tasks_;
  int range_count_;
  /// One more than there are, for where the last ends.
  WorkArray<Range> ranges_;
  WorkArray<std::int64_t> workspace_;
  std::int64_t scratch_bytes_;
  WorkArray<std::byte> scratch_;
};

} // namespace spardial::detail
