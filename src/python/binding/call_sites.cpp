#include "call_sites.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>
#include <unordered_map>

namespace spardial::python {
namespace {

#define SPARDIAL_NAMED(name) std::pair<std::string_view, decltype(name)>(#name, name)

template <class Table> auto look_up(const Table& table, std::string_view name) {
  for (const auto& [known, value] : table) {
    if (known == name) {
      return value;
    }
  }
  throw std::invalid_argument(fmt::format("no operation or function is called \"{}\"", name));
}

detail::Operation operation_named(std::string_view name) {
  using enum detail::Operation;
  static constexpr std::array table{SPARDIAL_NAMED(operand),
                                    SPARDIAL_NAMED(product),
                                    SPARDIAL_NAMED(transpose),
                                    SPARDIAL_NAMED(add),
                                    SPARDIAL_NAMED(subtract),
                                    SPARDIAL_NAMED(negate),
                                    SPARDIAL_NAMED(scale),
                                    SPARDIAL_NAMED(divide),
                                    SPARDIAL_NAMED(hadamard),
                                    SPARDIAL_NAMED(mask),
                                    SPARDIAL_NAMED(mask_complement),
                                    SPARDIAL_NAMED(scale_rows),
                                    SPARDIAL_NAMED(scale_cols),
                                    SPARDIAL_NAMED(sddmm),
                                    SPARDIAL_NAMED(einsum),
                                    SPARDIAL_NAMED(semiring_product),
                                    SPARDIAL_NAMED(reduce_rows),
                                    SPARDIAL_NAMED(reduce_cols),
                                    SPARDIAL_NAMED(reduce_all),
                                    SPARDIAL_NAMED(dot),
                                    SPARDIAL_NAMED(norm),
                                    SPARDIAL_NAMED(diagonal),
                                    SPARDIAL_NAMED(upper_triangle),
                                    SPARDIAL_NAMED(lower_triangle),
                                    SPARDIAL_NAMED(prune),
                                    SPARDIAL_NAMED(row_softmax),
                                    SPARDIAL_NAMED(map),
                                    SPARDIAL_NAMED(placeholder),
                                    SPARDIAL_NAMED(function)};
  return look_up(table, name);
}

struct LastingSite {
  std::vector<detail::Node> nodes;
  std::vector<detail::TensorType> types;
  detail::CallSite site;
};

} // namespace

detail::Function function_named(std::string_view name) {
  using enum detail::Function;
  static constexpr std::array table{
      SPARDIAL_NAMED(add),       SPARDIAL_NAMED(subtract),    SPARDIAL_NAMED(multiply),
      SPARDIAL_NAMED(divide),    SPARDIAL_NAMED(negate),      SPARDIAL_NAMED(min),
      SPARDIAL_NAMED(max),       SPARDIAL_NAMED(pow),         SPARDIAL_NAMED(sqrt),
      SPARDIAL_NAMED(exp),       SPARDIAL_NAMED(log),         SPARDIAL_NAMED(tanh),
      SPARDIAL_NAMED(sin),       SPARDIAL_NAMED(cos),         SPARDIAL_NAMED(abs),
      SPARDIAL_NAMED(real),      SPARDIAL_NAMED(imag),        SPARDIAL_NAMED(conj),
      SPARDIAL_NAMED(less),      SPARDIAL_NAMED(less_equal),  SPARDIAL_NAMED(equal),
      SPARDIAL_NAMED(not_equal), SPARDIAL_NAMED(logical_and), SPARDIAL_NAMED(logical_or),
      SPARDIAL_NAMED(select)};
  return look_up(table, name);
}

#undef SPARDIAL_NAMED

detail::CallSite& call_site(const std::vector<NamedNode>& nodes,
                            std::vector<detail::TensorType> types, bool owns_destination,
                            std::string_view texts) {
  // Never destroyed, since a daemon thread may be in a call while the process exits.
  static auto& sites = *new std::unordered_map<std::string, LastingSite>;

  std::vector<detail::Node> postfix;
  std::vector<int> key{owns_destination ? 1 : 0, static_cast<int>(nodes.size())};
  for (const auto& [operation, arity, function, input] : nodes) {
    const detail::Node node{operation_named(operation), arity, function_named(function), input};
    postfix.push_back(node);
    key.insert(key.end(),
               {static_cast<int>(node.operation), arity, static_cast<int>(node.function), input});
  }
  for (const detail::TensorType& type : types) {
    key.insert(key.end(),
               {static_cast<int>(type.element), static_cast<int>(type.index), type.level_count});
    for (const Level& level : std::span(type.levels).first(type.level_count)) {
      key.insert(key.end(), {static_cast<int>(level.kind), level.dimension, level.block});
    }
  }
  const auto [place, is_new] = sites.try_emplace(fmt::format("{};{}", fmt::join(key, ","), texts));
  LastingSite& lasting = place->second;
  if (is_new) {
    lasting.nodes = std::move(postfix);
    lasting.types = std::move(types);
    lasting.site.assignment = {lasting.nodes, lasting.types, owns_destination,
                               /*wraps_integers=*/true};
  }
  return lasting.site;
}

} // namespace spardial::python
