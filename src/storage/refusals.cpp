// The errors of the checks that the headers make on a caller's numbers and ranges.
#include "support/element_types.hpp"

#include <spardial/detail/arrays.hpp>
#include <spardial/detail/numbers.hpp>
#include <spardial/error.hpp>

#include <fmt/format.h>

namespace spardial::detail {
namespace {

template <class Value>
LimitError unfit_value(const char* operation, Value value, ElementType type) {
  return LimitError(fmt::format("{}: elements of type {} cannot hold the value {}; use a type that "
                                "does, or convert the value first",
                                operation, name_of(type), value));
}

} // namespace

void refuse_value(const char* operation, std::int64_t value, ElementType type) {
  throw unfit_value(operation, value, type);
}

void refuse_value(const char* operation, std::uint64_t value, ElementType type) {
  throw unfit_value(operation, value, type);
}

void refuse_value(const char* operation, double value, ElementType type) {
  throw unfit_value(operation, value, type);
}

void refuse_strided_range(std::int64_t size) {
  throw StructureError(fmt::format("array: the {} items of a strided view or block are not "
                                   "contiguous; copy them to a vector first",
                                   size));
}

} // namespace spardial::detail
