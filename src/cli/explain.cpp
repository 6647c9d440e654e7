// spardial explain: the plan of an einsum, and the code of its kernels at one stage.
#include "indices.hpp"
#include "stand_ins.hpp"
#include "subcommands.hpp"

#include <spardial/detail/assignment.hpp>
#include <spardial/error.hpp>
#include <spardial/format.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <limits>
#include <memory>

namespace spardial::cli {
namespace {

struct Options {
  std::string subscripts;
  std::vector<std::string> formats;
  std::string result;
  std::string stage = "linalg";
  std::string target = "cpu";
  std::string cpu;
  std::string type = "f64";
  std::string index = "i32";
  int width = 64;
};

/// In the order of Stage.
std::vector<std::string> stage_names() { return {"linalg", "loops", "llvm", "asm"}; }

detail::Stage stage_named(const std::string& name) {
  const std::vector<std::string> names = stage_names();
  return static_cast<detail::Stage>(std::ranges::find(names, name) - names.begin());
}

Storage storage_of(const Options& options, std::string_view format, const std::string& indices) {
  return parse_format(format, static_cast<int>(indices.size()), parse_element(options.type),
                      parse_element(options.index));
}

std::vector<std::string> default_formats(const Indices& indices) {
  std::vector<std::string> formats(indices.operands.size(), "dense");
  if (const std::size_t rank = indices.operands[0].size(); rank > 0) {
    formats[0] = rank == 2 ? "csr" : "csf";
  }
  return formats;
}

// One for each format. If the subscripts name another number, the runtime says so.
std::vector<IndexedStorage> operands_of(const Options& options, const Indices& indices) {
  std::vector<IndexedStorage> operands;
  for (const auto& format : options.formats.empty() ? default_formats(indices) : options.formats) {
    const std::size_t position = operands.size();
    const std::string own = position < indices.operands.size() ? indices.operands[position] : "";
    operands.push_back({own, storage_of(options, format, own)});
  }
  return operands;
}

detail::TensorType result_type(const Options& options, const Indices& indices) {
  if (options.result.empty()) {
    return AnyFormat::structure.with_element(parse_element(options.type));
  }
  if (options.result == "strided") {
    throw ParseError("the result is a new tensor, and so is not strided; use dense or colmajor");
  }
  return storage_of(options, options.result, indices.result).type;
}

std::string explain(const Options& options) {
  if (options.target != "cpu") {
    throw DeviceError(fmt::format("the target \"{}\" is not in this build, which has only \"cpu\"",
                                  options.target));
  }
  const Indices indices = split_indices(options.subscripts);
  const std::vector<IndexedStorage> operands = operands_of(options, indices);
  const std::vector<StandIn> stand_ins = make_stand_ins(operands, options.width);

  std::string characters = options.subscripts;
  detail::Descriptor text;
  text.values = characters.data();
  text.size = std::ssize(characters);

  std::vector<detail::TensorType> types{result_type(options, indices),
                                        {detail::element_type_of<char>()}};
  std::vector<const detail::Descriptor*> arguments{nullptr, &text};
  for (std::size_t operand = 0; operand < operands.size(); ++operand) {
    types.push_back(operands[operand].storage.type);
    arguments.push_back(&stand_ins[operand].head);
  }
  std::vector<detail::Node> nodes(1 + operands.size());
  nodes.push_back({detail::Operation::einsum, static_cast<int>(nodes.size())});
  return detail::explain({nodes, types, true}, arguments.data(),
                         {stage_named(options.stage), options.cpu});
}

} // namespace

void add_explain(CLI::App& app) {
  const auto options = std::make_shared<Options>();
  CLI::App* command = app.add_subcommand("explain", "Print an einsum's plan and its kernels' code");
  const auto add_choice = [command](const char* flag, std::string& value, const char* help,
                                    const std::vector<std::string>& choices) {
    command->add_option(flag, value, help)->check(CLI::IsMember(choices))->capture_default_str();
  };
  command->add_option("subscripts", options->subscripts, "In NumPy's notation, as in \"ij,j->i\"")
      ->required();
  command
      ->add_option("--formats", options->formats,
                   fmt::format("One for each operand, between commas (default: only the first is "
                               "sparse):\n{}",
                               format_names))
      ->delimiter(',')
      ->allow_extra_args(false);
  command->add_option("--result", options->result, "The result's format (default: inferred)");
  add_choice("--stage", options->stage, "How far to compile", stage_names());
  add_choice("--target", options->target, "The device; this build has only cpu",
             {"cpu", "cusparse", "nvptx", "rocdl", "spirv"});
  add_choice("--cpu", options->cpu, "The instruction set (default: SPARDIAL_CPU, or host)",
             {"host", "avx512", "avx2", "portable"});
  add_choice("--type", options->type, "The type of every value", element_names());
  add_choice("--index", options->index, "The type of indices and offsets",
             {"i32", "i64", "u32", "u64"});
  command->add_option("--width", options->width, "The extent of indices that no sparse operand has")
      ->check(CLI::Range(1, std::numeric_limits<int>::max()))
      ->capture_default_str();
  command->callback([options] { std::cout << explain(*options); });
}

} // namespace spardial::cli
