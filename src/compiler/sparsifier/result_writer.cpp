#include "compiler/sparsifier/result_writer.hpp"

#include "compiler/emit/segments.hpp"
#include "compiler/sparsifier/legal_linalg.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SparseTensor/IR/SparseTensor.h>

#include <algorithm>

namespace spardial::compiler {
namespace {

using detail::Output;

Val truth(Emitter& e, bool value) {
  return {e, mlir::arith::ConstantIntOp::create(e.builder(), value ? 1 : 0, 1)};
}

} // namespace

Val ResultWriter::local_array(int length, const std::function<Val()>& initial) {
  const mlir::OpBuilder::InsertionGuard guard(e_.builder());
  e_.builder().setInsertionPointToStart(&f_.body());
  const auto type = mlir::MemRefType::get({length}, e_.builder().getIndexType());
  const Val array(e_, mlir::memref::AllocaOp::create(e_.builder(), type));
  for (int position = 0; position < length; ++position) {
    e_.store(initial(), array, e_.index(position));
  }
  return array;
}

// Entries that arrive in storage order need only a running place, which stays in a register.
Val ResultWriter::next_place(const Vals& coordinates) {
  Val counter = f_.counters();
  Val which = e_.index(0);
  if (statement_.output == Output::scattered_segments) {
    which = coordinates[1];
  } else if (phase_ == Phase::symbolic) {
    which = statement_.output == Output::segments ? coordinates[0] : which;
  } else {
    if (!cursor_) {
      cursor_ = local_array(1, [&] {
        const Val zero = e_.index(0);
        return statement_.result().type.is_segmented()
                   ? e_.to_index(e_.load(f_.offsets(0, 1), zero))
                   : zero;
      });
    }
    counter = cursor_;
  }
  const Val place = e_.load(counter, which);
  e_.store(place + 1, counter, which);
  return place;
}

// An entry opens a position at the first level where it differs from the last entry, and at every
// level below. Counter k holds the positions of level k so far.
void ResultWriter::insert_into_fibres(const Vals& coordinates, Val value) {
  const detail::TensorType& type = statement_.result().type;
  if (!last_coordinates_) {
    last_coordinates_ = local_array(type.rank, [&] { return e_.index(-1); });
  }
  Val is_known = truth(e_, true);
  for (int level = 0; level < type.rank; ++level) {
    const Val which = e_.index(level);
    is_known =
        e_.select(is_known, e_.load(last_coordinates_, which) == coordinates[level], is_known);
    e_.store(coordinates[level], last_coordinates_, which);
    e_.when(is_known == truth(e_, false), [&] {
      const Val place = e_.load(f_.counters(), which);
      e_.store(place + 1, f_.counters(), which);
      if (phase_ == Phase::symbolic) {
        return;
      }
      e_.store(e_.from_index(coordinates[level], type.index), f_.indices(0, level), place);
      if (level + 1 == type.rank) {
        e_.store(value, f_.values(0), place);
      } else {
        const Val start = e_.load(f_.counters(), which + 1);
        e_.store(e_.from_index(start, type.offset), f_.offsets(0, level + 1), place);
      }
    });
  }
}

// The entries of a row arrive in order, so the search goes on from where the last one stopped.
void ResultWriter::insert_into_pattern(Val row, Val column, Val value) {
  if (!cursor_) {
    cursor_ = local_array(1, [&] { return e_.index(0); });
  }
  const Segments pattern(f_, 0);
  const auto [begin, end] = pattern.bounds(row);
  const Val resumed = e_.load(cursor_, e_.index(0));
  const auto test = [&, end = end](Val at, const std::function<Val(Val)>& holds) {
    return e_.branch(
        at < end, [&] { return Vals{holds(pattern.column(at))}; },
        [&] { return Vals{truth(e_, false)}; })[0];
  };
  const Val place = advance_while(e_.select(resumed < begin, begin, resumed), [&](Val at) {
    return test(at, [&](Val stored) { return stored < column; });
  });
  const Val next = e_.branch(
      test(place, [&](Val stored) { return stored == column; }),
      [&] {
        e_.store(value, f_.values(0), place);
        return Vals{place + 1};
      },
      [&] {
        e_.store(column + 1, f_.counters(), row);
        return Vals{place};
      })[0];
  e_.store(next, cursor_, e_.index(0));
}

Val ResultWriter::rounded(Val value) {
  return e_.convert(value, inserted_type(statement_), statement_.result().type.element);
}

void ResultWriter::insert(const Vals& coordinates, Val value) {
  value = rounded(value);
  if (statement_.output == Output::given_pattern) {
    insert_into_pattern(coordinates[0], coordinates[1], value);
    return;
  }
  if (statement_.output == Output::fibres) {
    insert_into_fibres(coordinates, value);
    return;
  }
  const Val place = next_place(coordinates);
  if (phase_ == Phase::symbolic) {
    return;
  }
  e_.store(value, f_.values(0), place);
  const auto store_index = [&](int level, Val coordinate) {
    e_.store(e_.from_index(coordinate, statement_.result().type.index), f_.indices(0, level),
             place);
  };
  if (statement_.output == Output::list) {
    for (int level = 0; level < std::ssize(coordinates); ++level) {
      store_index(level, coordinates[level]);
    }
  } else if (statement_.output != Output::shared_pattern) {
    store_index(1, coordinates[statement_.output == Output::segments ? 1 : 0]);
  }
}

Workspace ResultWriter::workspace() {
  const ElementType type = inserted_type(statement_);
  const int loop = std::ranges::max(statement_.result().loops);
  workspace_ = {f_.row_scratch(type), f_.row_scratch(e_.builder().getI1Type(), 1),
                f_.row_scratch(e_.builder().getIndexType(), sizeof(std::int64_t))};
  // On a device this function runs for each row, so the runtime clears the scratch instead.
  if (e_.target().team > 0) {
    return workspace_;
  }
  const mlir::OpBuilder::InsertionGuard guard(e_.builder());
  e_.builder().setInsertionPointToStart(&f_.body());
  e_.loop(e_.index(0), f_.extent(loop), 1, [&](Val at) {
    e_.store(e_.constant(0, type), workspace_.values, at);
    e_.store(truth(e_, false), workspace_.filled, at);
  });
  return workspace_;
}

void ResultWriter::sort_added(Val count) {
  namespace sparse = mlir::sparse_tensor;
  mlir::ImplicitLocOpBuilder& b = e_.builder();
  // A device cannot recurse.
  const auto kind = e_.target().team > 0 ? sparse::SparseTensorSortKind::HeapSort
                                         : sparse::SparseTensorSortKind::HybridQuickSort;
  sparse::SortOp::create(b, count.get(), workspace_.added.get(), mlir::ValueRange{},
                         b.getMultiDimIdentityMap(1), b.getIndexAttr(0), kind);
}

// Places that the row does not fill still hold the workspace's zeros. Whatever stays marked after
// this has no place.
void ResultWriter::gather_by_pattern(Val row) {
  const Segments pattern(f_, 0);
  const auto [begin, end] = pattern.bounds(row);
  e_.loop(begin, end, 1, [&](Val at) {
    const Val column = pattern.column(at);
    e_.store(rounded(e_.load(workspace_.values, column)), f_.values(0), at);
    e_.store(truth(e_, false), workspace_.filled, column);
  });
}

void ResultWriter::compress(const Vals& outer_coordinates, Val count) {
  const bool is_given = statement_.output == Output::given_pattern;
  if (is_given) {
    gather_by_pattern(outer_coordinates[0]);
  } else if (phase_ == Phase::numeric && statement_.output != Output::scattered_segments) {
    sort_added(count);
  }
  e_.loop(e_.index(0), count, 1, [&](Val at) {
    Vals coordinates = outer_coordinates;
    coordinates.push_back(e_.load(workspace_.added, at));
    if (is_given) {
      e_.when(e_.load(workspace_.filled, coordinates[1]),
              [&] { e_.store(coordinates[1] + 1, f_.counters(), coordinates[0]); });
    } else {
      insert(coordinates, e_.load(workspace_.values, coordinates.back()));
    }
    e_.store(e_.constant(0, inserted_type(statement_)), workspace_.values, coordinates.back());
    e_.store(truth(e_, false), workspace_.filled, coordinates.back());
  });
}

} // namespace spardial::compiler
