// Reads a file of scipy.sparse.save_npz into a tensor. The file is a zip archive with one array for
// each of the matrix's attributes.
#include "io/npz/reader.hpp"

#include "io/entries/entry_lists.hpp"
#include "io/entries/read_target.hpp"
#include "io/npz/npy.hpp"
#include "io/npz/zip_reader.hpp"
#include "storage/levels.hpp"
#include "support/messages.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace spardial::io {
namespace {

struct NpzIntegers {
  std::string name;
  NpyArray array;

  [[nodiscard]] std::int64_t size() const { return array.values.size(); }
  std::int64_t operator[](std::int64_t position) const {
    return detail::IntegerReader(array.values.bytes.data(), array.values.type)[position];
  }
};

/// The entries of an archive. A vector is one column.
class NpzEntries {
public:
  explicit NpzEntries(const std::filesystem::path& path) : archive_("read_npz", path) {
    const NpzIntegers letters = integers("format", 1);
    std::string format;
    for (std::int64_t place = 0; place < std::min<std::int64_t>(letters.size(), 16); ++place) {
      format.append(letters[place] == 0 ? 0 : 1, static_cast<char>(letters[place]));
    }
    read_shape(format);
    if (format == "csr" || format == "csc" || format == "bsr") {
      read_compressed(format == "csc" ? 1 : 0, format == "bsr");
    } else if (format == "coo") {
      read_coordinates();
    } else if (format == "dia") {
      read_diagonals();
    } else {
      fail(fmt::format("the format {} is unknown; save the matrix as csr, csc, coo, bsr or dia",
                       excerpt(format)));
    }
  }

  void make(detail::ReadTarget& target) {
    std::vector<detail::Array> arrays(coordinates_.size());
    std::ranges::transform(coordinates_, arrays.begin(), &CoordinateList::as_array);
    if (is_vector_) {
      std::ranges::reverse(extents_);
      std::ranges::reverse(arrays);
    }
    settle_type(target, static_cast<int>(extents_.size()), values_.type);
    values_.convert(target.type.element, label_of("data"));
    make_from_file(archive_.label(), extents_, arrays, values_.as_array(), target);
  }

private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw ParseError(fmt::format("{}: {}", archive_.label(), cause));
  }

  [[nodiscard]] std::string label_of(std::string_view name) const {
    return fmt::format("{}: the array '{}'", archive_.label(), name);
  }

  NpyArray array(const std::string& name, std::size_t dimensions) {
    if (!archive_.has(name + ".npy")) {
      fail(fmt::format("the archive holds {}, but no {}.npy; save a sparse matrix with "
                       "scipy.sparse.save_npz",
                       excerpt(fmt::format("{}", fmt::join(archive_.names(), ", "))), name));
    }
    NpyArray found = parse_npy(archive_.read(name + ".npy"), label_of(name));
    if (found.shape.size() != dimensions) {
      fail(fmt::format("the array '{}' has {} dimensions, but needs {}", name, found.shape.size(),
                       dimensions));
    }
    return found;
  }

  NpzIntegers integers(const std::string& name, std::size_t dimensions) {
    NpyArray found = array(name, dimensions);
    if (constexpr int max_items = 64;
        (name == "format" || name == "shape") && found.values.size() > max_items) {
      fail(fmt::format(
          "the array '{}' has {} items; save a sparse matrix with scipy.sparse.save_npz", name,
          found.values.size()));
    }
    if (found.values.type != detail::ElementType::i32) {
      found.values.convert(detail::ElementType::i64, label_of(name));
    }
    return {name, std::move(found)};
  }

  void require_length(const NpzIntegers& list, std::int64_t length) const {
    if (list.array.shape.back() != length) {
      fail(fmt::format("the array '{}' has {} items, but 'data' has {}", list.name,
                       list.array.shape.back(), length));
    }
  }

  [[nodiscard]] std::int64_t index(const NpzIntegers& list, std::int64_t position,
                                   std::int64_t extent) const {
    if (list[position] < 0 || list[position] >= extent) {
      fail(fmt::format("the array '{}' has {} at position {}, but the shape allows only 0 to {}",
                       list.name, list[position], position, extent - 1));
    }
    return list[position];
  }

  /// SciPy stores a vector as one row.
  void read_shape(std::string_view format) {
    const NpzIntegers shape = integers("shape", 1);
    const int max_extents = format == "coo" ? detail::max_rank : 2;
    if (shape.size() < 1 || shape.size() > max_extents) {
      fail(fmt::format("the shape has {} extents, but this format takes 1 to {}", shape.size(),
                       max_extents));
    }
    is_vector_ = shape.size() == 1;
    extents_.assign(is_vector_ ? 1 : 0, 1);
    for (std::int64_t dimension = 0; dimension < shape.size(); ++dimension) {
      extents_.push_back(shape[dimension]);
    }
    for (const std::int64_t extent : extents_) {
      if (extent < 0) {
        fail(fmt::format("the shape has the negative extent {}", extent));
      }
      coordinates_.emplace_back(extent);
    }
  }

