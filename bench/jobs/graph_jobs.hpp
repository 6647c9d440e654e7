// Searches, triangles and components, beside plain loops.
#pragma once

#include "jobs/table.hpp"

namespace bench {

/// Throws std::runtime_error if an answer differs from the plain loop's.
void run_graph_jobs(const JobOptions& options, JobTable& table);

} // namespace bench
