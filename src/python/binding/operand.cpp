#include "operand.hpp"

#include <spardial/error.hpp>

#include <algorithm>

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
  PyObject* start = PyUnicode_InternFromString("start");
  PyObject* tensor = PyUnicode_InternFromString("_tensor");
};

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

} // namespace

Tensor read_operand(nb::handle object, std::string_view source) {
  static const AttributeNames names;
  if (source == "dense") {
    return Tensor::dense(read_buffer(object));
  }
  if (source == "tensor") {
    return nb::cast<const Tensor&>(nb::getattr(object, names.tensor));
  }
  if (source == "range") {
    return Tensor::range(nb::cast<std::int64_t>(nb::getattr(object, names.start)),
                         static_cast<std::int64_t>(nb::len(object)));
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

} // namespace spardial::python
