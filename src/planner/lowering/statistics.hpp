// Statistics of rows and columns, and the greatest entries of each row.
#pragma once

#include "planner/lowering/lowerer.hpp"

namespace spardial::detail {

/// Any operation of Form::statistic.
Formula lower_statistic(Lowerer& lowerer, Value statistic, const Loops& axes, Use use);

Formula lower_top_k(Lowerer& lowerer, Value top, const Loops& axes, Use use);

} // namespace spardial::detail
