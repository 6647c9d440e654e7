// What the command and the CMake function ask of the runtime, for bundles and the disk cache.
#pragma once

#include <spardial/detail/export.hpp>
#include <spardial/detail/graph.hpp>

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace spardial::detail {

/// The values of SPARDIAL_CPU.
SPARDIAL_API std::vector<std::string> cpu_names();

/// The values of `--target`, and of `--gpu`.
SPARDIAL_API std::vector<std::string> target_names();
SPARDIAL_API std::vector<std::string> gpu_names();

struct BundleSource;
struct RecordedGraph;

/// Gathers graphs, plans them, and compiles their kernels into a bundle.
class SPARDIAL_API BundleBuilder {
public:
  using LineHandler = std::function<void(std::string_view line)>;

  /// `target` is one of target_names().
  explicit BundleBuilder(std::string target = "cpu") : target_(std::move(target)) {}

  /// Adds a graph, which is as for explain(), and plans it for the target.
  void add(const Graph& graph, Arguments arguments);

  /// Adds the graphs of a bundle or a recording, and lifts the kernels of format version 1. Any
  /// other line goes to the handler. Throws IoError, or ParseError with the line's number. Returns
  /// whether the file has code for a device.
  bool add_file(const std::string& path, const LineHandler& add_other_line);

  /// Leaves the graphs out of the bundle, which later releases then cannot plan anew.
  void drop_graphs() { graphs_.clear(); }

  /// The number of kernels.
  [[nodiscard]] std::size_t size() const { return programs_.size(); }

  /// How many kernels the target cannot run. The bundle lists those without code.
  [[nodiscard]] std::size_t count_unsuited() const;

  /// `models` are values of SPARDIAL_CPU or of gpu_names(), or "all". Returns the kinds of machine
  /// that they stand for. The file is replaced only on success.
  std::vector<std::string> write(const std::string& path,
                                 const std::vector<std::string>& models) const;

private:
  void add_graph(const RecordedGraph& graph);
  void add_source(const BundleSource& source);

  std::string target_;
  /// These three are serialised and sorted, so that the same graphs always give the same file.
  std::set<std::string> graphs_;
  /// The kernels of format version 1 that no graph gives again.
  std::set<std::string> kept_;
  std::set<std::string> programs_;
};

/// A bundle that is part of the program. It is checked when the first kernel is needed.
SPARDIAL_API void link_bundle(const char* name, std::string_view text);

struct CacheReport {
  std::string folder;
  /// Why the folder is not used, if it is not.
  std::string problem;
  std::int64_t kernels = 0;
  std::int64_t bytes = 0;
  std::int64_t limit = 0;
};

SPARDIAL_API CacheReport inspect_cache();

/// Removes the cache's own files and no others, and reports what there was. Throws IoError.
SPARDIAL_API CacheReport clear_cache();

} // namespace spardial::detail
