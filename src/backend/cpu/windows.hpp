// The steps that make a slot without reading any value.
#pragma once

#include "backend/frame.hpp"

namespace spardial::detail {

void run_window(const Step& step, Frame& frame);
void run_allocate(const Step& step, Frame& frame);
void run_measure(const Step& step, Frame& frame);

} // namespace spardial::detail
