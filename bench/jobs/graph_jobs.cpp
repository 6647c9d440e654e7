#include "jobs/graph_jobs.hpp"

#include "jobs/plain_graphs.hpp"

#include <spardial/algorithms.hpp>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace bench {
namespace {

std::int32_t busiest_node(const Csr& A) {
  const auto degree = [&](std::int32_t node) { return A.offsets()[node + 1] - A.offsets()[node]; };
  return std::ranges::max(std::views::iota(0, static_cast<std::int32_t>(A.rows())), {}, degree);
}

void run_on(const Input& input, const std::string& kind, const JobOptions& options,
            JobTable& table) {
  const auto compare = [&](const char* name, const auto& ours, const auto& theirs) {
    for (const int threads : {1, 2}) {
      const std::string job = name + ("_" + kind) + "_" + std::to_string(threads) + "t";
      if (!options.wants(job + "/" + input.name)) {
        continue;
      }
      sd::set_threads(threads);
      const auto [answer, iterations] = ours();
      if (!std::ranges::equal(answer, theirs())) {
        throw std::runtime_error(job + "/" + input.name + ": the answers differ");
      }
      table.run(job, input.name, {contender("spardial", ours), contender("plain", theirs)},
                {{{"spardial", ""}, {{}, iterations}}, {{"plain", ""}, {}}});
    }
  };
  const Csr A = sd::abs(input.make());
  const std::int32_t source = busiest_node(A);
  const auto optimized = sd::optimize(A);
  compare(
      "bfs",
      [&] {
        sd::SearchLevels found = sd::bfs(optimized, source);
        return std::pair(std::move(found.levels), found.iterations);
      },
      [&] { return plain_levels(A, source); });
  compare(
      "paths",
      [&] {
        sd::Distances found = sd::shortest_paths(A, source);
        return std::pair(std::move(found.distances), found.iterations);
      },
      [&] { return plain_distances(A, source); });
  compare(
      "triangles",
      [&] {
        const sd::TriangleCount found = sd::count_triangles(A);
        return std::pair(std::array{found.triangles}, found.iterations);
      },
      [&] { return std::array{plain_triangles(A)}; });
  compare(
      "components",
      [&] {
        sd::Components found = sd::connected_components(A);
        return std::pair(std::move(found.labels), found.iterations);
      },
      [&] { return plain_components(A); });
}

} // namespace

void run_graph_jobs(const JobOptions& options, JobTable& table) {
  for (const Input& input : options.graphs()) {
    run_on(input, "social", options, table);
  }
  for (const Input& input : options.meshes()) {
    run_on(input, "mesh", options, table);
  }
}

} // namespace bench
