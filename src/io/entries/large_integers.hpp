// Some formats do not say whether their values are integers. They are read as double, unless that
// would round a whole number in a file that holds nothing else.
#pragma once

#include "io/entries/any_values.hpp"

#include <spardial/detail/files.hpp>

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace spardial::io {

class LargeIntegers {
public:
  /// The target must not have been through settle_type yet. Nothing is recorded if the caller chose
  /// the type.
  explicit LargeIntegers(const detail::ReadTarget& target)
      : is_wanted_(target.may_widen && target.type.element <= detail::ElementType::i64) {}

  void record(std::string_view word, std::int64_t position) {
    if (constexpr std::size_t digits_of_2_to_53 = 16;
        is_wanted_ && word.size() >= digits_of_2_to_53) {
      record_long(word, position);
    }
  }

  /// Returns the values as 64-bit integers if one was rounded and all fit. The target then takes
  /// that type.
  [[nodiscard]] std::optional<AnyValues> restore(detail::Array values,
                                                 detail::ReadTarget& target) const;

private:
  void record_long(std::string_view word, std::int64_t position);

  bool is_wanted_;
  std::vector<std::pair<std::int64_t, long double>> rounded_;
};

} // namespace spardial::io
