// The files that subcommands read and write, and the options for them. "-" is a standard stream.
#pragma once

#include "any_tensor.hpp"
#include "terminal/report.hpp"

#include <spardial/io.hpp>

#include <CLI/CLI.hpp>

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace spardial::cli {

struct InputOptions {
  /// An empty format or type leaves the choice to the file.
  std::string format;
  std::string type;
  EdgeListOptions edges;
  /// The file that receives the node of each row. Without one, nodes are not renumbered.
  std::string node_map;
};

struct OutputOptions {
  std::string path = "-";
  std::string format;
  std::string symmetry = "general";
  bool pattern = false;
  bool json = false;
};

void add_input_options(CLI::App& command, InputOptions& options);

/// Adds every output option except the path.
void add_output_options(CLI::App& command, OutputOptions& options);

struct Inputs {
  std::vector<AnyTensor> tensors;
  /// The node of each row, if a map was asked for.
  std::vector<std::string> nodes;
};

/// Reads the files. Without --type, a tensor's element type is its file's, or `min_type` if that is
/// wider. A node has the same row in all edge lists.
Inputs load(std::span<const std::string> paths, const InputOptions& options,
            detail::ReadTarget::Levels levels,
            detail::ElementType min_type = detail::ElementType::boolean);

struct TypedFile {
  std::string path;
  detail::ElementType element = detail::ElementType::f64;

  friend bool operator==(const TypedFile&, const TypedFile&) = default;
};

/// Reads each file with its own element type, as a list unless it holds a dense array.
Inputs load(std::span<const TypedFile> files, const InputOptions& options);

/// Throws what save() would for a tensor of this rank, so that no work is done in vain.
void check_output(const OutputOptions& options, int rank);

/// Writes a tensor, and with --json prints its summary. A scalar is written as 1 x 1.
void save(const AnyTensor& tensor, const OutputOptions& options);

/// Reports a tensor's shape, its count of stored values and their type.
Report summary_of(const AnyTensor& tensor);

} // namespace spardial::cli
