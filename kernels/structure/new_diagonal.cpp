// A matrix by rows with a whole diagonal put in, or that diagonal alone.
//
// Matches  spardial.with_diagonal.
// Emits    a search for each row's place of the diagonal; then a copy of what lies on either side.
// Why      Dropping the old diagonal and adding the new one would take two temporaries.
#include "compiler/emit/lanes.hpp"
#include "compiler/emit/row_output.hpp"
#include "compiler/emit/schedule.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;

class NewDiagonal {
public:
  explicit NewDiagonal(KernelFunction& function)
      : f_(function), e_(function.emitter()), out_(function), source_(function, 1),
        values_(static_cast<int>(function.statement().tensors.size()) - 1) {}

  void emit_symbolic_phase() {
    const Val zero = e_.index(0);
    out_.count([&](Val row) {
      const Val added = e_.select(has_diagonal(row), e_.index(1), zero);
      if (!has_matrix()) {
        return added;
      }
      const Range own = source_.bounds(row);
      const Val place =
          partition_point(own, [&](Val entry) { return source_.column(entry) < column_of(row); });
      const Val is_stored =
          and_then(place < own.second, [&] { return source_.column(place) == column_of(row); });
      out_.set_note(row, place);
      return (own.second - own.first) + e_.select(is_stored, zero, added);
    });
  }

  void emit_numeric_phase() {
    const Val zero = e_.index(0);
    out_.write([&](Val row, Range places) {
      const Range own = has_matrix() ? source_.bounds(row) : Range{zero, zero};
      const Val middle = has_matrix() ? places.first + (out_.note(row) - own.first) : places.first;
      if (has_matrix()) {
        out_.copy(source_, {own.first, out_.note(row)}, places.first, zero);
      }
      e_.when(has_diagonal(row), [&] {
        const detail::TensorType& type = f_.statement().tensors[values_].type;
        const Val value = type.rank == 0
                              ? f_.number(values_)
                              : e_.load(f_.values(values_), column_of(row) * f_.stride(values_, 0));
        out_.store(middle, column_of(row), value, type.element);
        if (has_matrix()) {
          const Val after = places.second - (middle + 1);
          out_.copy(source_, {own.second - after, own.second}, middle + 1, zero);
        }
      });
    });
  }

private:
  [[nodiscard]] bool has_matrix() const { return values_ > 1; }
  Val column_of(Val row) { return out_.first_row() + row; }
  Val has_diagonal(Val row) { return column_of(row) < f_.extent(1); }

  KernelFunction& f_;
  Emitter& e_;
  RowOutput out_;
  Segments source_;
  int values_;
};

} // namespace

extern const Schedule new_diagonal =
    structural_schedule<detail::Kind::with_diagonal>("with_diagonal", emit_phases<NewDiagonal>);

} // namespace spardial::kernels
