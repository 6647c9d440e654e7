// The steps that inspect a list of coordinates for a kernel.
#pragma once

#include "backend/frame.hpp"

namespace spardial::detail {

void run_column_table(const Step& step, Frame& frame);
void run_sorted_list(const Step& step, Frame& frame);

} // namespace spardial::detail
