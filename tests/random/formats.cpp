#include "formats.hpp"

#include <spardial/format.hpp>

#include <algorithm>
#include <map>

namespace random_test {
namespace {

using spardial::Level;
using spardial::LevelKind;
using spardial::LevelPart;
using spardial::detail::make_tensor_type;
namespace level = spardial::level;

using Levels = std::vector<Level>;

Levels in_order(int rank, LevelKind first, LevelKind rest) {
  Levels levels;
  levels.reserve(rank);
  for (int dimension = 0; dimension < rank; ++dimension) {
    levels.push_back({dimension == 0 ? first : rest, dimension});
  }
  return levels;
}

Levels blocked(Random& random, int outer) {
  const auto sizes = random.weighted<std::array<int, 2>>(
      {{{2, 2}, 5}, {{3, 3}, 2}, {{2, 3}, 1}, {{4, 4}, 1}, {{1, 2}, 1}});
  return {level::dense(outer).blocks(sizes[outer]),
          level::compressed(1 - outer).blocks(sizes[1 - outer]), level::dense(0).within(sizes[0]),
          level::dense(1).within(sizes[1])};
}

Levels arbitrary_levels(Random& random, int rank) {
  Levels levels;
  for (int dimension = 0; dimension < rank; ++dimension) {
    const Level whole = level::dense(dimension);
    if (random.percent(rank == 1 ? 100 : 25)) {
      const int size = random.one_of({2, 2, 3, 4});
      levels.insert(levels.end(), {whole.blocks(size), whole.within(size)});
    } else {
      levels.push_back(whole);
    }
  }
  random.shuffle(levels);
  if (levels.back() == level::dense(levels.back().dimension).within(4) && random.percent(50)) {
    levels.back().kind = LevelKind::two_of_four;
    return levels;
  }
  bool in_list = false;
  for (Level& level : levels) {
    level.kind =
        in_list
            ? LevelKind::singleton
            : random.weighted<LevelKind>(
                  {{LevelKind::dense, 4}, {LevelKind::compressed, 4}, {LevelKind::repeated, 2}});
    in_list = in_list || level.kind == LevelKind::repeated;
  }
  return levels;
}

Levels users_levels(Random& random, int rank) {
  while (true) {
    Levels levels = arbitrary_levels(random, rank);
    const TensorType type = make_tensor_type(ElementType::f64, levels);
    if (type.is_sparse() && covers_each_dimension(type) && has_sound_level_kinds(type)) {
      return levels;
    }
  }
}

Levels sparse_levels(Random& random, int rank) {
  enum class Family : std::uint8_t { csr, csc, coo, csf, bsr, bsc, two_of_four, users };
  using enum Family;
  const int matrix = rank == 2 ? 1 : 0;
  switch (random.weighted<Family>({{csr, 50 * matrix},
                                   {csc, 16 * matrix},
                                   {coo, rank == 1 ? 0 : 9},
                                   {csf, rank == 1 ? 60 : 9},
                                   {bsr, 5 * matrix},
                                   {bsc, 2 * matrix},
                                   {two_of_four, 3 * matrix},
                                   {users, 6}})) {
  case csr:
    return {level::dense(0), level::compressed(1)};
  case csc:
    return {level::dense(1), level::compressed(0)};
  case coo:
    return in_order(rank, LevelKind::repeated, LevelKind::singleton);
  case csf:
    return in_order(rank, LevelKind::compressed, LevelKind::compressed);
  case bsr:
    return blocked(random, 0);
  case bsc:
    return blocked(random, 1);
  case two_of_four:
    return {level::dense(0), level::dense(1).blocks(4), level::two_of_four(1)};
  default:
    return users_levels(random, rank);
  }
}

} // namespace

TensorType draw_format(Random& random, ElementType element, int rank, bool sparse) {
  if (sparse) {
    return make_tensor_type(element, sparse_levels(random, rank));
  }
  Levels levels = in_order(rank, LevelKind::dense, LevelKind::dense);
  if (random.percent(25)) {
    random.shuffle(levels);
  }
  return make_tensor_type(element, levels);
}

bool is_two_of_four(const TensorType& type) {
  return type.rank > 0 && type.level(type.level_count - 1).kind == LevelKind::two_of_four;
}

bool is_csr(const TensorType& type) { return type.is_segmented() && type.level(0).dimension == 0; }

bool has_views(const TensorType& type) {
  if (!type.is_sparse()) {
    return type.rank <= 2;
  }
  return type.is_segmented() || (type.is_list() && type.rank == 2 && type.level(0).dimension == 0 &&
                                 type.index == type.offset);
}

bool blocks_divide(const TensorType& type, const Point& extents) {
  return std::all_of(type.levels.begin(), type.levels.begin() + type.level_count,
                     [&](Level level) { return extents[level.dimension] % level.block == 0; });
}

std::vector<std::vector<Point>> groups_of(const TensorType& type, const Point& extents,
                                          int first_level) {
  std::map<Point, std::size_t> numbers;
  std::vector<std::vector<Point>> groups;
  for_each_point(extents, [&](const Point& point) {
    Point path;
    for (int position = 0; position < first_level; ++position) {
      const Level level = type.level(position);
      const std::int64_t coordinate = point[level.dimension];
      path.push_back(level.part == LevelPart::within ? coordinate % level.block
                                                     : coordinate / level.block);
    }
    const std::size_t number = numbers.try_emplace(path, numbers.size()).first->second;
    groups.resize(numbers.size());
    groups[number].push_back(point);
  });
  return groups;
}

void fill_blocks(const TensorType& type, Values& values) {
  int first_level = type.level_count;
  while (first_level > 0 && type.level(first_level - 1).kind == LevelKind::dense) {
    --first_level;
  }
  if (first_level == type.level_count) {
    return;
  }
  const auto is_stored = [&](const Point& point) { return values[point].has_value(); };
  for (const auto& block : groups_of(type, values.extents, first_level)) {
    if (std::ranges::any_of(block, is_stored)) {
      for (const Point& point : block) {
        values[point] = values[point].value_or(Number{});
      }
    }
  }
}

} // namespace random_test
