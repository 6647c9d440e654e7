// A device's schedule shares a statement among its threads. Without one, the sparsifier's loops run
// with a thread for each row, or, if the statement is not splittable, on one thread.
#pragma once

#include "compiler/emit/schedule.hpp"
#include "kernels/device/stored_rows.hpp"
#include "kernels/device/threads.hpp"

namespace spardial::kernels {

/// The `matches` of a device's schedule, all of which compute a formula point by point.
template <auto matches> bool if_pointwise(const detail::Statement& statement) {
  return compiler::is_pointwise(statement) && matches(statement);
}

/// The `emit` of a device's schedule, which is given the threads and the number of the launch.
template <auto emit>
void on_threads(compiler::KernelFunction& function, compiler::Phase /*phase*/) {
  emit(compiler::Threads(function, function.launch()), function.launch_number());
}

} // namespace spardial::kernels
