// An einsum that is given by options, with operands that have a shape and no data.
#pragma once

#include "placeholders.hpp"

#include <spardial/detail/graph_builder.hpp>

#include <CLI/CLI.hpp>

namespace spardial::cli {

struct EinsumOptions {
  std::string subscripts;
  std::vector<std::string> formats;
  std::string result;
  std::string type = "f64";
  std::string index = "i32";
  int width = 64;
};

/// Adds the subscripts as an argument, and the rest as options.
void add_einsum_options(CLI::App& command, EinsumOptions& options);

/// Adds --target. Its names for GPUs are reserved.
void add_target_option(CLI::App& command, std::string& target);

/// `--cpu` is only for the target cpu, and `--gpu` for the others.
void refuse_other_machines(const CLI::App& command, const std::string& target);

class EinsumCall {
public:
  explicit EinsumCall(const EinsumOptions& options);
  EinsumCall(const EinsumCall&) = delete;
  EinsumCall& operator=(const EinsumCall&) = delete;

  [[nodiscard]] detail::Graph graph() const { return graph_.graph(); }
  [[nodiscard]] detail::Arguments arguments() const { return arguments_.data(); }

private:
  std::string characters_;
  detail::Descriptor text_;
  std::vector<Placeholder> placeholders_;
  detail::GraphBuilder graph_;
  std::vector<const detail::Descriptor*> arguments_;
};

} // namespace spardial::cli
