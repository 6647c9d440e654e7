#include "backend/cpu/counting_sort.hpp"

#include "support/threads.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace spardial::detail {
namespace {

struct Counters {
  int parts;
  std::int64_t segments;
  /// For each part, one for each segment.
  WorkArray<std::int64_t> counts;

  [[nodiscard]] std::int64_t* of(int part) const { return counts.data() + (part * segments); }

  [[nodiscard]] PositionRange share(int task) const {
    return {segments / parts * task, task + 1 == parts ? segments : segments / parts * (task + 1)};
  }

  [[nodiscard]] std::int64_t total(PositionRange own) const {
    std::int64_t sum = 0;
    for (int part = 0; part < parts; ++part) {
      sum = std::reduce(of(part) + own.begin, of(part) + own.end, sum);
    }
    return sum;
  }

  // Each count becomes the place of the part's next entry in that segment.
  template <class Offset>
  void find_places(PositionRange own, std::int64_t place, Offset* starts) const {
    std::int64_t* const first = of(0);
    const std::int64_t stride = segments;
    const std::int64_t all = parts * stride;
    for (std::int64_t segment = own.begin; segment < own.end; ++segment) {
      starts[segment] = static_cast<Offset>(place);
      for (std::int64_t counter = segment; counter < all; counter += stride) {
        place += std::exchange(first[counter], place);
      }
    }
  }
};

} // namespace

void run_counting_sort(const Launcher& launcher, Arguments tensors, std::int64_t entries,
                       OwnedTensor& result) {
  const TensorType& type = result.type();
  const std::int64_t segments = level_extent(type.level(0), result.descriptor());
  result.allocate_indices(1, entries);
  result.allocate_values(entries);
  result.allocate_offsets(1, segments).set(segments, entries);
  void* const offsets = const_cast<void*>(result.descriptor().axis(1).offsets);

  // The parts' counters should not outweigh the entries.
  const int parts = task_count(static_cast<double>(entries), entries / (segments + 1));
  const Counters counters{parts, segments,
                          WorkArray<std::int64_t>(checked_product(segments, parts))};
  const WorkArray<std::int64_t> starts(parts);
  run_tasks(parts, [&](int part) {
    std::fill_n(counters.of(part), segments, 0);
    launcher.kernel().symbolic(tensors, part, parts, nullptr, counters.of(part));
  });
  run_tasks(parts, [&](int task) {
    starts[task] = task + 1 < parts ? counters.total(counters.share(task)) : 0;
  });
  std::exclusive_scan(starts.data(), starts.data() + parts, starts.data(), std::int64_t{0});
  run_tasks(parts, [&](int task) {
    if (size_of(type.offset) == 4) {
      counters.find_places(counters.share(task), starts[task],
                           static_cast<std::uint32_t*>(offsets));
    } else {
      counters.find_places(counters.share(task), starts[task], static_cast<std::int64_t*>(offsets));
    }
  });
  run_tasks(parts, [&](int part) {
    launcher.kernel().run(tensors, part, parts, nullptr, counters.of(part));
  });
}

} // namespace spardial::detail
