// spardial info: what a file holds, and how optimize would lay it out.
#include "side_files.hpp"
#include "spy.hpp"
#include "structure.hpp"
#include "subcommands.hpp"
#include "tensor_files.hpp"
#include "terminal/progress_bar.hpp"

#include <spardial/optimize.hpp>

#include <fmt/format.h>

#include <limits>
#include <memory>

namespace spardial::cli {
namespace {

struct InfoOptions {
  std::string file;
  InputOptions input;
  std::string picture;
  int width = 0;
  bool json = false;
};

void report_values(const AnyTensor& list, Report& report) {
  double elements = 1;
  for (const std::int64_t extent : list.extents()) {
    elements *= static_cast<double>(extent);
  }
  std::int64_t zeros = 0;
  for (std::int64_t entry = 0; entry < list.size(); ++entry) {
    zeros += list.value(entry) == 0.0L ? 1 : 0;
  }
  report.add_number("density", static_cast<double>(list.size()) / elements);
  report.add_count("stored_zeros", zeros);
}

void report_layout(const AnyTensor& list, int width, Report& report) {
  if (is_hypersparse(list)) {
    report.add_text("layout", "not inspected: the extents dwarf the entries, which suits DCSR");
    return;
  }
  const AnyTensor csr = as_csr(list);
  const detail::PackedHandle packed = detail::pack_matrix(csr.type, csr.storage.head, {width});
  report.add_text("layout", detail::describe_packing(packed->head));
  report.add_count("layout_bytes", detail::packed_bytes(packed->head));
}

Report inspect(const InfoOptions& options) {
  const Inputs inputs = load({&options.file, 1}, options.input, detail::ReadTarget::Levels::list);
  const AnyTensor& list = inputs.tensors.front();
  if (!options.picture.empty() && list.type.rank != 2) {
    throw ShapeError(
        fmt::format("{} has rank {}, but --spy draws only matrices", options.file, list.type.rank));
  }
  const ProgressBar bar("inspecting " + options.file);
  Report report = summary_of(list);
  report_values(list, report);
  if (list.type.rank == 2) {
    report_rows(list, report);
    report_band(list, report);
    report_symmetry(list, report);
    report_layout(list, options.width, report);
  }
  if (!options.picture.empty()) {
    detail::write_whole_file("--spy", options.picture, spy_picture(list));
  }
  save_node_map(options.input.node_map, inputs.nodes);
  return report;
}

} // namespace

void add_info(CLI::App& app) {
  const auto options = std::make_shared<InfoOptions>();
  CLI::App* command = app.add_subcommand("info", "Describe the matrix or tensor in a file");
  command->add_option("file", options->file, "Any that convert reads")->required();
  command->add_flag("--json", options->json, "Print JSON");
  command->add_option("--spy", options->picture, "Draw the pattern into this PNG file");
  command
      ->add_option("--width", options->width,
                   "Give the layout for dense matrices of this width, not for vectors")
      ->check(CLI::Range(0, std::numeric_limits<int>::max()));
  add_input_options(*command, options->input);
  command->callback([options] {
    refuse_to_replace_other("--spy", options->picture, "\x89PNG");
    check_node_map(options->input.node_map, options->picture);
    inspect(*options).print(options->json);
  });
}

} // namespace spardial::cli
