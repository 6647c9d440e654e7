// The two passes of a kernel that keeps notes, as range_workspace.hpp describes them.
#pragma once

#include "backend/cpu/launch.hpp"
#include "storage/memory.hpp"

namespace spardial::detail {

class RowRanges {
public:
  /// Makes every allocation that the passes need.
  RowRanges(const Program& program, const Launcher& launcher, Arguments tensors);

  /// The result must have room for its offsets. Returns its number of entries.
  [[nodiscard]] std::int64_t count() const noexcept;

  /// The result must have room for those entries.
  void write() const noexcept;

private:
  struct Range {
    std::int64_t first_row;
    std::int64_t first_word;
  };

  [[nodiscard]] std::int64_t& note(int range, int word) const {
    return notes_[ranges_[range].first_word + word];
  }
  template <class Prepare> void run(KernelEntry entry, const Prepare& prepare) const;

  const Kernel& kernel_;
  Arguments tensors_;
  ElementType offset_type_;
  int tasks_;
  int range_count_;
  /// One more than there are, for where the last ends.
  WorkArray<Range> ranges_;
  WorkArray<std::int64_t> notes_;
  std::int64_t scratch_bytes_;
  WorkArray<std::byte> scratch_;
};

} // namespace spardial::detail
