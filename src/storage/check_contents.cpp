// Branch-free passes tell whether a view is valid. Only an invalid view goes on to validate.cpp,
// which finds the place and words the error.
#include "storage/index_scans.hpp"

#include <spardial/detail/foreign.hpp>

namespace spardial::detail {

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

} // namespace spardial::detail
