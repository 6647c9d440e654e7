// Reads SciPy's and NumPy's objects as tensors, without Python.
#pragma once

#include "tensor.hpp"

#include <nanobind/nanobind.h>

#include <string_view>

namespace spardial::python {

/// The tensor of an object, whose contents are not yet checked. `source` says where it lies:
/// "dense" for an array or a number, one of SciPy's formats, "range" for a range with a step of 1,
/// or "tensor" for an attribute `_tensor`.
Tensor read_operand(nanobind::handle object, std::string_view source);

} // namespace spardial::python
