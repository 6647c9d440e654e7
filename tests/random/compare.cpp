#include "compare.hpp"

#include "describe.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace random_test {
namespace {

auto fields_of(const spardial::detail::Axis& axis) {
  return std::tie(axis.extent, axis.stride, axis.offsets, axis.indices, axis.counts, axis.origin);
}

bool are_equal(const FullDescriptor& a, const FullDescriptor& b) {
  return a.head.values == b.head.values && a.head.size == b.head.size &&
         a.head.layout == b.head.layout &&
         std::ranges::equal(a.axes, b.axes, {}, fields_of, fields_of);
}

} // namespace

void compare(const std::string& name, const Values& expected, const Values& actual, bool padded) {
  if (expected.extents != actual.extents) {
    throw Failure(name + " has the extents " + describe(actual.extents) + ", not " +
                  describe(expected.extents));
  }
  for_each_point(expected.extents, [&](const Point& point) {
    const Cell& found = actual[point];
    const Cell wanted = padded && found ? expected[point].value_or(Number{}) : expected[point];
    if (wanted && found ? !admits(*wanted, found->value) : wanted || found) {
      throw Failure(name + " at " + describe(point) + " is " + describe(found) + ", not " +
                    describe(wanted) + "\n  found:" + describe(actual));
    }
  });
}

Snapshot::Snapshot(std::string name, const Tensor& tensor)
    : name_(std::move(name)), tensor_(tensor), descriptor_(tensor.descriptor()),
      arrays_(tensor.arrays()), owned_values_(tensor.is_view() ? Values() : decode(tensor).values) {
}

void Snapshot::check_unchanged() const {
  check_written_in_place({});
  if (!tensor_.is_view()) {
    compare(name_ + ", which must not change,", owned_values_, decode(tensor_).values);
  }
}

void Snapshot::check_written_in_place(const std::vector<std::byte*>& written) const {
  if (!are_equal(descriptor_, tensor_.descriptor())) {
    throw Failure(name_ + " has other arrays or extents than before");
  }
  if (!tensor_.is_view()) {
    return;
  }
  std::vector<Bytes> expected = arrays_;
  for (const std::byte* address : written) {
    std::copy_n(address, bytes_of(tensor_.type().element),
                expected.back().begin() + (address - tensor_.arrays().back().data()));
  }
  if (expected != tensor_.arrays()) {
    throw Failure(name_ + " was written where it must not change");
  }
}

} // namespace random_test
