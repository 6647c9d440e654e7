// spardial eval: an einsum, or a function of Linalg, of files.
#include "formats.hpp"
#include "indices.hpp"
#include "linalg/linalg_call.hpp"
#include "side_files.hpp"
#include "statement.hpp"
#include "subcommands.hpp"
#include "tensor_files.hpp"
#include "terminal/progress_bar.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <memory>

namespace spardial::cli {
namespace {

struct EvalOptions {
  std::string subscripts;
  std::vector<std::string> files;
  std::string result;
  std::string index = "i32";
  InputOptions input;
  OutputOptions output;
};

using Operands = std::vector<std::reference_wrapper<const AnyTensor>>;

/// With `may_take`, the file may be left without its arrays.
AnyTensor as_operand(AnyTensor& file, std::size_t indices, detail::ElementType min_index,
                     bool may_take) {
  const std::vector<int> dimensions = used_dimensions(file.extents(), static_cast<int>(indices));
  const detail::ElementType index = std::max(min_index, narrowest_index(file));
  if (file.type.is_sparse()) {
    if (dimensions.empty()) {
      return reshaped(from_list(file, std::array{0}, "dense", index), {});
    }
    return from_list(file, dimensions,
                     dimensions.size() == 2 && !is_hypersparse(file) ? "csr" : "csf", index);
  }
  if (std::ssize(dimensions) == file.type.rank) {
    return may_take ? std::move(file) : reshaped(file, file.extents());
  }
  return reshaped(file, std::vector(dimensions.size(), file.size()));
}

/// As an einsum inside a larger expression is.
bool is_sparse_result(const Indices& indices, const Operands& operands) {
  std::string spanned;
  bool are_all_sparse = true;
  for (std::size_t k = 0; k < std::min(operands.size(), indices.operands.size()); ++k) {
    const detail::TensorType& type = operands[k].get().type;
    spanned += type.is_sparse() ? indices.operands[k] : "";
    are_all_sparse = are_all_sparse && (type.is_sparse() || type.rank == 0);
  }
  return indices.result.find_first_not_of(spanned) == std::string::npos &&
         (indices.result.size() > 1 || are_all_sparse);
}

AnyTensor empty_result(const EvalOptions& options, const Indices& indices,
                       const Operands& operands) {
  std::vector<detail::ElementType> elements;
  detail::ElementType index = parse_element(options.index);
  bool has_cheap_rows = true;
  for (const AnyTensor& operand : operands) {
    elements.push_back(operand.type.element);
    index = std::max(index, narrowest_index(operand));
    has_cheap_rows = has_cheap_rows && !(operand.type.is_sparse() && is_hypersparse(operand));
  }
  const int rank = static_cast<int>(indices.result.size());
  const bool is_sparse = rank > 0 && (options.result.empty() ? is_sparse_result(indices, operands)
                                                             : options.result == "sparse");
  const char* const sparse_format = rank == 2 && has_cheap_rows ? "csr" : "csf";
  return {parse_format(is_sparse ? sparse_format : "dense", rank, detail::sum_type(elements), index)
              .type,
          std::vector<std::int64_t>(rank)};
}

void compute_and_save(const EvalOptions& options, const Indices& indices) {
  // A file that stands twice, as in a square, is read once.
  std::vector<std::string> paths;
  std::vector<std::pair<std::size_t, std::size_t>> uses;
  for (const std::string& path : options.files) {
    const auto file = static_cast<std::size_t>(std::ranges::find(paths, path) - paths.begin());
    if (file == paths.size()) {
      paths.push_back(path);
    }
    // The runtime refuses a file too many, whatever its rank.
    const std::size_t rank =
        uses.size() < indices.operands.size() ? indices.operands[uses.size()].size() : 2;
    uses.emplace_back(file, rank);
  }
  Inputs inputs = load(paths, options.input, detail::ReadTarget::Levels::as_in_file);
  std::map<std::pair<std::size_t, std::size_t>, AnyTensor> converted;
  for (const auto& use : uses) {
    converted.try_emplace(use);
  }
  for (auto use = converted.begin(); use != converted.end(); ++use) {
    const auto [file, rank] = use->first;
    const bool is_last = std::next(use) == converted.end() || std::next(use)->first.first != file;
    use->second = as_operand(inputs.tensors[file], rank, parse_element(options.index), is_last);
    if (is_last) {
      inputs.tensors[file] = AnyTensor();
    }
  }
  Operands operands;
  for (const auto& use : uses) {
    operands.emplace_back(converted.at(use));
  }

  const ProgressBar bar("computing " + options.subscripts);
  std::string characters = options.subscripts;
  detail::Descriptor text;
  text.values = characters.data();
  text.size = std::ssize(characters);
  std::vector<Argument> arguments{{{detail::element_type_of<char>()}, text}};
  for (const AnyTensor& operand : operands) {
    arguments.emplace_back(operand);
  }
  AnyTensor result = empty_result(options, indices, operands);
  Statement(result, detail::Operation::einsum, arguments).run();
  save(result, options.output);
  save_node_map(options.input.node_map, inputs.nodes);
}

void run_linalg_and_save(const EvalOptions& options) {
  const detail::LinalgFunction function(options.subscripts);
  const detail::TensorType type = function.result_type();
  check_output(options.output, type.rank);
  check_node_map(options.input.node_map, options.output.path);
  const Inputs inputs = load_arguments(function, options.files, options.input);
  std::vector<const detail::Descriptor*> operands;
  operands.reserve(inputs.tensors.size());
  for (const AnyTensor& tensor : inputs.tensors) {
    operands.push_back(&tensor.storage.head);
  }
  const ProgressBar bar("computing " + options.subscripts);
  AnyTensor result(type, std::vector<std::int64_t>(type.rank));
  function.run(result.storage.head, operands.data());
  save(result, options.output);
  save_node_map(options.input.node_map, inputs.nodes);
}

} // namespace

void add_eval(CLI::App& app) {
  const auto options = std::make_shared<EvalOptions>();
  CLI::App* command =
      app.add_subcommand("eval", "Compute an einsum, or a function of Linalg, of files");
  command
      ->add_option("subscripts", options->subscripts,
                   "In NumPy's notation, as in \"ij,j->i\"; or a .mlir file")
      ->required();
  command->add_option("files", options->files,
                      "One for each operand; n x 1 serves as a vector.\nA scalar argument of a "
                      ".mlir file may be a number");
  command->add_option("-o,--output", options->output.path,
                      "A .mtx, .tns or .npz file (default: Matrix Market on standard output)");
  command->add_option("--result", options->result, "How the result is stored (default: inferred)")
      ->check(CLI::IsMember(std::vector<std::string>{"dense", "sparse"}));
  command->add_option("--index", options->index, "i64 for a result of 2^31 entries or more")
      ->check(CLI::IsMember(std::vector<std::string>{"i32", "i64"}));
  add_input_options(*command, options->input);
  add_output_options(*command, options->output);
  command->callback([options, command] {
    if (is_linalg_file(options->subscripts)) {
      refuse_with_linalg(*command, {"--result", "--index", "--type"});
      run_linalg_and_save(*options);
      return;
    }
    if (options->files.empty()) {
      throw CLI::RequiredError("files");
    }
    const Indices indices = split_indices(options->subscripts);
    check_output(options->output, static_cast<int>(indices.result.size()));
    check_node_map(options->input.node_map, options->output.path);
    compute_and_save(*options, indices);
  });
}

} // namespace spardial::cli
