#include "compiler/emit/row_output.hpp"

#include "compiler/emit/lanes.hpp"
#include "compiler/emit/long_sums.hpp"

namespace spardial::compiler {

Val RowOutput::count(Range own, Val before, const std::function<Val(Val row)>& length) {
  return e_.fold(own.first, own.second, 1, {before}, [&](Val row, const Vals& so_far) {
    const Val end = so_far[0] + length(row);
    set_end(row, end);
    return Vals{end};
  })[0];
}

void RowOutput::set_total(Val entries) {
  e_.store(entries, f_.workspace(), e_.index(detail::range_workspace::entries));
}

void RowOutput::set_end(Val row, Val end) {
  e_.store(e_.from_index(end, type_.offset), f_.offsets(0, 1), row + 1);
}

void RowOutput::set_note(Val row, Val word) {
  e_.store(word, f_.workspace(), row + detail::range_workspace::first_free);
}

Val RowOutput::note(Val row) {
  return e_.load(f_.workspace(), row + detail::range_workspace::first_free);
}

Val RowOutput::start() {
  return e_.load(f_.workspace(), e_.index(detail::range_workspace::entries));
}

Val RowOutput::write(Range own, Val first_place, const RowBody& body) {
  return e_.fold(own.first, own.second, 1, {first_place}, [&](Val row, const Vals& place) {
    const Val end = Segments(f_, 0).start(row + 1);
    body(row, {place[0], end});
    return Vals{end};
  })[0];
}

void RowOutput::store(Val place, Val column, Val value, ElementType type) {
  e_.store(e_.from_index(column, type_.index), f_.indices(0, 1), place);
  e_.store(e_.convert(value, type, type_.element), f_.values(0), place);
}

// Whole vectors that reach past the row's end leave a short row no branch to mispredict.
void RowOutput::copy(const Segments& source, Range entries, Val place, Val shift, Val factor) {
  const Access& from = source.access();
  const int lanes = is_complex(type_.element) ? 2 : 8;
  if (from.layout.windowed) {
    shift = shift - f_.origin(source.tensor());
  }
  const Val distance = place - entries.first;
  const Val readable =
      from.layout.windowed ? entries.second : source.start(f_.extent(from.loop_of_level(0)));
  const Val limit = minimum(readable, end() - distance);
  const auto move = [&](Val entry, int count) {
    const Val columns = e_.convert(e_.load(f_.indices(source.tensor(), 1), entry, count),
                                   from.type.index, type_.index);
    e_.store(columns + e_.broadcast(e_.from_index(shift, type_.index), count), f_.indices(0, 1),
             entry + distance);
    const Val values = e_.convert(e_.load(f_.values(source.tensor()), entry, count),
                                  from.type.element, type_.element);
    e_.store(factor ? e_.call(Function::multiply, type_.element, {factor, values}) : values,
             f_.values(0), entry + distance);
  };
  either(
      rarely(limit < entries.second + lanes), [&] { for_each_vector(entries, limit, lanes, move); },
      [&] {
        move(entries.first, lanes);
        e_.loop(entries.first + lanes, entries.second, lanes,
                [&](Val entry) { move(entry, lanes); });
      });
}

} // namespace spardial::compiler
