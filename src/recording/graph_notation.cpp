// The stored names of all that a recorded graph holds, under the rules of ir/schema.hpp.
#include "ir/field_notation.hpp"
#include "recording/recorded_graph.hpp"

namespace spardial::detail {

constexpr auto names(Destination /*unused*/) {
  using enum Destination;
  return std::to_array<schema::Name<Destination>>(
      {{view, "view"}, {owner, "owner"}, {fresh, "fresh"}});
}

constexpr auto names(Overlap /*unused*/) {
  using enum Overlap;
  return std::to_array<schema::Name<Overlap>>(
      {{none, "none"}, {same, "same"}, {partial, "partial"}});
}

constexpr auto names(Placement /*unused*/) {
  using enum Placement;
  return std::to_array<schema::Name<Placement>>({{cpu, "cpu"}, {device, "device"}});
}

void fields(auto& field, RecordedNode& node) {
  auto& [operation, inputs, function, parameter, destination] = node;
  field("operation", operation);
  field("inputs", inputs);
  field("function", function, Function::add);
  field("parameter", parameter, 0);
  field("destination", destination, Destination::view);
}

void fields(auto& field, RecordedArgument& argument) {
  auto& [type, layout, text, overlaps] = argument;
  field("type", type);
  field("layout", layout);
  field("text", text);
  field("overlaps", overlaps);
}

void fields(auto& field, RecordedSizes& sizes) {
  auto& [extents, entries, first, product_keeps_zero, quotient_keeps_zero] = sizes;
  field("extents", extents);
  field("entries", entries, 0);
  field("first", first, 0);
  field("product_keeps_zero", product_keeps_zero, true);
  field("quotient_keeps_zero", quotient_keeps_zero, true);
}

void fields(auto& field, PlanOptions& options) {
  // A recording always has the sizes as they are.
  auto& [specialises_widths, placement, scales_norm, fuses_statements, sizes] = options;
  field("specialises_widths", specialises_widths, true);
  field("placement", placement, Placement::cpu);
  field("scales_norm", scales_norm, false);
  field("fuses_statements", fuses_statements, false);
}

void fields(auto& field, RecordedGraph& graph) {
  auto& [nodes, arguments, stored_types, wraps_integers, options, sizes] = graph;
  field("nodes", nodes);
  field("arguments", arguments);
  field("stored_types", stored_types);
  field("wraps_integers", wraps_integers, false);
  field("options", options);
  // The sizes come last, for without_sizes().
  field("sizes", sizes);
}

std::string to_notation(const RecordedGraph& graph) { return serialise(graph); }

std::string_view without_sizes(std::string_view notation) {
  return notation.substr(0, notation.rfind(" sizes="));
}

RecordedGraph parse_graph(std::string_view notation) {
  return deserialise<RecordedGraph>(notation);
}

} // namespace spardial::detail
