#include "segment.hpp"

#include "operand.hpp"
#include "unlocked.hpp"

#include <spardial/detail/foreign.hpp>

#include <algorithm>
#include <optional>

namespace spardial::python {
namespace {

namespace nb = nanobind;

std::vector<std::int64_t> extents_of(std::span<const Tensor> tensors, const auto& parameters) {
  std::vector<std::int64_t> extents;
  extents.reserve(2 * tensors.size());
  for (std::size_t k = 0; k < tensors.size(); ++k) {
    const int rank = parameters[k].source == "range" ? 1 : tensors[k].type().stored.rank;
    for (int dimension = 0; dimension < rank; ++dimension) {
      extents.push_back(tensors[k].descriptor().axis(dimension).extent);
    }
  }
  return extents;
}

std::vector<const Tensor*> addresses_of(std::span<const Tensor> tensors) {
  std::vector<const Tensor*> addresses(tensors.size());
  std::ranges::transform(tensors, addresses.begin(), [](const Tensor& own) { return &own; });
  return addresses;
}

nb::object as_object(const Tensor& result, bool has_zero) {
  if (!result.type().stored.is_sparse()) {
    return result.values();
  }
  nb::list shape;
  for (const std::int64_t extent : result.type().shape()) {
    shape.append(extent);
  }
  return nb::make_tuple(result.arrays(), nb::tuple(shape), !result.descriptor().layout.unordered,
                        has_zero);
}

} // namespace

Segment::Segment(Executable executable, const std::vector<Operand>& operands,
                 std::vector<bool> seeks_zeros, bool pins_extents)
    : executable_(std::move(executable)), seeks_zeros_(std::move(seeks_zeros)) {
  std::vector<Tensor> tensors;
  for (const auto& [object, source, use] : operands) {
    parameters_.push_back({source, use});
    tensors.push_back(read_operand(object, source));
  }
  const std::vector<std::int64_t> extents = extents_of(tensors, parameters_);
  for (const std::int64_t extent : extents) {
    const auto first = std::ranges::find(extents, extent) - extents.begin();
    // Extents of 0 and 1 broadcast and reduce in ways of their own.
    extents_.push_back(
        {pins_extents || extent <= 1 ? extent : -1, static_cast<std::size_t>(first)});
  }
}

bool Segment::has_extents(std::span<const Tensor> tensors) const {
  const std::vector<std::int64_t> extents = extents_of(tensors, parameters_);
  return std::ranges::equal(extents, extents_, [&](std::int64_t extent, const ExtentGuard& guard) {
    return guard.exact < 0 ? extent > 1 && extent == extents[guard.first] : extent == guard.exact;
  });
}

// The graph takes its operands for distinct, and orders its reads and writes accordingly.
bool Segment::may_write(std::span<const Tensor> tensors) const {
  for (std::size_t k = 0; k < tensors.size(); ++k) {
    const detail::Descriptor& target = tensors[k].descriptor();
    const auto overlaps = [&](const Tensor& other) {
      const detail::Descriptor& own = other.descriptor();
      return &own != &target && own.begin < target.end && target.begin < own.end;
    };
    if (parameters_[k].use == Use::writes &&
        (target.layout.has_repeats || std::ranges::any_of(tensors, overlaps))) {
      return false;
    }
  }
  return true;
}

std::optional<std::vector<Tensor>> Segment::read(const nb::args& objects) const {
  if (objects.size() != parameters_.size()) {
    throw nb::type_error("segment: it takes one object for each operand");
  }
  std::vector<Tensor> tensors;
  tensors.reserve(parameters_.size());
  for (const Parameter& parameter : parameters_) {
    const std::size_t position = tensors.size();
    try {
      tensors.push_back(read_operand(objects[position], parameter.source));
    } catch (const Unreadable&) {
      return std::nullopt;
    }
    if (tensors.back().type().stored != executable_.argument_types()[position].stored) {
      return std::nullopt;
    }
  }
  if (!has_extents(tensors) || !may_write(tensors)) {
    return std::nullopt;
  }
  return tensors;
}

bool Segment::check_contents(std::span<Tensor> tensors, std::span<std::int64_t> verdicts) const {
  for (std::size_t k = 0; k < tensors.size(); ++k) {
    if (const Use use = parameters_[k].use; use == Use::gathers) {
      tensors[k].defer_check(verdicts[k]);
    } else if (use != Use::measures) {
      tensors[k].check_contents(use == Use::scans);
      if (use == Use::relies && tensors[k].descriptor().layout.unordered) {
        return false;
      }
    }
  }
  return true;
}

nb::object Segment::run(const nb::args& objects) const {
  std::optional<std::vector<Tensor>> tensors = read(objects);
  std::optional<std::vector<Tensor>> results;
  std::vector<bool> has_zeros;
  if (tensors) {
    const Unlocked unlocked;
    const detail::LeanPool lean;
    std::vector<std::int64_t> verdicts(parameters_.size());
    if (check_contents(*tensors, verdicts)) {
      results = executable_.run(addresses_of(*tensors));
      if (std::ranges::count(seeks_zeros_, true) > 0) {
        for (const Tensor& result : *results) {
          has_zeros.push_back(seeks_zeros_[has_zeros.size()] &&
                              detail::stores_zero(result.type().stored, result.descriptor()));
        }
      }
    }
  }
  if (!results) {
    return nb::none();
  }
  nb::list made;
  for (std::size_t k = 0; k < results->size(); ++k) {
    made.append(as_object((*results)[k], !has_zeros.empty() && has_zeros[k]));
  }
  return made;
}

nb::object Segment::explain(const nb::args& objects) const {
  std::optional<std::vector<Tensor>> tensors = read(objects);
  std::vector<std::int64_t> verdicts(parameters_.size());
  if (!tensors || !check_contents(*tensors, verdicts)) {
    return nb::none();
  }
  return nb::str(executable_.explain(addresses_of(*tensors), detail::Stage::linalg).c_str());
}

} // namespace spardial::python
