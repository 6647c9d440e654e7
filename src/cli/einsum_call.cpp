#include "einsum_call.hpp"

#include "indices.hpp"

#include <spardial/detail/tools.hpp>
#include <spardial/error.hpp>
#include <spardial/format.hpp>

#include <fmt/format.h>

#include <limits>

namespace spardial::cli {
namespace {

Storage storage_of(const EinsumOptions& options, std::string_view format,
                   const std::string& indices) {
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
std::vector<IndexedStorage> operands_of(const EinsumOptions& options, const Indices& indices) {
  std::vector<IndexedStorage> operands;
  for (const auto& format : options.formats.empty() ? default_formats(indices) : options.formats) {
    const std::size_t position = operands.size();
    const std::string own = position < indices.operands.size() ? indices.operands[position] : "";
    operands.push_back({own, storage_of(options, format, own)});
  }
  return operands;
}

detail::TensorType result_type(const EinsumOptions& options, const Indices& indices) {
  if (options.result.empty()) {
    return AnyFormat::structure.with_element(parse_element(options.type));
  }
  if (options.result == "strided") {
    throw ParseError("the result is a new tensor, and so is not strided; use dense or colmajor");
  }
  return storage_of(options, options.result, indices.result).type;
}

} // namespace

void add_einsum_options(CLI::App& command, EinsumOptions& options) {
  command.add_option("subscripts", options.subscripts, "In NumPy's notation, as in \"ij,j->i\"")
      ->required();
  command
      .add_option("--formats", options.formats,
                  fmt::format("One for each operand, between commas (default: only the first is "
                              "sparse):\n{}",
                              format_names))
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--result", options.result, "The result's format (default: inferred)");
  command.add_option("--type", options.type, "The type of every value")
      ->check(CLI::IsMember(element_names()))
      ->capture_default_str();
  command.add_option("--index", options.index, "The type of indices and offsets")
      ->check(CLI::IsMember(std::vector<std::string>{"i32", "i64", "u32", "u64"}))
      ->capture_default_str();
  command.add_option("--width", options.width, "The extent of indices that no sparse operand has")
      ->check(CLI::Range(1, std::numeric_limits<int>::max()))
      ->capture_default_str();
}

void add_target_option(CLI::App& command, std::string& target) {
  command
      .add_option(
          "--target", target,
          "cusparse, or cuda, is what CUDA runs: that library where it can, and else nvptx.\n"
          "spirv, or opencl, is for OpenCL")
      // The names that SPARDIAL_DEVICE takes.
      ->transform([](const std::string& name) -> std::string {
        return name == "cuda" ? "cusparse" : (name == "opencl" ? "spirv" : name);
      })
      ->check(CLI::IsMember(detail::target_names()))
      ->capture_default_str();
}

void refuse_other_machines(const CLI::App& command, const std::string& target) {
  const char* option = target == "cpu" ? "--gpu" : "--cpu";
  if (command.count(option) > 0) {
    throw CLI::ValidationError(option, "it does not go with --target " + target);
  }
}

EinsumCall::EinsumCall(const EinsumOptions& options) : characters_(options.subscripts) {
  const Indices indices = split_indices(options.subscripts);
  const std::vector<IndexedStorage> operands = operands_of(options, indices);
  placeholders_ = make_placeholders(operands, options.width);
  text_.values = characters_.data();
  text_.size = std::ssize(characters_);

  const int result = graph_.add_argument(result_type(options, indices));
  std::vector<int> inputs{graph_.add_operand({detail::element_type_of<char>()})};
  arguments_ = {nullptr, &text_};
  for (std::size_t operand = 0; operand < operands.size(); ++operand) {
    inputs.push_back(graph_.add_operand(operands[operand].storage.type));
    arguments_.push_back(&placeholders_[operand].head);
  }
  graph_.add_store(graph_.add({detail::Operation::einsum}, inputs), result,
                   detail::Destination::owner);
}

} // namespace spardial::cli
