// The lengths of segments are hard to predict, so these loops store too much rather than branch.
#include "storage/outer_level.hpp"

#include "storage/index_scans.hpp"
#include "storage/shares.hpp"
#include "storage/vector_clones.hpp"

#include <algorithm>
#include <numeric>

namespace spardial::detail {
namespace {

constexpr double work_per_coordinate = 0.4;

std::int64_t coordinate_of_segment(const MatrixArrays& matrix, std::int64_t segment) {
  return matrix.form == OuterForm::dense ? segment : matrix.outer[segment];
}

// Each segment stores whole vectors, and the next one overwrites what went past its end.
template <std::int64_t Step, class Index, class Offset>
void repeat_coordinates(const MatrixArrays* matrix, const Offset* offsets, PositionRange entries,
                        Index* to) {
  const MatrixArrays source = *matrix;
  std::int64_t segment = lower_bound(source.offsets, {0, source.segments}, entries.begin + 1) - 1;
  for (std::int64_t at = entries.begin; at < entries.end; ++segment) {
    const std::int64_t end = offsets[segment + 1];
    const auto coordinate = static_cast<Index>(coordinate_of_segment(source, segment));
    if (end + Step > entries.end) {
      std::fill(to + at, to + std::min(end, entries.end), coordinate);
    } else {
      do {
        for (std::int64_t lane = 0; lane < Step; ++lane) {
          to[at + lane] = coordinate;
        }
        at += Step;
      } while (at < end);
    }
    at = end;
  }
}

// A task's part of a sorted list, which never divides a run of equal coordinates.
PositionRange share_of_runs(IntegerReader list, std::int64_t count, int task, int tasks) {
  const auto start_of_run = [&](std::int64_t at) {
    return at == count ? count : lower_bound(list, {0, at}, list[at]);
  };
  const PositionRange even = share_of(count, task, tasks);
  return {start_of_run(even.begin), start_of_run(even.end)};
}

// Each item of the list stores where it ends, and an empty segment then ends with the one before
// it.
template <class Offset, class Index, class EndOf>
void find_ends(const Index* list, PositionRange items, PositionRange segments, EndOf end_of,
               Offset* ends) {
  std::fill(ends + segments.begin, ends + segments.end, Offset{0});
#pragma GCC unroll 4
  for (std::int64_t item = items.begin; item < items.end; ++item) {
    ends[list[item]] = static_cast<Offset>(end_of(item));
  }
  auto end = static_cast<Offset>(end_of(items.begin - 1));
#pragma GCC unroll 4
  for (std::int64_t segment = segments.begin; segment < segments.end; ++segment) {
    end = std::max(end, ends[segment]);
    ends[segment] = end;
  }
}

void write_dense_level(const MatrixArrays& matrix, IntegerWriter offsets) {
  const std::int64_t extent = matrix.outer_extent();
  if (matrix.form == OuterForm::dense) {
    copy_integers(offsets, matrix.offsets, extent + 1);
    return;
  }
  const std::int64_t count = matrix.form == OuterForm::listed ? matrix.segments : matrix.count;
  const int tasks = task_count(work_per_coordinate * static_cast<double>(count + extent), count);
  offsets.set(0, 0);
  run_tasks(tasks, [&](int task) {
    const PositionRange items = share_of_runs(matrix.outer, count, task, tasks);
    const PositionRange segments{task == 0 ? 0 : matrix.outer[items.begin],
                                 task + 1 == tasks ? extent : matrix.outer[items.end]};
    offsets.from(1).visit([&](auto* ends) {
      matrix.outer.visit([&](const auto* list) {
        if (matrix.form == OuterForm::repeated) {
          const auto end_of = [](std::int64_t item) { return item + 1; };
          find_ends(list, items, segments, end_of, ends);
        } else {
          const auto end_of = [given = matrix.offsets](std::int64_t k) { return given[k + 1]; };
          find_ends(list, items, segments, end_of, ends);
        }
      });
    });
  });
}

template <class Given, class Index, class Offset>
void list_runs(const Given* list, PositionRange entries, Index* coordinates, Offset* ends) {
  std::int64_t run = 0;
  for (std::int64_t at = entries.begin; at < entries.end; ++at) {
    run += list[at] != list[std::max(at - 1, entries.begin)];
    coordinates[run] = static_cast<Index>(list[at]);
    ends[run] = static_cast<Offset>(at + 1);
  }
}

template <class Given, class Index, class Offset>
void list_segments(MatrixArrays matrix, const Given* offsets, std::int64_t segment,
                   std::int64_t count, Index* coordinates, Offset* ends) {
  for (std::int64_t next = 0; next < count; ++segment) {
    const Given end = offsets[segment + 1];
    const bool has_entries = end != offsets[segment];
    coordinates[next] = static_cast<Index>(coordinate_of_segment(matrix, segment));
    ends[next] = static_cast<Offset>(end);
    next += has_entries;
  }
}

void write_listed_level(const MatrixArrays& matrix, OwnedTensor& result) {
  const bool has_runs = matrix.form == OuterForm::repeated;
  const std::int64_t items = has_runs ? matrix.count : matrix.segments;
  const int tasks = tasks_for(items, 2 * work_per_coordinate);
  const auto share = [&](int task) {
    return has_runs ? share_of_runs(matrix.outer, items, task, tasks)
                    : share_of(items, task, tasks);
  };
  const WorkArray<std::int64_t> starts(tasks + 1, result.source());
  starts[0] = 0;
  run_tasks(tasks, [&](int task) {
    const PositionRange own = share(task);
    starts[task + 1] = has_runs ? count_changes(matrix.outer, own) + (own.size() > 0 ? 1 : 0)
                                : count_changes(matrix.offsets, {own.begin, own.end + 1});
  });
  std::partial_sum(starts.data(), starts.data() + tasks + 1, starts.data());

  const IntegerWriter root = result.allocate_offsets(0, 1);
  const IntegerWriter listed = result.allocate_indices(0, starts[tasks]);
  const IntegerWriter offsets = result.allocate_offsets(1, starts[tasks]);
  root.set(0, 0);
  root.set(1, starts[tasks]);
  offsets.set(0, 0);
  run_tasks(tasks, [&](int task) {
    listed.from(starts[task]).visit([&](auto* coordinates) {
      offsets.from(starts[task] + 1).visit([&](auto* ends) {
        (has_runs ? matrix.outer : matrix.offsets).visit([&](const auto* given) {
          if (has_runs) {
            list_runs(given, share(task), coordinates, ends);
          } else {
            list_segments(matrix, given, share(task).begin, starts[task + 1] - starts[task],
                          coordinates, ends);
          }
        });
      });
    });
  });
}

} // namespace

void expand_outer_level(const MatrixArrays& matrix, IntegerWriter coordinates) {
  for_each_share(matrix.count, work_per_coordinate, [&](PositionRange own) {
    coordinates.visit([&]<class Index>(Index* to) {
      matrix.offsets.visit([&]<class Offset>(const Offset* offsets) {
        if (matrix.count <= 5 * matrix.segments) {
          call_vectorised<repeat_coordinates<8, Index, Offset>>(&matrix, offsets, own, to);
        } else {
          call_vectorised<repeat_coordinates<16, Index, Offset>>(&matrix, offsets, own, to);
        }
      });
    });
  });
}

void copy_outer_level(const MatrixArrays& matrix, OwnedTensor& result) {
  check_entry_count(result.operation(), result.type(), matrix.count);
  const OuterForm form = outer_form_of(result.type());
  if (form == OuterForm::dense) {
    write_dense_level(matrix, result.allocate_offsets(1, matrix.outer_extent()));
  } else if (form == OuterForm::listed) {
    write_listed_level(matrix, result);
  } else if (matrix.form == OuterForm::repeated) {
    copy_integers(result.allocate_indices(0, matrix.count), matrix.outer, matrix.count);
  } else {
    expand_outer_level(matrix, result.allocate_indices(0, matrix.count));
  }
}

} // namespace spardial::detail
