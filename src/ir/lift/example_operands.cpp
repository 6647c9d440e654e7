// Chooses extents for the arguments of a function of Linalg, so that it can be planned without
// data.
#include "ir/lift/lift.hpp"
#include "ir/lift/lift_function.hpp"

#include <map>
#include <numeric>

namespace spardial::detail {
namespace {

constexpr std::int64_t long_extent = 4096;
constexpr std::int64_t entries_per_row = 16;

/// Sets of extents that differ by known amounts. An extent is named by a pair of numbers.
class RelatedExtents {
public:
  using Name = std::pair<int, int>;

  /// The extent 0. Those in its set are fixed.
  static constexpr Name zero{-1, -1};

  /// An extent, as the first of its set plus a distance.
  [[nodiscard]] std::pair<Name, std::int64_t> find(Name name) const {
    std::int64_t distance = 0;
    for (auto link = links_.find(name); link != links_.end(); link = links_.find(name)) {
      name = link->second.first;
      distance = wrapping_sum(distance, link->second.second);
    }
    return {name, distance};
  }

  /// Says that a = b + distance, unless the two are related already. Lifting reports a conflict.
  void relate(Name a, Name b, std::int64_t distance) {
    const auto [first_of_a, to_a] = find(a);
    const auto [first_of_b, to_b] = find(b);
    const std::int64_t between = wrapping_sum(wrapping_sum(to_b, distance), to_a, -1);
    if (first_of_a != first_of_b && first_of_a != zero) {
      links_[first_of_a] = {first_of_b, between};
    } else if (first_of_a != first_of_b) {
      links_[first_of_b] = {first_of_a, wrapping_sum(0, between, -1)};
    }
  }

private:
  // Static extents may be as large as their type.
  static std::int64_t wrapping_sum(std::uint64_t a, std::uint64_t b, std::int64_t sign = 1) {
    return static_cast<std::int64_t>(sign > 0 ? a + b : a - b);
  }

  std::map<Name, std::pair<Name, std::int64_t>> links_;
};

// A dimension is named by its value and its number, and a loop by its statement's value and a
// negative number.
RelatedExtents::Name loop_name(const Statement& statement, int loop) {
  return {statement.argument(0), -1 - loop};
}

void relate_loops(const ImportedStatement& imported, RelatedExtents& extents) {
  const Statement& statement = imported.statement;
  for (int id = 0; id < std::ssize(statement.tensors); ++id) {
    const Access& tensor = statement.tensors[id];
    for (int dimension = 0; dimension < tensor.type.rank && !tensor.is_gathered(); ++dimension) {
      extents.relate({statement.argument(id), dimension},
                     loop_name(statement, tensor.loops[dimension]), 0);
    }
  }
  for (int dimension = 0; dimension < statement.result().type.rank; ++dimension) {
    const auto [value, number, offset] = imported.extents[dimension];
    const RelatedExtents::Name own{statement.argument(0), dimension};
    if (value >= 0) {
      extents.relate(own, {value, static_cast<int>(number)}, offset);
    } else if (number != dynamic_extent && offset == 0) {
      extents.relate(own, RelatedExtents::zero, number);
    }
  }
}

// A tensor that is read at offsets is just long enough for the greatest, if nothing else decides.
void relate_offsets(const ImportedFunction& function, RelatedExtents& extents) {
  std::multimap<std::int64_t, std::pair<RelatedExtents::Name, RelatedExtents::Name>, std::greater<>>
      offsets;
  for (const ImportedStatement& imported : function.statements) {
    const Statement& statement = imported.statement;
    for_each_node(statement.formula, [&](const Formula& node) {
      for (int dimension = 0; node.is(Kind::gather) && dimension < std::ssize(node.operands);
           ++dimension) {
        if (const auto offset = as_offset(node.operands[dimension]);
            offset && offset->loop != no_loop) {
          offsets.insert(
              {offset->distance,
               {{statement.argument(node.id), dimension}, loop_name(statement, offset->loop)}});
        }
      }
    });
  }
  for (const auto& [distance, names] : offsets) {
    extents.relate(names.first, names.second, distance);
  }
}

void fix_sparse_extents(const ImportedFunction& function, RelatedExtents& extents) {
  std::vector<TensorType> types;
  std::ranges::transform(function.arguments, std::back_inserter(types), &ImportedArgument::type);
  for (const ImportedStatement& imported : function.statements) {
    types.push_back(imported.statement.result().type);
  }
  // For each set, one of its members, and the least number that all its blocks divide.
  std::map<RelatedExtents::Name, std::pair<RelatedExtents::Name, std::int64_t>> sets;
  for (int value = 0; value < std::ssize(types); ++value) {
    for (int level = 0; types[value].is_sparse() && level < types[value].level_count; ++level) {
      const RelatedExtents::Name name{value, types[value].level(level).dimension};
      std::int64_t& block =
          sets.try_emplace(extents.find(name).first, name, 1).first->second.second;
      block = std::lcm(std::min<std::int64_t>(block, 1LL << 31U), types[value].level(level).block);
    }
  }
  for (const auto& [first, set] : sets) {
    const auto [member, block] = set;
    extents.relate(member, RelatedExtents::zero, (long_extent + block - 1) / block * block);
  }
}

} // namespace

std::vector<const Descriptor*> example_operands(const ImportedFunction& function,
                                                std::int64_t width, ArgumentStore& store) {
  RelatedExtents extents;
  for (int value = 0; value < std::ssize(function.arguments); ++value) {
    const Shape& declared = function.arguments[value].extents;
    for (int dimension = 0; dimension < std::ssize(declared); ++dimension) {
      if (declared[dimension] != dynamic_extent) {
        extents.relate({value, dimension}, RelatedExtents::zero, declared[dimension]);
      }
    }
  }
  for (const ImportedStatement& statement : function.statements) {
    relate_loops(statement, extents);
  }
  relate_offsets(function, extents);
  fix_sparse_extents(function, extents);

  std::vector<const Descriptor*> operands;
  for (int value = 0; value < std::ssize(function.arguments); ++value) {
    const TensorType& type = function.arguments[value].type;
    // A number may be the extent of an output.
    Shape shape(std::max(type.rank, 1));
    double elements = 1;
    for (int dimension = 0; dimension < std::ssize(shape); ++dimension) {
      extents.relate({value, dimension}, RelatedExtents::zero, width);
      shape[dimension] = std::max<std::int64_t>(extents.find({value, dimension}).second, 0);
      elements *= static_cast<double>(shape[dimension]);
    }
    const auto first_extent = static_cast<double>(shape[0]);
    const double entries =
        std::min(elements, type.is_sparse() ? entries_per_row * first_extent : 0x1p62);
    operands.push_back(type.rank == 0
                           ? &store.number(type.element, first_extent)
                           : &store.tensor(shape, owned_layout(type),
                                           static_cast<std::int64_t>(std::min(entries, 0x1p62))));
  }
  return operands;
}

} // namespace spardial::detail
