#include "storage/copies.hpp"

#include "storage/shares.hpp"
#include "storage/vector_clones.hpp"
#include "support/element_types.hpp"

#include <cstring>

namespace spardial::detail {
namespace {

constexpr double work_per_copied_byte = 0.04;

template <class To, class From> void change_width(To* to, const From* from, std::int64_t count) {
  for (std::int64_t position = 0; position < count; ++position) {
    to[position] = static_cast<To>(from[position]);
  }
}

} // namespace

void copy_bytes(const void* to, const void* from, std::int64_t bytes) {
  if (bytes > 0) {
    std::memcpy(const_cast<void*>(to), from, static_cast<std::size_t>(bytes));
  }
}

void copy_bytes_on_threads(const void* to, const void* from, std::int64_t bytes) {
  for_each_share(bytes, work_per_copied_byte, [&](PositionRange own) {
    copy_bytes(static_cast<const std::byte*>(to) + own.begin,
               static_cast<const std::byte*>(from) + own.begin, own.size());
  });
}

void convert_integers(IntegerWriter to, IntegerReader from, std::int64_t count) {
  to.visit([&]<class To>(To* converted) {
    from.visit([&]<class From>(const From* given) {
      if constexpr (std::is_same_v<To, From>) {
        copy_bytes(converted, given, count * size_of(to.type()));
      } else {
        call_vectorised<change_width<To, From>>(converted, given, count);
      }
    });
  });
}

void lower_integers(IntegerWriter integers, PositionRange range, std::int64_t amount) {
  integers.visit([=]<class Integer>(Integer* items) {
    for (std::int64_t at = range.begin; amount != 0 && at < range.end; ++at) {
      items[at] -= static_cast<Integer>(amount);
    }
  });
}

void copy_integers(IntegerWriter to, IntegerReader from, std::int64_t count) {
  for_each_share(count, 6 * work_per_copied_byte, [&](PositionRange own) {
    convert_integers(to.from(own.begin), from.from(own.begin), own.size());
  });
}

} // namespace spardial::detail
