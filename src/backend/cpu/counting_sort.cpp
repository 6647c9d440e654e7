#include "backend/cpu/counting_sort.hpp"

#include "storage/shares.hpp"
#include "support/threads.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

namespace spardial::detail {
namespace {

template <class Offset>
void count_and_scatter(const Kernel& kernel, Arguments tensors, int parts,
                       std::span<Offset> starts) {
  const std::int64_t segments = std::ssize(starts);
  const WorkArray<Offset> counts(checked_product(segments, parts));
  const auto counts_of = [&](int part) { return counts.data() + (part * segments); };
  const auto run = [&](KernelEntry entry, int part) {
    entry(tensors, part, parts, nullptr, reinterpret_cast<std::int64_t*>(counts_of(part)));
  };
  run_tasks(parts, [&](int part) {
    std::fill_n(counts_of(part), segments, 0);
    run(kernel.symbolic, part);
  });

  const WorkArray<Offset> totals(parts);
  run_tasks(parts, [&](int task) {
    const auto [begin, end] = share_of(segments, task, parts);
    totals[task] = 0;
    for (int part = 0; part < parts && task + 1 < parts; ++part) {
      totals[task] += std::reduce(counts_of(part) + begin, counts_of(part) + end);
    }
  });
  std::exclusive_scan(totals.data(), totals.data() + parts, totals.data(), Offset{0});

  // Each count becomes the place of its part's next entry in that segment.
  run_tasks(parts, [&](int task) {
    const auto [begin, end] = share_of(segments, task, parts);
    Offset* const counters = counts.data();
    Offset place = totals[task];
    for (std::int64_t segment = begin; segment < end; ++segment) {
      starts[segment] = place;
      place += std::exchange(counters[segment], place);
      for (int part = 1; part < parts; ++part) {
        place += std::exchange(counters[(part * segments) + segment], place);
      }
    }
  });
  run_tasks(parts, [&](int part) { run(kernel.run, part); });
}

} // namespace

void run_counting_sort(const Launcher& launcher, Arguments tensors, std::int64_t entries,
                       OwnedTensor& result) {
  const std::int64_t segments = level_extent(result.type().level(0), result.descriptor());
  result.allocate_indices(1, entries);
  result.allocate_values(entries);
  const IntegerWriter offsets = result.allocate_offsets(1, segments);
  offsets.set(segments, entries);
  // The parts' counters should not outweigh the entries.
  const int parts = task_count(static_cast<double>(entries), entries / (segments + 1));
  offsets.visit([&](auto* starts) {
    count_and_scatter(launcher.kernel(), tensors, parts, std::span(starts, segments));
  });
}

} // namespace spardial::detail
