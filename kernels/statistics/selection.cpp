#include "kernels/statistics/selection.hpp"

#include "compiler/emit/index_runs.hpp"
#include "compiler/emit/long_sums.hpp"
#include "compiler/emit/ranges.hpp"

#include <limits>
#include <numeric>

namespace spardial::compiler {

Selection::Selection(KernelFunction& function, ElementType key, ElementType label)
    : e_(function.emitter()), key_(key), label_(label), keys_(function.row_scratch(key)),
      labels_(function.row_scratch(label)), ranks_(function.row_scratch(label)) {}

Val Selection::beats(const Candidate& a, const Candidate& b) {
  return (b.key < a.key) | ((a.key == b.key) & (a.label <= b.label));
}

Selection::Candidate Selection::load(Val position) {
  return {e_.load(keys_, position), e_.load(labels_, position)};
}

void Selection::store(const Candidate& candidate, Val position) {
  e_.store(candidate.key, keys_, position);
  e_.store(candidate.label, labels_, position);
}

void Selection::choose(Val count, Val kept, const Source& source, const Sink& sink) {
  constexpr int max_counted = 256;
  const Val zero = e_.index(0);
  const auto keep_all = [&] {
    e_.loop(zero, count, 1, [&](Val number) { e_.store(source(number).label, labels_, number); });
  };
  either(kept == count, keep_all, [&] {
    either(
        kept <= e_.index(few), [&] { keep_in_vectors(count, kept, source); },
        [&] { keep_in_heap(count, kept, source); });
  });
  const auto by_counting = [&] {
    rank_keys(labels_, label_, kept, ranks_);
    e_.loop(zero, kept, 1, [&](Val item) {
      sink(e_.to_index(e_.load(labels_, item)), e_.to_index(e_.load(ranks_, item)));
    });
  };
  either(kept <= e_.index(max_counted), by_counting, [&] {
    // With equal keys, the root has the highest label.
    const Val equal = e_.constant(0, key_);
    e_.loop(zero, kept, 1, [&](Val item) { e_.store(equal, keys_, item); });
    make_heap(kept);
    e_.loop(zero, kept, 1, [&](Val done) {
      const Val last = kept - done + -1;
      sink(e_.to_index(load(zero).label), last);
      sift_down(load(last), zero, last);
    });
  });
}

// The best is in lane 0. A candidate moves those that it beats one lane on, without a branch.
void Selection::keep_in_vectors(Val count, Val kept, const Source& source) {
  // So many of the first candidates are kept for a while that a test would mostly be mispredicted.
  constexpr int untested_per_kept = 4;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  std::array<std::int64_t, few> one_on{};
  std::iota(one_on.begin(), one_on.end(), few - 1);
  const auto inserted = [&](const Candidate& one, const Vals& best) {
    const Candidate own{e_.broadcast(one.key, few), e_.broadcast(one.label, few)};
    const Candidate before{e_.shuffle(own.key, best[0], one_on),
                           e_.shuffle(own.label, best[1], one_on)};
    const Val moves = beats(own, {best[0], best[1]});
    const Val follows = beats(own, before);
    return Vals{e_.select(moves, e_.select(follows, before.key, own.key), best[0]),
                e_.select(moves, e_.select(follows, before.label, own.label), best[1])};
  };
  // The loop carries the two vectors, and the candidate to beat.
  const auto with_worst = [&](const Vals& best) {
    store({best[0], best[1]}, e_.index(0));
    const Candidate worst = load(kept + -1);
    return Vals{best[0], best[1], worst.key, worst.label};
  };
  const Vals none{e_.broadcast(e_.constant(-infinity, key_), few),
                  e_.broadcast(e_.constant(infinity, label_), few)};
  const Val untested = minimum(count, kept * untested_per_kept);
  const Vals first = e_.fold(e_.index(0), untested, 1, none, [&](Val number, const Vals& best) {
    return inserted(source(number), best);
  });
  e_.fold(untested, count, 1, with_worst(first), [&](Val number, const Vals& best) {
    const Candidate one = source(number);
    return e_.branch(
        rarely(beats(one, {best[2], best[3]})), [&] { return with_worst(inserted(one, best)); },
        [&] { return best; });
  });
}

// The root is the worst.
void Selection::keep_in_heap(Val count, Val kept, const Source& source) {
  const Val zero = e_.index(0);
  e_.loop(zero, kept, 1, [&](Val number) { store(source(number), number); });
  make_heap(kept);
  e_.loop(kept, count, 1, [&](Val number) {
    const Candidate one = source(number);
    e_.when(beats(one, load(zero)), [&] { sift_down(one, zero, kept); });
  });
}

void Selection::make_heap(Val size) {
  e_.loop(e_.index(0), size / 2, 1, [&](Val done) {
    const Val parent = (size / 2) - done + -1;
    sift_down(load(parent), parent, size);
  });
}

void Selection::sift_down(const Candidate& candidate, Val hole, Val size) {
  const auto worse_child = [&](Val parent) {
    const Val left = (parent * 2) + 1;
    const Val right = minimum(left + 1, size + -1);
    return e_.select(beats(load(left), load(right)), right, left);
  };
  const auto sinks = [&](const Vals& in) {
    return and_then((in[0] * 2) + 1 < size,
                    [&] { return beats(candidate, load(worse_child(in[0]))); });
  };
  const Vals last = repeat_while({hole}, sinks, [&](const Vals& in) {
    const Val child = worse_child(in[0]);
    store(load(child), in[0]);
    return Vals{child};
  });
  store(candidate, last[0]);
}

} // namespace spardial::compiler