  void check_offsets(const NpzIntegers& offsets, std::int64_t segments, std::int64_t count) const {
    if (offsets.size() - 1 != segments) {
      fail(fmt::format("the array 'indptr' has {} items, but the shape {} needs one more than {}",
                       offsets.size(), detail::describe_extents(extents_), segments));
    }
    for (std::int64_t place = 0; place <= segments; ++place) {
      if (place == 0 ? offsets[0] != 0
                     : offsets[place] < offsets[place - 1] || offsets[place] > count) {
        fail(fmt::format("the array 'indptr' has {} at position {}, but must rise from 0 to at "
                         "most the {} items of 'indices'",
                         offsets[place], place, count));
      }
    }
  }

  /// Reads CSR, CSC or BSR. The offsets run along the dimension `outer`.
  void read_compressed(std::size_t outer, bool has_blocks) {
    const std::size_t inner = 1 - outer;
    NpyArray data = array("data", has_blocks ? 3 : 1);
    const std::int64_t height = has_blocks ? data.shape[1] : 1;
    const std::int64_t width = has_blocks ? data.shape[2] : 1;
    if (height == 0 || width == 0 || extents_[outer] % height != 0 ||
        extents_[inner] % width != 0) {
      fail(fmt::format("blocks of {} x {} do not divide the shape {}", height, width,
                       detail::describe_extents(extents_)));
    }
    const NpzIntegers indices = integers("indices", 1);
    const NpzIntegers offsets = integers("indptr", 1);
    const std::int64_t segments = extents_[outer] / height;
    require_length(indices, data.shape[0]);
    check_offsets(offsets, segments, indices.size());
    for (std::int64_t segment = 0; segment < segments; ++segment) {
      for (std::int64_t block = offsets[segment]; block < offsets[segment + 1]; ++block) {
        const std::int64_t first = index(indices, block, extents_[inner] / width) * width;
        for (std::int64_t place = 0; place < height * width; ++place) {
          coordinates_[outer].add((segment * height) + (place / width));
          coordinates_[inner].add(first + (place % width));
        }
      }
    }
    // The arrays may have room to spare.
    values_ = std::move(data.values);
    values_.bytes.resize(coordinates_[0].size() * detail::size_of(values_.type));
  }

  void read_coordinates() {
    values_ = array("data", 1).values;
    const std::int64_t count = values_.size();
    const auto take = [&](const NpzIntegers& list, std::int64_t first, std::size_t dimension) {
      require_length(list, count);
      for (std::int64_t entry = 0; entry < count; ++entry) {
        coordinates_[dimension].add(index(list, first + entry, extents_[dimension]));
      }
    };
    if (extents_.size() == 2 && !archive_.has("coords.npy")) {
      take(integers("row", 1), 0, 0);
      take(integers("col", 1), 0, 1);
      return;
    }
    const NpzIntegers lists = integers("coords", 2);
    const std::int64_t rank = is_vector_ ? 1 : std::ssize(extents_);
    if (lists.array.shape[0] != rank) {
      fail(fmt::format("the array 'coords' has {} rows, but the shape has {} extents",
                       lists.array.shape[0], rank));
    }
    for (std::int64_t row = 0; row < rank; ++row) {
      take(lists, row * count, is_vector_ ? 1 : row);
    }
    for (std::int64_t entry = 0; is_vector_ && entry < count; ++entry) {
      coordinates_[0].add(0);
    }
  }

  /// Item j of a diagonal lies in column j. As in SciPy, its zeros are no entries.
  void read_diagonals() {
    const NpyArray data = array("data", 2);
    const NpzIntegers offsets = integers("offsets", 1);
    require_length(offsets, data.shape[0]);
    const detail::ValueArray items = data.values.items();
    values_.type = data.values.type;
    for (std::int64_t diagonal = 0; diagonal < offsets.size(); ++diagonal) {
      for (std::int64_t col = 0; col < std::min(data.shape[1], extents_[1]); ++col) {
        const std::int64_t position = (diagonal * data.shape[1]) + col;
        if (std::int64_t row = 0; !__builtin_sub_overflow(col, offsets[diagonal], &row) &&
                                  row >= 0 && row < extents_[0] && !items.is_zero(position)) {
          coordinates_[0].add(row);
          coordinates_[1].add(col);
          values_.add(items[position]);
        }
      }
    }
  }

  ZipReader archive_;
  bool is_vector_ = false;
  std::vector<std::int64_t> extents_;
  std::vector<CoordinateList> coordinates_;
  AnyValues values_;
};

} // namespace

void read_npz(const std::filesystem::path& path, detail::ReadTarget& target) {
  NpzEntries(path).make(target);
}

} // namespace spardial::io
