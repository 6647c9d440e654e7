#include "storage/packing/slice_values.hpp"

#include "storage/packing/slice_walk.hpp"

#include <cstring>
#include <map>
#include <utility>

namespace spardial::detail {
namespace {

using slices::lanes;

// While the values fit a last-level cache, looking codes up costs more than it saves.
constexpr std::int64_t min_bytes_to_code = std::int64_t{16} << 20U;

// Values are only moved and compared, as their bits.
template <class Word> struct SourceWords {
  const Rows& rows;
  const std::byte* values;

  Word operator[](std::int64_t entry) const {
    Word word;
    std::memcpy(&word, values + (entry * sizeof(Word)), sizeof(Word));
    return word;
  }

  /// Whether so many values from `entry` on equal those from `other` on.
  [[nodiscard]] bool repeats(std::int64_t entry, std::int64_t other, std::int64_t count) const {
    return count == 0 || std::memcmp(values + (entry * sizeof(Word)),
                                     values + (other * sizeof(Word)), count * sizeof(Word)) == 0;
  }
};

template <class Word> Word* allocate_words(SizedArray<std::byte>& array, std::int64_t count) {
  array = SizedArray<std::byte>(checked_product(count, sizeof(Word)));
  return reinterpret_cast<Word*>(array.data());
}

// Assigns codes to up to 256 distinct values.
template <class Word> class Dictionary {
public:
  /// Adds a value. Returns false if the dictionary is full.
  bool add(Word word) {
    const std::size_t bucket = find(word);
    if (codes_[bucket] == 0) {
      if (words.size() == 256) {
        return false;
      }
      words.push_back(word);
      keys_[bucket] = word;
      codes_[bucket] = static_cast<std::uint16_t>(words.size());
    }
    return true;
  }

  [[nodiscard]] std::uint8_t code(Word word) const {
    return static_cast<std::uint8_t>(codes_[find(word)] - 1);
  }

  std::vector<Word> words;

private:
  static constexpr unsigned bits = 11;

  [[nodiscard]] std::size_t find(Word word) const {
    std::size_t bucket = (std::uint64_t{word} * 0x9E37'79B9'7F4A'7C15U) >> (64 - bits);
    while (codes_[bucket] != 0 && keys_[bucket] != word) {
      bucket = (bucket + 1) % codes_.size();
    }
    return bucket;
  }

  std::array<Word, 1U << bits> keys_{};
  std::array<std::uint16_t, 1U << bits> codes_{};
};

template <class Word, class Stored, class Encode>
void fill_slots(const SlicePattern& pattern, SourceWords<Word> source, Stored* slots,
                Encode encode) {
  for (std::int64_t panel = 0; panel < pattern.panel_count(); ++panel) {
    // This zeroes the padding. It is cheap, as the panel is about to be written anyway.
    std::fill(slots + pattern.panels[panel][slices::slot],
              slots + pattern.panels[panel + 1][slices::slot], Stored{});
    for_each_slot(pattern, panel, [&](std::int64_t row) {
      return [=, first = source.rows.offsets[row]](auto rank, auto /*column*/, auto slot) {
        slots[slot] = encode(source[first + rank]);
      };
    });
  }
}

template <class Word>
void pack_slots(const SlicePattern& pattern, SourceWords<Word> source, bool always_code,
                SliceValues& packed) {
  const std::int64_t slots = pattern.total(slices::slot);
  const std::int64_t first = source.rows.offsets[0];
  const std::int64_t end = source.rows.offsets[source.rows.count];
  if (source.repeats(first, first + 1, end - first - 1)) {
    constexpr std::int64_t step = std::int64_t{lanes} * slices::tallest;
    packed.form = SliceValues::Slots::constant;
    std::fill_n(allocate_words<Word>(packed.values, step), step, source[first]);
    return;
  }
  bool is_coded =
      always_code || (sizeof(Word) >= 4 && slots * std::int64_t{sizeof(Word)} >= min_bytes_to_code);
  Dictionary<Word> distinct;
  for (std::int64_t entry = first; is_coded && entry < end; ++entry) {
    is_coded = distinct.add(source[entry]);
  }
  if (!is_coded) {
    fill_slots(pattern, source, allocate_words<Word>(packed.values, slots), std::identity());
  } else {
    packed.form = SliceValues::Slots::coded;
    std::ranges::copy(distinct.words,
                      allocate_words<Word>(packed.values, std::ssize(distinct.words)));
    packed.codes = SizedArray<std::uint8_t>(slots);
    fill_slots(pattern, source, packed.codes.data(),
               [&](Word word) { return distinct.code(word); });
  }
}

// Packs the values of runs. They are stored once if they are constant along the run; or else in
// whole diagonals of the matrix, each serving its mirror image too; or else slice by slice.
template <class Word> class RunPacker {
public:
  RunPacker(const SlicePattern& pattern, SourceWords<Word> source, SliceValues& packed)
      : source_(source), packed_(packed) {
    packed.places = SizedArray<std::int64_t>(pattern.total(slices::place));
    for_each_run(pattern, [&](const Run& run, std::int64_t place) {
      const Placed placed{run, source.rows.offsets[run.row], &packed.places[place]};
      (source.repeats(placed.first, placed.first + placed.width(),
                      (run.length - 1) * placed.width())
           ? steady_
           : varying_)
          .push_back(placed);
    });
  }

  void pack() {
    place_steady();
    const std::int64_t shared = size_;
    place_by_slices();
    if (const std::int64_t by_slices = std::exchange(size_, shared);
        !place_mirrored(by_slices - shared) || !fill_mirrored()) {
      size_ = shared;
      place_by_slices();
      fill_by_slices();
    }
    for (const Placed& placed : steady_) {
      for (std::int64_t diagonal = 0; diagonal < placed.width(); ++diagonal) {
        std::fill_n(values_ + placed.start(diagonal), lanes, source_[placed.first + diagonal]);
      }
    }
  }

private:
  struct Placed {
    Run run;
    /// The position of the run's first entry in the source.
    std::int64_t first;
    std::int64_t* places;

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

  void place_steady() {
    const Placed* last = nullptr;
    for (const Placed& placed : steady_) {
      if (last == nullptr || last->width() != placed.width() ||
          !source_.repeats(last->first, placed.first, placed.width())) {
        size_ += placed.width() * lanes;
      }
      placed.place_in_order(size_ - (placed.width() * lanes), 0);
      packed_.steady += placed.width() * placed.run.length;
      last = &placed;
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
    for (const Placed& placed : varying_) {
      const std::int64_t width = placed.width();
      Word* next = values_ + placed.start(0);
      for (std::int64_t slice = 0; slice < placed.run.slice_count(); ++slice) {
        const std::int64_t first =
            placed.first + (std::min(slice * lanes, placed.run.length - lanes) * width);
        for (std::int64_t diagonal = 0; diagonal < width; ++diagonal) {
          for (std::int64_t lane = 0; lane < lanes; ++lane) {
            *next++ = source_[first + (lane * width) + diagonal];
          }
        }
      }
    }
  }

  // Gives A(i,j) and A(j,i) one place: min(i,j) in the diagonal |j - i|. Returns false unless that
  // takes much less room.
  bool place_mirrored(std::int64_t rival) {
    constexpr std::int64_t line = alignment / sizeof(Word);
    // A diagonal takes an odd number of cache lines, so that the diagonals do not compete for one
    // set.
    const std::int64_t length = (((source_.rows.count / line) + 1) | 1) * line;
    const std::int64_t limit = size_ + (rival / 4 * 3);
    std::map<std::int64_t, std::int64_t> starts;
    for (const Placed& placed : varying_) {
      placed.places[slices::slice_step] = 0;
      placed.places[slices::row_step] = 1;
      for (std::int64_t diagonal = 0; diagonal < placed.width(); ++diagonal) {
        const std::int64_t column = placed.run.columns[diagonal];
        const auto [known, is_new] = starts.try_emplace(std::abs(column - placed.run.row), size_);
        size_ += is_new ? length : 0;
        if (size_ > limit) {
          return false;
        }
        placed.start(diagonal) = known->second + std::min(column, placed.run.row);
      }
    }
    return !varying_.empty();
  }

  // Fills the shared diagonals. Returns false if the values are not symmetric.
  bool fill_mirrored() {
    values_ = allocate_words<Word>(packed_.run_values, size_);
    const auto all = [&](const auto& holds) {
      return std::ranges::all_of(varying_, [&](const Placed& placed) {
        bool held = true;
        for (std::int64_t diagonal = 0; diagonal < placed.width(); ++diagonal) {
          Word* stored = values_ + placed.start(diagonal);
          for (std::int64_t row = 0; row < placed.run.length; ++row) {
            held &= holds(stored[row], source_[placed.first + (row * placed.width()) + diagonal]);
          }
        }
        return held;
      });
    };
    all([](Word& stored, Word value) {
      stored = value;
      return true;
    });
    packed_.is_mirrored = all(std::equal_to<Word>());
    if (!packed_.is_mirrored) {
      packed_.run_values = {};
    }
    return packed_.is_mirrored;
  }

  SourceWords<Word> source_;
  SliceValues& packed_;
  std::vector<Placed> steady_;
  std::vector<Placed> varying_;
  std::int64_t size_ = 0;
  Word* values_ = nullptr;
};

template <class Word>
SliceValues pack_as(const SlicePattern& pattern, const Rows& rows, const void* values,
                    bool always_code) {
  const SourceWords<Word> source{rows, static_cast<const std::byte*>(values)};
  SliceValues packed;
  RunPacker<Word>(pattern, source, packed).pack();
  pack_slots(pattern, source, always_code, packed);
  return packed;
}

} // namespace

SliceValues pack_values(const SlicePattern& pattern, const Rows& rows, const void* values,
                        bool always_code) {
  const std::array by_size{pack_as<std::uint8_t>, pack_as<std::uint16_t>, pack_as<std::uint32_t>,
                           pack_as<std::uint64_t>};
  return by_size[std::countr_zero(static_cast<std::uint64_t>(rows.element_bytes))](
      pattern, rows, values, always_code);
}

} // namespace spardial::detail
