#include "case_generator.hpp"

#include "data_generator.hpp"
#include "expectation.hpp"
#include "expression_generator.hpp"
#include "formats.hpp"
#include "reference.hpp"
#include "structure_generator.hpp"

#include <algorithm>
#include <optional>

namespace random_test {
namespace {

constexpr std::size_t max_iterations = 12'000;
constexpr std::size_t max_long_iterations = 200'000;
constexpr int attempts_per_round = 12;

Point extents_of(const Shape& shape, const Point& dimensions) {
  Point extents;
  for (const std::size_t dimension : shape) {
    extents.push_back(dimensions[dimension]);
  }
  return extents;
}

void draw_numbers(Random& random, Expression& expression) {
  if (expression.leaf == Leaf::number) {
    Complex value = random.one_of(expression.choices);
    if (is_complex(expression.element) && value != Complex() && random.percent(70)) {
      value.imag(random.between(-2, 2));
    }
    expression.number = convert(exactly(value), expression.element);
  }
  for (Expression& child : expression.children) {
    draw_numbers(random, child);
  }
}

// The text is an argument too, so a plan must not outlive it.
void transpose_einsum(Expression& einsum) {
  Subscripts& subscripts = einsum.children[0].subscripts;
  if (subscripts.output.size() > 1 && subscripts.output[0] != '0') {
    std::ranges::reverse(subscripts.output);
    subscripts.implicit = false;
  }
}

class CaseGenerator {
public:
  explicit CaseGenerator(Random& random) : random_(random), blueprint_(draw_blueprint(random)) {
    case_.destination_type = blueprint_.destination.type;
    case_.owns_destination = blueprint_.owns_destination;
    for (const Slot& slot : blueprint_.slots) {
      case_.operand_types.push_back(slot.type);
    }
  }

  // Nothing, if no data turns up that gives the expression one right answer.
  std::optional<Case> generate() {
    for (int rounds = random_.between(2, 3); rounds > 0; --rounds) {
      bool added = false;
      for (int attempt = 0; attempt < attempts_per_round && !added; ++attempt) {
        added = try_round();
      }
      if (!added) {
        return std::nullopt;
      }
    }
    return std::move(case_);
  }

private:
  // A new layout costs a kernel, so later rounds mostly keep the old.
  bool changes() { return case_.rounds.empty() || random_.percent(12); }

  Point draw_dimensions() {
    const int empty = random_.percent(12) ? 40 : 0;
    const int wide = random_.percent(25) ? 50 : 0;
    Point extents;
    while (extents.size() < blueprint_.dimensions.size()) {
      const int extent = random_.weighted<int>({{0, empty},
                                                {1, 7},
                                                {random_.between(2, 9), 93},
                                                {random_.one_of({16, 19, 33, 64, 70}), wide}});
      add_extent(extent, extents);
    }
    return extents;
  }

  // The next dimension gets about this extent, unless it follows from another.
  void add_extent(std::int64_t extent, Point& extents) {
    const Dimension& dimension = blueprint_.dimensions[extents.size()];
    if (dimension.at_least) {
      extent = std::max(extent, extents[*dimension.at_least]);
    }
    extent = dimension.whole
                 ? draw_share(random_, blueprint_.dimensions, extents)
                 : (extent + dimension.multiple - 1) / dimension.multiple * dimension.multiple;
    if (extent < 0 || extent % dimension.multiple != 0) {
      throw Undecided();
    }
    extents.push_back(extent);
  }

  // One dimension that the result lacks is long. None if it has them all.
  std::optional<Point> draw_long_dimensions() {
    const std::size_t chosen = random_.below(blueprint_.dimensions.size());
    if (std::ranges::count(blueprint_.destination.shape, chosen) > 0) {
      return std::nullopt;
    }
    Point extents;
    while (extents.size() < blueprint_.dimensions.size()) {
      add_extent(extents.size() == chosen ? random_.between(20'000, 50'000) : random_.between(1, 3),
                 extents);
    }
    return extents;
  }

  // In a product of three, the order decides whether extreme values overflow on the way.
  Data draw_kind_of_data(const Round& round) {
    const Operation root = round.expression.operation;
    if (root >= Operation::reduce_rows && root <= Operation::norm && blueprint_.slots.size() <= 2 &&
        random_.percent(root == Operation::norm ? 60 : 15)) {
      return random_.one_of({Data::huge, Data::tiny});
    }
    const bool favours_special = round.alias != Alias::none || is_integer(round.expression.element);
    return random_.percent(favours_special ? 35 : 18) ? Data::special : Data::small_integers;
  }

  void choose_alias(Round& round, bool renews) {
    if (!renews) {
      round.alias = case_.rounds.back().alias;
      round.partner = case_.rounds.back().partner;
      return;
    }
    const std::size_t candidate = round.originals[random_.below(round.originals.size())];
    const TensorType& type = case_.operand_types[candidate];
    const TensorType& destination = case_.destination_type;
    if (blueprint_.partner && random_.percent(70)) {
      const bool can_view = destination.is_sparse() || has_views(destination);
      round.alias = can_view && random_.percent(25) ? Alias::twin : Alias::same;
      round.partner = *blueprint_.partner;
    } else if (has_views(type) && type.element == destination.element && destination.rank > 0 &&
               random_.percent(destination.is_sparse() ? 8 : 25)) {
      round.alias = Alias::overlap;
      round.partner = candidate;
    }
  }

