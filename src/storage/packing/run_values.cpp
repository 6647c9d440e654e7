#include "storage/packing/run_values.hpp"

#include "storage/packing/parallel.hpp"
#include "storage/packing/prefetch.hpp"
#include "storage/packing/slice_walk.hpp"
#include "storage/packing/source_words.hpp"

#include <atomic>
#include <iterator>
#include <map>
#include <utility>

namespace spardial::detail {
namespace {

using slices::lanes;

// Packs the values of runs. They are stored once if they are constant along the run; or else in
// whole diagonals of the matrix, each serving its mirror image too; or else slice by slice.
template <class Word> class RunPacker {
public:
  RunPacker(const SlicePattern& pattern, const Rows& rows, SourceWords<Word> source,
            SliceValues& packed)
      : rows_(rows.count), source_(source), packed_(packed) {
    packed.places = SizedArray<std::int64_t>(pattern.total(slices::place));
    for (std::int64_t panel = 0; panel < pattern.panel_count(); ++panel) {
      for_each_run(pattern, panel, [&](const Run& run, std::int64_t place) {
        varying_.push_back({run, rows.offsets[run.row], &packed.places[place]});
      });
    }
    for_each_item(std::ssize(varying_), pattern.census.runs, [&](std::int64_t item) {
      Placed& placed = varying_[item];
      placed.is_steady = source.repeats(placed.first, placed.first + placed.width(),
                                        (placed.run.length - 1) * placed.width());
    });
    std::ranges::copy_if(varying_, std::back_inserter(steady_), &Placed::is_steady);
    std::erase_if(varying_, [](const Placed& placed) { return placed.is_steady; });
    varying_entries_ = pattern.census.runs;
    for (const Placed& placed : steady_) {
      varying_entries_ -= placed.width() * placed.run.length;
    }
    packed.steady = pattern.census.runs - varying_entries_;
  }

  void pack() {
    place_steady();
    const std::int64_t shared = size_;
    place_by_slices();
    if (const std::int64_t by_slices = std::exchange(size_, shared);
        !may_be_symmetric() || !place_mirrored(by_slices - shared) || !fill_mirrored()) {
      size_ = shared;
      place_by_slices();
      fill_by_slices();
    }
    fill_steady();
  }

private:
  struct Placed {
    Run run;
    /// The position of the run's first entry in the source.
    std::int64_t first;
    std::int64_t* places;
    bool is_steady = false;

    [[nodiscard]] std::int64_t width() const { return std::ssize(run.columns); }
    [[nodiscard]] std::int64_t& start(std::int64_t diagonal) const {
      return places[slices::first_diagonal + diagonal];
    }

    void place_in_order(std::int64_t at, std::int64_t slice_step) const {
      places[slices::slice_step] = slice_step;
      places[slices::row_step] = 0;
      for (std::int64_t diagonal = 0; diagonal < width(); ++diagonal) {
        start(diagonal) = at + (diagonal * lanes);
      }
    }
  };

  template <class Body> void for_each_varying(const Body& body) const {
    for_each_item(std::ssize(varying_), varying_entries_,
                  [&](std::int64_t item) { body(varying_[item]); });
  }

  // A run with the values of the one before shares its place, and is then dropped from the list.
  void place_steady() {
    std::vector<Placed> distinct;
    for (const Placed& placed : steady_) {
      if (distinct.empty() || distinct.back().width() != placed.width() ||
          !source_.repeats(distinct.back().first, placed.first, placed.width())) {
        size_ += placed.width() * lanes;
        distinct.push_back(placed);
      }
      placed.place_in_order(size_ - (placed.width() * lanes), 0);
    }
    steady_ = std::move(distinct);
  }

  void fill_steady() {
    for (const Placed& placed : steady_) {
      for (std::int64_t diagonal = 0; diagonal < placed.width(); ++diagonal) {
        std::fill_n(values_ + placed.start(diagonal), lanes, source_[placed.first + diagonal]);
      }
    }
  }

  void place_by_slices() {
    for (const Placed& placed : varying_) {
      placed.place_in_order(size_, placed.width() * lanes);
      size_ += placed.width() * lanes * placed.run.slice_count();
    }
  }

  void fill_by_slices() {
    values_ = allocate_words<Word>(packed_.run_values, size_);
    for_each_varying([&](const Placed& placed) {
      const std::int64_t width = placed.width();
      Word* next = values_ + placed.start(0);
      for (std::int64_t slice = 0; slice < placed.run.slice_count(); ++slice) {
        const SourceWords<Word> from = source_.from(
            placed.first + (std::min(slice * lanes, placed.run.length - lanes) * width));
        for (std::int64_t diagonal = 0; diagonal < width; ++diagonal) {
          for (std::int64_t lane = 0; lane < lanes; ++lane) {
            *next++ = from[(lane * width) + diagonal];
          }
        }
      }
    });
  }

  // Gives A(i,j) and A(j,i) one place: min(i,j) in the diagonal |j - i|. Returns false unless that
  // takes much less room.
  bool place_mirrored(std::int64_t rival) {
    constexpr std::int64_t line = alignment / sizeof(Word);
    // A diagonal takes an odd number of cache lines, so that the diagonals do not compete for one
    // set.
    const std::int64_t length = (((rows_ / line) + 1) | 1) * line;
    const std::int64_t limit = size_ + (rival / 4 * 3);
    std::map<std::int64_t, std::int64_t> starts;
    // Most runs have the diagonals of the one before, and so need no search.
    std::vector<std::pair<std::int64_t, std::int64_t>> recent;
    for (const Placed& placed : varying_) {
      placed.places[slices::slice_step] = 0;
      placed.places[slices::row_step] = 1;
      recent.resize(placed.run.columns.size(), {-1, 0});
      for (std::int64_t diagonal = 0; diagonal < placed.width(); ++diagonal) {
        const std::int64_t column = placed.run.columns[diagonal];
        const std::int64_t distance = std::abs(column - placed.run.row);
        if (recent[diagonal].first != distance) {
          const auto [known, is_new] = starts.try_emplace(distance, size_);
          size_ += is_new ? length : 0;
          if (size_ > limit) {
            return false;
          }
          recent[diagonal] = *known;
        }
        placed.start(diagonal) = recent[diagonal].second + std::min(column, placed.run.row);
      }
    }
    return !varying_.empty();
  }

  // Whether an entry of this run's first row differs from its mirror image in a varying run.
  [[nodiscard]] bool shows_asymmetry(const Placed& placed) const {
    for (std::int64_t diagonal = 0; diagonal < placed.width(); ++diagonal) {
      const std::int64_t column = placed.run.columns[diagonal];
      const auto other = std::ranges::partition_point(
          varying_, [&](const Placed& each) { return each.run.row + each.run.length <= column; });
      if (other == varying_.end() || other->run.row > column) {
        continue;
      }
      const std::int64_t below = column - other->run.row;
      const auto columns = other->run.columns;
      const auto found = std::ranges::lower_bound(columns, placed.run.row - below);
      if (found != columns.end() && *found + below == placed.run.row &&
          source_[other->first + (below * other->width()) + (found - columns.begin())] !=
              source_[placed.first + diagonal]) {
        return true;
      }
    }
    return false;
  }

  // A few rows give most unsymmetric values away, which spares two passes over all of them.
  [[nodiscard]] bool may_be_symmetric() const {
    constexpr std::size_t samples = 4;
    for (std::size_t item = 0; item < varying_.size(); item += (varying_.size() / samples) + 1) {
      if (shows_asymmetry(varying_[item])) {
        return false;
      }
    }
    return true;
  }

  // Calls `visit(stored, value)` for each entry of a run that has its place in a shared diagonal.
  template <class Visit> void for_each_mirrored(const Placed& placed, const Visit& visit) const {
    const std::int64_t width = placed.width();
    const std::int64_t length = placed.run.length;
    prefetch(source_.address_of(placed.first), width * length * std::int64_t{sizeof(Word)});
    for (std::int64_t diagonal = 0; diagonal < width; ++diagonal) {
      Word* const stored = values_ + placed.start(diagonal);
      const SourceWords<Word> from = source_.from(placed.first + diagonal);
      for (std::int64_t row = 0; row < length; ++row) {
        visit(stored[row], from[row * width]);
      }
    }
  }

  // Fills the shared diagonals. Returns false if the values are not symmetric. Two threads may
  // write one place. If their values differ, the comparison fails whichever came last.
  bool fill_mirrored() {
    values_ = allocate_words<Word>(packed_.run_values, size_);
    for_each_varying([&](const Placed& placed) {
      for_each_mirrored(placed, [](Word& stored, Word value) {
        std::atomic_ref(stored).store(value, std::memory_order_relaxed);
      });
    });
    packed_.is_mirrored = all_items(std::ssize(varying_), varying_entries_, [&](std::int64_t item) {
      bool held = true;
      for_each_mirrored(varying_[item], [&](Word stored, Word value) { held &= stored == value; });
      return held;
    });
    if (!packed_.is_mirrored) {
      packed_.run_values = {};
    }
    return packed_.is_mirrored;
  }

  std::int64_t rows_;
  SourceWords<Word> source_;
  SliceValues& packed_;
  std::vector<Placed> steady_;
  std::vector<Placed> varying_;
  std::int64_t varying_entries_ = 0;
  std::int64_t size_ = 0;
  Word* values_ = nullptr;
};

} // namespace

void pack_runs(const SlicePattern& pattern, const Rows& rows, const void* values,
               SliceValues& packed) {
  with_words(values, rows.element_bytes, [&]<class Word>(SourceWords<Word> source) {
    RunPacker<Word>(pattern, rows, source, packed).pack();
  });
}

} // namespace spardial::detail
