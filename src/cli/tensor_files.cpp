#include "tensor_files.hpp"

#include "formats.hpp"
#include "side_files.hpp"
#include "terminal/progress_bar.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <map>
#include <optional>

namespace spardial::cli {
namespace {

using detail::FileFormat;

/// Looks up a format by the name that --from and --to take.
std::optional<FileFormat> file_format_named(const std::string& name) {
  const std::map<std::string, FileFormat> formats{
      {"mtx", FileFormat::matrix_market}, {"mm", FileFormat::matrix_market},
      {"tns", FileFormat::tns},           {"npz", FileFormat::npz},
      {"smtx", FileFormat::smtx},         {"snap", FileFormat::edge_list},
      {"edges", FileFormat::edge_list},   {"hb", FileFormat::harwell_boeing},
      {"rb", FileFormat::harwell_boeing}, {"metis", FileFormat::metis}};
  const auto found = formats.find(name);
  return found == formats.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> symmetry_names() {
  // The names are in the order of MatrixMarketSymmetry.
  return {"general", "symmetric", "skew-symmetric", "hermitian"};
}

bool is_standard_output(const std::string& path) { return path == "-" || path == "/dev/stdout"; }

FileFormat output_format(const OutputOptions& options) {
  const std::string name =
      options.format.empty() ? detail::ending_of(options.path) : options.format;
  const std::optional<FileFormat> format = file_format_named(name.empty() ? "mtx" : name);
  for (const char* compression : {".bz2", ".xz", ".zst"}) {
    if (options.path.ends_with(compression)) {
      throw IoError(
          fmt::format("{}: a {} file cannot be written; use .gz", options.path, compression));
    }
  }
  if (format != FileFormat::matrix_market && format != FileFormat::tns &&
      format != FileFormat::npz) {
    throw IoError(fmt::format("{}: a .{} file cannot be written; end the name in .mtx, .tns or "
                              ".npz, or choose one with --to",
                              options.path, name));
  }
  if (format == FileFormat::npz && options.path.ends_with(".gz")) {
    throw IoError(options.path + ": a .npz file is compressed already; leave out the .gz");
  }
  return *format;
}

void write_tensor(const AnyTensor& tensor, const OutputOptions& options) {
  const bool is_streamed = is_standard_output(options.path);
  const std::string path = is_streamed ? "/dev/stdout" : options.path;
  std::optional<ProgressBar> bar;
  // Whoever reads standard output may write to the same terminal.
  if (!is_streamed) {
    bar.emplace("writing " + path);
  }
  const FileFormat format = output_format(options);
  if (format == FileFormat::tns) {
    detail::write_tns_from(path, tensor.type, tensor.storage.head);
  } else if (format == FileFormat::npz) {
    detail::write_npz_from(path, tensor.type, tensor.storage.head);
  } else {
    const std::vector<std::string> names = symmetry_names();
    const auto symmetry = static_cast<MatrixMarketSymmetry>(
        std::ranges::find(names, options.symmetry) - names.begin());
    detail::write_matrix_market_from(path, tensor.type, tensor.storage.head,
                                     {symmetry, options.pattern});
  }
}

Inputs read_tensors(std::span<const std::string> paths,
                    std::span<const detail::ElementType> elements, const InputOptions& options,
                    detail::ReadTarget::Levels levels, bool may_widen) {
  check_node_map(options.node_map);
  const ProgressBar bar(fmt::format("reading {}", fmt::join(paths, ", ")));
  Inputs inputs{std::vector<AnyTensor>(paths.size()), {}};
  std::deque<detail::ReadTarget> targets;
  std::vector<detail::FileToRead> files;
  for (std::size_t k = 0; k < paths.size(); ++k) {
    targets.push_back({inputs.tensors[k].storage.head, {elements[k]}, levels, may_widen});
    files.push_back({file_format_named(options.format), paths[k] == "-" ? "/dev/stdin" : paths[k],
                     targets.back()});
  }
  EdgeListOptions edges = options.edges;
  edges.node_names = options.node_map.empty() ? nullptr : &inputs.nodes;
  // A tensor frees its arrays by its type, even if a later file fails.
  const auto take_types = [&] {
    for (std::size_t k = 0; k < paths.size(); ++k) {
      inputs.tensors[k].type = targets[k].type;
    }
  };
  try {
    detail::read_files(files, edges);
  } catch (...) {
    take_types();
    throw;
  }
  take_types();
  if (!options.node_map.empty() && inputs.nodes.empty() && inputs.tensors.front().size() > 0) {
    throw CLI::ValidationError("--node-map is only for edge lists");
  }
  refuse_to_change_node_map(options.node_map, inputs.nodes);
  return inputs;
}

} // namespace

void add_input_options(CLI::App& command, InputOptions& options) {
  command.add_option("--from", options.format, "The input's format (default: by its name or text)")
      ->check(CLI::IsMember(std::vector<std::string>{"mtx", "tns", "npz", "edges", "snap", "metis",
                                                     "hb", "rb", "smtx"}));
  command.add_option("--type", options.type, "The type to read values as")
      ->check(CLI::IsMember(element_names()));
  const std::string group = "Options for edge lists";
  CLI::Option* const keep = command
                                .add_flag("--keep-numbers", options.edges.keep_numbers,
                                          "Make node k row k even in KONECT's files")
                                ->group(group);
  command
      .add_option("--node-map", options.node_map,
                  "Renumber the nodes, which may have names, and list them in this CSV file")
      ->excludes(keep)
      ->group(group);
  command
      .add_option("--source-column", options.edges.source_column, "Its heading, or number from 1")
      ->group(group);
  command.add_option("--target-column", options.edges.target_column, "Likewise")->group(group);
  command.add_option("--weight-column", options.edges.weight_column, "Likewise")->group(group);
  command
      .add_flag_function(
          "--headings,!--no-headings",
          [&options](std::int64_t sign) { options.edges.has_headings = sign > 0; },
          "The first row holds headings, or an edge (default: by its text)")
      ->group(group);
  command
      .add_flag_function(
          "--undirected,!--directed",
          [&options](std::int64_t sign) { options.edges.undirected = sign > 0; },
          "Add each edge's reverse, or do not (default: as a comment says)")
      ->group(group);
  command.add_flag("--unweighted", options.edges.pattern, "Ignore what follows an edge's nodes")
      ->group(group);
}

void add_output_options(CLI::App& command, OutputOptions& options) {
  command.add_option("--to", options.format, "The output's format (default: by its name, or mtx)")
      ->check(CLI::IsMember(std::vector<std::string>{"mtx", "tns", "npz"}));
  command.add_option("--symmetry", options.symmetry, "Check it, and write one triangle (mtx only)")
      ->check(CLI::IsMember(symmetry_names()));
  command.add_flag("--pattern", options.pattern, "Write only positions (mtx only)");
  command.add_flag("--json", options.json, "Print the written tensor's shape and type as JSON");
}

Inputs load(std::span<const std::string> paths, const InputOptions& options,
            detail::ReadTarget::Levels levels, detail::ElementType min_type) {
  const std::vector elements(paths.size(),
                             options.type.empty() ? min_type : parse_element(options.type));
  return read_tensors(paths, elements, options, levels, options.type.empty());
}

Inputs load(std::span<const TypedFile> files, const InputOptions& options) {
  std::vector<std::string> paths;
  std::vector<detail::ElementType> elements;
  for (const TypedFile& file : files) {
    paths.push_back(file.path);
    elements.push_back(file.element);
  }
  return read_tensors(paths, elements, options, detail::ReadTarget::Levels::as_in_file, false);
}

void check_output(const OutputOptions& options, int rank) {
  const bool is_matrix_market = output_format(options) == FileFormat::matrix_market;
  if (!is_matrix_market && (options.pattern || options.symmetry != "general")) {
    throw CLI::ValidationError("--symmetry and --pattern are only for Matrix Market");
  }
  if (options.json && is_standard_output(options.path)) {
    throw CLI::ValidationError("--json needs standard output, so the tensor needs a file");
  }
  if (is_matrix_market && rank > 2) {
    throw ShapeError(fmt::format("the result has rank {}, but Matrix Market holds only matrices "
                                 "and vectors; write a .tns or .npz file, or use --to tns",
                                 rank));
  }
}

void save(const AnyTensor& tensor, const OutputOptions& options) {
  if (tensor.type.rank == 0) {
    save(reshaped(tensor, std::array<std::int64_t, 2>{1, 1}), options);
    return;
  }
  check_output(options, tensor.type.rank);
  // CSR is what SciPy's users expect.
  if (output_format(options) == FileFormat::npz && tensor.type.rank == 2 && tensor.type.is_list() &&
      !is_hypersparse(tensor)) {
    write_tensor(as_csr(tensor), options);
  } else {
    write_tensor(tensor, options);
  }
  if (options.json) {
    summary_of(tensor).print(true);
  }
}

Report summary_of(const AnyTensor& tensor) {
  Report report;
  const std::vector<std::int64_t> extents = tensor.extents();
  report.add_shape("shape", extents);
  if (extents.size() == 2) {
    report.add_count("rows", extents[0]);
    report.add_count("cols", extents[1]);
  }
  report.add_count("nnz", tensor.size());
  report.add_text("type", element_names()[static_cast<std::size_t>(tensor.type.element)]);
  return report;
}

} // namespace spardial::cli
