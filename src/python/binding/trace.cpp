#include "trace.hpp"

#include "unlocked.hpp"

#include <spardial/error.hpp>

#include <algorithm>
#include <optional>

namespace spardial::python {
namespace {

namespace nb = nanobind;

// The names are never freed. They are made once, since making a name costs more than reading the
// attribute.
struct AttributeNames {
  PyObject* shape = PyUnicode_InternFromString("shape");
  PyObject* data = PyUnicode_InternFromString("data");
  PyObject* indices = PyUnicode_InternFromString("indices");
  PyObject* indptr = PyUnicode_InternFromString("indptr");
  PyObject* coords = PyUnicode_InternFromString("coords");
  PyObject* tensor = PyUnicode_InternFromString("_tensor");
};

using Parameter = Trace::Parameter;

bool is_tensor(const Parameter& parameter) { return !std::get<1>(parameter).empty(); }

// Identity is compared first, so that a NaN equals itself.
bool is_same(nb::handle a, nb::handle b) { return a.is(b) || a.equal(b); }

// A vector in SciPy's CSR has the offsets 0 and nnz, and its arrays may have room to spare.
void keep_used(const Buffer& offsets, Buffer& indices, Buffer& values) {
  const detail::Array ends = offsets.flat("offsets");
  const std::int64_t count = ends.size == 2 ? offset_at(ends, 1) : -1;
  if (count < 0 || offset_at(ends, 0) != 0 ||
      count > std::min(indices.flat("indices").size, values.flat("values").size)) {
    throw StructureError("csr_view: a vector's offsets must be 0 and its number of entries");
  }
  indices.extents[0] = values.extents[0] = count;
}

class TracedCall {
public:
  explicit TracedCall(const nb::tuple& arguments) : arguments_(arguments) {}

  bool fits(const Trace& trace) {
    const std::size_t given = arguments_.size();
    if (trace.parameters.size() != given + trace.captured.size()) {
      return false;
    }
    for (std::size_t k = 0; k < given; ++k) {
      const auto& [type, source, value, skips_order] = trace.parameters[k];
      if (!type.is(arguments_[k].type()) || (source.empty() && !is_same(value[0], arguments_[k]))) {
        return false;
      }
    }
    // An argument has the same source in every trace that takes it as a tensor, so is read once.
    read_.resize(trace.parameters.size());
    tensors_.clear();
    tensors_.reserve(trace.parameters.size());
    for (std::size_t k = 0; k < trace.parameters.size(); ++k) {
      if (!is_tensor(trace.parameters[k])) {
        continue;
      }
      std::optional<Tensor>& tensor = read_[k];
      if (!tensor || k >= given) {
        tensor = read_operand(k < given ? arguments_[k] : trace.captured[k - given],
                              std::get<1>(trace.parameters[k]));
      }
      if (tensor->type() != trace.executable.argument_types()[tensors_.size()]) {
        return false;
      }
      tensors_.push_back(&*tensor);
    }
    return true;
  }

  std::vector<Tensor> run(const Trace& trace) {
    const Unlocked unlocked;
    auto tensor = tensors_.begin();
    for (const Parameter& parameter : trace.parameters) {
      if (is_tensor(parameter)) {
        (*tensor++)->check_contents(std::get<3>(parameter));
      }
    }
    return trace.executable.run(tensors_);
  }

private:
  const nb::tuple& arguments_;
  std::vector<std::optional<Tensor>> read_;
  std::vector<Tensor*> tensors_;
};

} // namespace

Tensor read_operand(nb::handle object, std::string_view source) {
  static const AttributeNames names;
  if (source == "dense") {
    return Tensor::dense(read_buffer(object));
  }
  if (source == "tensor") {
    return nb::cast<const Tensor&>(nb::getattr(object, names.tensor));
  }
  const auto array = [&](nb::handle name) { return read_buffer(nb::getattr(object, name)); };
  const nb::tuple shape(nb::getattr(object, names.shape));
  check_rank(shape.size());
  std::array<std::int64_t, detail::max_rank> sides{};
  for (std::size_t k = 0; k < shape.size(); ++k) {
    sides[k] = nb::cast<std::int64_t>(shape[k]);
  }
  const Extents extents = Extents(sides).first(shape.size());
  if (source != "coo" && extents.size() != 1) {
    return Tensor::compressed(source, extents, array(names.indptr), array(names.indices),
                              array(names.data));
  }
  std::vector<Buffer> lists;
  Buffer values = array(names.data);
  if (source == "coo") {
    for (const nb::handle list : nb::getattr(object, names.coords)) {
      lists.push_back(read_buffer(list));
    }
  } else {
    lists.push_back(array(names.indices));
    keep_used(array(names.indptr), lists[0], values);
  }
  return Tensor::coordinates(extents, lists, values);
}

nb::object run_trace(const nb::list& traces, const nb::tuple& arguments) {
  TracedCall call(arguments);
  // Another thread may change the list while an attribute is read, so each trace is held.
  std::size_t position = 0;
  while (position < traces.size()) {
    const nb::object held = traces[position++];
    const auto& trace = nb::cast<const Trace&>(held);
    try {
      if (!call.fits(trace)) {
        continue;
      }
    } catch (const Unreadable&) {
      break;
    }
    const std::vector<Tensor> results = call.run(trace);
    if (trace.finish.is_none()) {
      return results.at(0).values();
    }
    nb::list parts;
    for (const Tensor& result : results) {
      parts.append(nb::make_tuple(result.arrays(), !result.descriptor().layout.unordered));
    }
    return trace.finish(parts);
  }
  return nb::not_implemented();
}

} // namespace spardial::python