  Placement destination_placement() {
    const TensorType& type = case_.destination_type;
    if (case_.owns_destination) {
      return {};
    }
    Placement placement = draw_placement(random_, type, true);
    placement.is_view |= !type.is_sparse();
    return placement;
  }

  Placement operand_placement(const TensorType& type) {
    const bool optimizes = is_csr(type) && random_.percent(blueprint_.is_for_optimize ? 95 : 15);
    return optimizes ? draw_optimized_placement(random_) : draw_placement(random_, type, false);
  }

  void arrange(Round& round) {
    const Round* last = case_.rounds.empty() ? nullptr : &case_.rounds.back();
    for (std::size_t slot = 0; slot < blueprint_.slots.size(); ++slot) {
      round.originals.push_back(random_.percent(80) ? blueprint_.slots[slot].original : slot);
      round.operands.push_back({{},
                                last == nullptr || changes()
                                    ? operand_placement(case_.operand_types[slot])
                                    : last->operands[slot].placement});
    }
    round.destination.placement =
        last == nullptr || changes() ? destination_placement() : last->destination.placement;
    choose_alias(round, last == nullptr || random_.percent(30));
    round.partner = round.originals[round.partner];
    Placement& partner = round.operands[round.partner].placement;
    if (round.alias == Alias::overlap) {
      partner.is_view = true;
      partner.optimized = false;
    } else if (round.alias != Alias::none) {
      partner = round.destination.placement;
    }
  }

  void draw_operands(Round& round, const Point& dimensions, Data data) {
    for (std::size_t slot = 0; slot < blueprint_.slots.size(); ++slot) {
      Operand& operand = round.operands[slot];
      if (round.originals[slot] == slot) {
        const Point extents = extents_of(blueprint_.slots[slot].shape, dimensions);
        operand.values =
            draw_values(random_, case_.operand_types[slot], extents, operand.placement, data);
      } else {
        operand = round.operands[round.originals[slot]];
      }
    }
  }

  Point other_extents(int least, int most) {
    const TensorType& type = case_.destination_type;
    Point extents(type.rank);
    for (int position = 0; position < type.level_count; ++position) {
      const spardial::Level level = type.level(position);
      extents[level.dimension] = std::int64_t{level.block} * random_.between(least, most);
    }
    return extents;
  }

  Values old_contents(const Round& round, const Values& result) {
    const TensorType& type = case_.destination_type;
    if (round.alias == Alias::same || round.alias == Alias::twin) {
      return round.operands[round.partner].values;
    }
    Values required(result.extents, true);
    if (!blocks_divide(type, result.extents) || random_.percent(case_.owns_destination ? 50 : 2)) {
      const bool needs_room = round.alias == Alias::overlap && type.rank <= 2;
      const int most = random_.percent(40) ? 0 : 3;
      required = Values(needs_room ? other_extents(9, 20) : other_extents(0, most), true);
    } else if (!case_.owns_destination && type.is_sparse() && random_.percent(95)) {
      required = made_sparse(result);
    }
    return draw_old_contents(random_, type, required);
  }

  bool try_round() try {
    const bool sums_floats =
        real_type(computed_type(blueprint_.expression.element)) == ElementType::f32;
    const std::optional<Point> long_ones =
        random_.percent(sums_floats ? 25 : 2) ? draw_long_dimensions() : std::nullopt;
    const Point dimensions = long_ones.value_or(
        case_.rounds.empty() || random_.percent(65) ? draw_dimensions() : last_dimensions_);
    if (std::ranges::any_of(blueprint_.loop_nests, [&](const Shape& loops) {
          return volume_of(extents_of(loops, dimensions)) >
                 (long_ones ? max_long_iterations : max_iterations);
        })) {
      return false;
    }
    const auto is_too_large = [&](const Slot& slot) {
      return volume_of(extents_of(slot.shape, dimensions)) > max_long_iterations;
    };
    if (long_ones && std::ranges::any_of(blueprint_.slots, is_too_large)) {
      return false;
    }
    Round round;
    round.expression = blueprint_.expression;
    draw_numbers(random_, round.expression);
    if (round.expression.operation == Operation::einsum && case_.owns_destination && changes()) {
      transpose_einsum(round.expression);
    }
    arrange(round);
    draw_operands(round, dimensions, long_ones ? Data::tenths : draw_kind_of_data(round));
    round.layout_seed = random_.bits();
    draw_indices(random_, round.expression, dimensions);
    const Reference reference = compute_reference(round, case_.destination_type.is_sparse());
    round.may_cancel = reference.is_plain;
    round.destination.values = old_contents(round, reference.values);
    round.expected = expect(case_, round, reference.values);
    // An error tests little, so most are drawn again.
    if (round.expected.outcome != Outcome::result && random_.percent(60)) {
      return false;
    }
    last_dimensions_ = dimensions;
    case_.rounds.push_back(std::move(round));
    return true;
  } catch (const Undecided&) {
    return false;
  }

  Random& random_;
  Blueprint blueprint_;
  Case case_;
  Point last_dimensions_;
};

} // namespace

Case generate_case(std::uint64_t seed) {
  Random random(seed);
  while (true) {
    if (std::optional<Case> generated = CaseGenerator(random).generate()) {
      generated->seed = seed;
      return std::move(*generated);
    }
  }
}

} // namespace random_test
