// The warm path of spardial_jit: from SciPy's and NumPy's objects to an executable, without Python.
#pragma once

#include "executable.hpp"

#include <nanobind/nanobind.h>

#include <string>
#include <tuple>
#include <vector>

namespace spardial::python {

/// The tensor of an object, whose contents are not yet checked. `source` says where it lies:
/// "dense" for an array or a number, one of SciPy's formats, or "tensor" for an attribute
/// `_tensor`.
Tensor read_operand(nanobind::handle object, std::string_view source);

/// What a function computed from arguments of certain classes, types and shapes.
struct Trace {
  /// The class of an argument; its source, which is empty if it is no tensor but must equal the
  /// item of the tuple that follows; and whether detail::check_contents may skip its order.
  using Parameter = std::tuple<nanobind::object, std::string, nanobind::tuple, bool>;

  Executable executable;
  /// The parameters of the arguments, and then of the objects in `captured`.
  std::vector<Parameter> parameters;
  /// Arrays that the function reached by other ways. Each call reads them anew.
  nanobind::tuple captured;
  /// Makes the function's result from the executable's, of which each is its arrays and whether
  /// they are sorted. None returns the only result's array.
  nanobind::object finish;
};

/// Runs the first trace that fits. Returns NotImplemented if none does, or an array needs a copy.
nanobind::object run_trace(const nanobind::list& traces, const nanobind::tuple& arguments);

} // namespace spardial::python
