// A device's schedule shares a program among its threads. Without one, the sparsifier's loops run
// with a thread for each row, or, if the program is not splittable, on one thread.
#pragma once

#include "kernels/device/stored_rows.hpp"
#include "kernels/device/threads.hpp"

namespace spardial::kernels {

struct DeviceSchedule {
  const char* name;
  bool (*matches)(const detail::Program& program);
  /// Writes the body of the function for one launch.
  void (*emit)(const compiler::Threads& threads, int launch);
  int launches = 1;
};

extern const DeviceSchedule device_attention;
extern const DeviceSchedule device_spmv;
extern const DeviceSchedule device_sddmm;
extern const DeviceSchedule device_total;
extern const DeviceSchedule device_points;

/// The first that matches, or null for the general path.
inline const DeviceSchedule* find_device_schedule(const detail::Program& program) {
  for (const DeviceSchedule* schedule :
       {&device_attention, &device_spmv, &device_sddmm, &device_total, &device_points}) {
    if (compiler::is_pointwise(program) && schedule->matches(program)) {
      return schedule;
    }
  }
  return nullptr;
}

} // namespace spardial::kernels
