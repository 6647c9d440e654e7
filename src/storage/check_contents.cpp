// Branch-free passes tell whether a view is valid. Only an invalid view goes on to validate.cpp,
// which finds the place and words the error.
#include "storage/index_scans.hpp"
#include "support/settings.hpp"

#include <spardial/detail/foreign.hpp>

namespace spardial::detail {
namespace {

// Fewer are checked in less than a microsecond, and a precompiled kernel may then serve.
constexpr std::int64_t min_deferred_entries = 4096;

} // namespace

void check_contents(const TensorType& type, Descriptor& view, bool skips_order) {
  const Verdict verdict = scan_view(type, view, skips_order);
  if (verdict != Verdict::invalid) {
    view.layout.unordered = verdict != Verdict::ordered;
    view.layout.has_repeats = false;
  } else if (type.is_list()) {
    std::array<Array, max_rank> lists;
    for (int dimension = 0; dimension < type.rank; ++dimension) {
      lists[dimension] = {view.axis(dimension).indices, view.size, type.index};
    }
    make_list_view(type, first_of(extents_of(type, view), type.rank),
                   std::span(lists).first(type.rank), {view.values, view.size, type.element}, true,
                   view);
  } else {
    check_compressed_view(type.level(0).dimension == 0 ? "csr_view" : "csc_view", type, view);
  }
}

void defer_check(const TensorType& type, Descriptor& view, std::int64_t& verdict) {
  const auto has_good_offsets = [&] {
    const IntegerReader offsets(view.axis(1).offsets, type.offset);
    const std::int64_t segments = level_extent(type.level(0), view);
    return offsets[0] >= 0 && offsets[segments] <= view.size && never_falls(offsets, segments + 1);
  };
  const Settings& chosen = settings();
  // A kernel reads a negative index of 32 bits as a large one.
  if (!type.is_segmented() || view.size < min_deferred_entries || !chosen.schedules ||
      chosen.device != Device::cpu || !chosen.recording.empty() ||
      level_extent(type.level(1), view) > largest_value(ElementType::i32) ||
      level_extent(type.level(1), view) == 0 || !has_good_offsets()) {
    check_contents(type, view, true);
    return;
  }
  view.layout = {.unordered = true, .packing = Packing::unchecked};
  view.axis(0).counts = &verdict;
}

} // namespace spardial::detail
