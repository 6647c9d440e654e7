#include "io/entries/large_integers.hpp"

#include "io/text/number_parsing.hpp"

#include <cmath>
#include <limits>

namespace spardial::io {

void LargeIntegers::record_long(std::string_view word, std::int64_t position) {
  const bool is_negative = word.starts_with('-');
  word.remove_prefix(is_negative || word.starts_with('+') ? 1 : 0);
  word.remove_suffix(word.ends_with(".0") ? 2 : 0);
  if (std::uint64_t magnitude = 0; try_parse(word, magnitude)) {
    const auto exact = static_cast<long double>(magnitude);
    if (exact != static_cast<double>(magnitude)) {
      rounded_.emplace_back(position, is_negative ? -exact : exact);
    }
  }
}

std::optional<AnyValues> LargeIntegers::restore(detail::Array values,
                                                detail::ReadTarget& target) const {
  if (rounded_.empty() || values.type != detail::ElementType::f64) {
    return std::nullopt;
  }
  const auto as = [&]<class T>(T) -> std::optional<AnyValues> {
    AnyValues integers{detail::element_type_of<T>()};
    auto next = rounded_.begin();
    for (std::int64_t position = 0; position < values.size; ++position) {
      long double value = static_cast<const double*>(values.data)[position];
      if (next != rounded_.end() && next->first == position) {
        value = (next++)->second;
      }
      if (value != std::trunc(value) || value < std::numeric_limits<T>::min() ||
          value > std::numeric_limits<T>::max()) {
        return std::nullopt;
      }
      const auto integer = static_cast<T>(value);
      integers.add(&integer);
    }
    target.type.element = integers.type;
    return integers;
  };
  std::optional<AnyValues> integers = as(std::int64_t{});
  return integers ? std::move(integers) : as(std::uint64_t{});
}

} // namespace spardial::io
