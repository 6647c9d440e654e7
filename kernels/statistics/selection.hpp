// Choosing the k greatest of some candidates, and giving them back in the order of their labels.
#pragma once

#include "compiler/emit/kernel_function.hpp"

#include <functional>

namespace spardial::compiler {

/// A few are kept sorted in vectors, and more in a heap.
class Selection {
public:
  /// A candidate beats another by a greater key, or at equal keys by a lower label.
  struct Candidate {
    Val key;
    Val label;
  };
  using Source = std::function<Candidate(Val number)>;
  using Sink = std::function<void(Val label, Val rank)>;

  /// Both types are signed. It takes rows of the scratch, which must be at least k long.
  Selection(KernelFunction& function, ElementType key, ElementType label);

  /// Chooses `kept` of `count` candidates, and at least one. The sink gets each label as an index.
  void choose(Val count, Val kept, const Source& source, const Sink& sink);

private:
  static constexpr int few = 16;

  static Val beats(const Candidate& a, const Candidate& b);
  Candidate load(Val position);
  void store(const Candidate& candidate, Val position);
  void keep_in_vectors(Val count, Val kept, const Source& source);
  void keep_in_heap(Val count, Val kept, const Source& source);
  void sift_down(const Candidate& candidate, Val hole, Val size);
  void make_heap(Val size);

  Emitter& e_;
  ElementType key_;
  ElementType label_;
  Val keys_;
  Val labels_;
  Val ranks_;
};

} // namespace spardial::compiler
