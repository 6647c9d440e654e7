// The call sites of graphs that are built at run time.
#include "ir/serialise.hpp"
#include "support/fork_guard.hpp"

#include <spardial/detail/graph_builder.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <mutex>
#include <unordered_map>

namespace spardial::detail {
namespace {

struct OwnedSite {
  explicit OwnedSite(const Graph& graph) : builder(GraphBuilder::with_arguments_of(graph)) {
    for (const Node& node : graph.nodes) {
      const std::span<const int> inputs = graph.inputs_of(node);
      builder.add(node, {inputs.begin(), inputs.end()});
    }
    site.graph = builder.graph();
  }

  GraphBuilder builder;
  CallSite site;
};

struct SiteRegistry {
  std::mutex mutex;
  std::unordered_map<std::string, OwnedSite> sites;
};

std::string structure_of(const Graph& graph) {
  std::string key = graph.wraps_integers ? "wraps" : "";
  for (const Node& node : graph.nodes) {
    fmt::format_to(std::back_inserter(key), "({} {} {} {} {})", fmt::underlying(node.operation),
                   fmt::underlying(node.function), fmt::underlying(node.destination),
                   node.parameter, fmt::join(graph.inputs_of(node), " "));
  }
  for (const std::span<const TensorType> types : {graph.types, graph.stored_types}) {
    for (const TensorType& type : types) {
      key += serialise(type);
    }
    key += ';';
  }
  return key;
}

} // namespace

CallSite& call_site(const Graph& graph, std::string_view tags) {
  std::string key = structure_of(graph).append(tags);
  const ForkGuard guard;
  // Never destroyed, since a host's static destructors may still call the library.
  static auto* const registry = new SiteRegistry;
  const std::lock_guard lock(registry->mutex);
  return registry->sites.try_emplace(std::move(key), graph).first->second.site;
}

} // namespace spardial::detail
