// Writes a tensor or view as a file for scipy.sparse.load_npz.
#include "io/entries/stored_entries.hpp"
#include "io/npz/npy.hpp"
#include "io/npz/zip_writer.hpp"

#include <spardial/io.hpp>

#include <algorithm>
#include <limits>
#include <vector>

namespace spardial::io {
namespace {

ZipMember npy_member(const std::string& name, const AnyValues& values,
                     std::vector<std::int64_t> shape = {}) {
  if (shape.empty()) {
    shape = {values.size()};
  }
  return {name + ".npy",
          npy_header(npy_type(values.type), shape),
          {values.bytes.data(), values.bytes.size()}};
}

void add_index(AnyValues& list, std::int64_t index) {
  const auto narrow = static_cast<std::int32_t>(index);
  list.add(list.type == detail::ElementType::i32 ? static_cast<const void*>(&narrow) : &index);
}

/// The offsets of segments, from the sorted coordinates of their entries.
AnyValues offsets_of(const AnyValues& coordinates, std::int64_t segments) {
  const detail::IntegerReader reader(coordinates.bytes.data(), coordinates.type);
  const std::int64_t count = coordinates.size();
  AnyValues offsets{coordinates.type};
  for (std::int64_t segment = 0, entry = 0; segment <= segments; ++segment) {
    while (entry < count && reader[entry] < segment) {
      ++entry;
    }
    add_index(offsets, entry);
  }
  return offsets;
}

} // namespace
} // namespace spardial::io

void spardial::detail::write_npz_from(const std::filesystem::path& path, const TensorType& type,
                                      const Descriptor& tensor) {
  constexpr const char* npz_operation = "write_npz";
  const int rank = std::max(type.rank, 2);
  io::AnyValues shape{ElementType::i64};
  std::int64_t largest = tensor.size;
  for (int dimension = 0; dimension < rank; ++dimension) {
    const std::int64_t extent = dimension < type.rank ? tensor.axis(dimension).extent : 1;
    shape.add(&extent);
    largest = std::max(largest, extent);
  }

  const bool is_narrow = largest <= std::numeric_limits<std::int32_t>::max();
  std::vector lists(rank, io::AnyValues{is_narrow ? ElementType::i32 : ElementType::i64});
  io::AnyValues values{type.element};
  io::for_each_entry(npz_operation, type, tensor, [&](const Point& point, const void* value) {
    for (int dimension = 0; dimension < rank; ++dimension) {
      io::add_index(lists[dimension], point[dimension]);
    }
    values.add(value);
  });
  if (is_half(type.element)) { // SciPy's sparse arrays have no 16-bit floats.
    values.convert(ElementType::f32, npz_operation);
  }

  std::string_view format = "coo";
  std::vector<io::ZipMember> members;
  if (type.is_segmented()) {
    const int outer = type.level(0).dimension;
    format = outer == 0 ? "csr" : "csc";
    lists[outer] = io::offsets_of(lists[outer], tensor.axis(outer).extent);
    members = {io::npy_member("indices", lists[1 - outer]), io::npy_member("indptr", lists[outer])};
  } else if (rank == 2) {
    members = {io::npy_member("row", lists[0]), io::npy_member("col", lists[1])};
  } else {
    for (const io::AnyValues& list : std::span(lists).subspan(1)) {
      lists[0].bytes.insert(lists[0].bytes.end(), list.bytes.begin(), list.bytes.end());
    }
    members = {io::npy_member("coords", lists[0], {rank, values.size()})};
  }
  members.push_back({"format.npy", io::npy_header("|S3", {}), format});
  members.push_back(io::npy_member("shape", shape));
  members.push_back(io::npy_member("data", values));
  members.push_back({"_is_array.npy", io::npy_header("|b1", {}), "\x01"});
  io::write_zip(npz_operation, path, members);
}
