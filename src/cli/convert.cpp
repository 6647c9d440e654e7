// spardial convert: a file in another format.
#include "side_files.hpp"
#include "subcommands.hpp"
#include "tensor_files.hpp"

#include <memory>

namespace spardial::cli {
namespace {

struct ConvertOptions {
  std::string file;
  InputOptions input;
  OutputOptions output;
};

} // namespace

void add_convert(CLI::App& app) {
  const auto options = std::make_shared<ConvertOptions>();
  CLI::App* command = app.add_subcommand("convert", "Write a file in another format");
  command->add_option("input", options->file, "A matrix, a tensor or a graph; see --from")
      ->required();
  command->add_option("output", options->output.path, ".mtx, .tns or .npz; .gz compresses text")
      ->required();
  add_input_options(*command, options->input);
  add_output_options(*command, options->output);
  command->callback([options] {
    check_output(options->output, 0);
    check_node_map(options->input.node_map, options->output.path);
    const Inputs inputs =
        load({&options->file, 1}, options->input, detail::ReadTarget::Levels::as_in_file);
    save(inputs.tensors.front(), options->output);
    save_node_map(options->input.node_map, inputs.nodes);
  });
}

} // namespace spardial::cli
