// The readers. What one accepts must be the same in other formats, and after it is written again.
#include "targets.hpp"

#include "storage/pack.hpp"
#include "support/file_descriptor.hpp"
#include "support/whole_file.hpp"

#include <spardial/io.hpp>

#include <sys/mman.h>

#include <algorithm>
#include <optional>

namespace fuzz {
namespace {

using namespace spardial::detail;

class MemoryFile {
public:
  explicit MemoryFile(std::string_view bytes = {}) {
    require(file_.adopt(::memfd_create("input", 0)) && spardial::io::append_all(file_.get(), bytes),
            "a file can be made");
  }

  [[nodiscard]] std::string path() const { return "/dev/fd/" + std::to_string(file_.get()); }

private:
  spardial::io::FileDescriptor file_;
};

class FileTensor {
public:
  FileTensor(FileFormat format, const MemoryFile& file, const TensorType& type,
             ReadTarget::Levels levels, const spardial::EdgeListOptions& options = {}) {
    ReadTarget target{storage_.head, type, levels, levels != ReadTarget::Levels::as_given};
    read_file(format, file.path(), target, options);
    type_ = target.type;
  }
  FileTensor(const FileTensor&) = delete;
  FileTensor& operator=(const FileTensor&) = delete;
  ~FileTensor() { release(type_, storage_.head); }

  [[nodiscard]] const TensorType& type() const { return type_; }
  [[nodiscard]] const Descriptor& head() const { return storage_.head; }

  /// Of a sparse tensor, each with the bytes of its value.
  [[nodiscard]] std::map<Point, std::string> entries() const {
    std::map<Point, std::string> found;
    const ValueArray values(head().values, type_.element);
    for_each_stored(type_, head(), [&](const Point& point, std::int64_t position) {
      found[point].assign(static_cast<const char*>(values[position]), size_of(type_.element));
    });
    require(std::ssize(found) == head().size, "no position is stored twice");
    return found;
  }

private:
  RankedDescriptor<max_rank> storage_;
  TensorType type_;
};

// A comment behind each line keeps it from the quick way through Matrix Market.
std::string with_comments(std::string_view input) {
  std::string text;
  for (const char byte : input) {
    text += byte == '\n' || byte == '\r' ? std::string(" %") + byte : std::string(1, byte);
  }
  return text;
}

// The input's length chooses the types, so that every byte of it stays the file's.
void read_in_all_ways(FileFormat format, std::string_view input) {
  using enum ReadTarget::Levels;
  const std::size_t choice = input.size();
  std::vector<std::int64_t> numbers;
  std::vector<std::string> names;
  const spardial::EdgeListOptions options{.keep_numbers = choice % 2 == 1,
                                          .pattern = choice % 7 == 1,
                                          .node_numbers = choice % 3 == 1 ? &numbers : nullptr,
                                          .node_names = choice % 3 == 2 ? &names : nullptr};
  const MemoryFile file(input);
  const FileTensor read(format, file, {ElementType::i64}, list, options);
  const auto entries = read.entries();

  const MemoryFile written;
  write_tns_from(written.path(), read.type(), read.head());
  require(FileTensor(FileFormat::tns, written, read.type(), as_given).entries() == entries,
          "a written file reads the same");
  if (format == FileFormat::matrix_market &&
      std::ranges::all_of(input, [](char byte) { return byte > 0 && byte != '\x1f'; }) &&
      !input.starts_with("PK") && !input.starts_with("BZh")) {
    require(FileTensor(format, MemoryFile(with_comments(input)), read.type(), as_given).entries() ==
                entries,
            "comments change nothing");
  }

  const Point extents = extents_of(read.type(), read.head());
  if (read.type().rank != 2 || std::max(extents[0], extents[1]) > 300) {
    return;
  }
  using spardial::Bsr, spardial::Csc, spardial::Csr, spardial::Dense, spardial::TwoOfFour;
  const std::array types{tensor_type<double, Csr<>>,           tensor_type<double, Csc<>>,
                         tensor_type<double, Bsr<2, 2>>,       tensor_type<double, Dense<2>>,
                         tensor_type<double, Dense<1>>,        tensor_type<double, TwoOfFour<>>,
                         tensor_type<double, spardial::Csf<2>>};
  const TensorType segmented = types[choice % 2].with_element(read.type().element);
  require(FileTensor(format, file, segmented, as_given, options).entries() == entries,
          "CSR and CSC hold the same entries");
  const FileTensor other(format, file,
                         types[choice % 7].with_element(static_cast<ElementType>(choice % 15)),
                         as_given, options);
}

} // namespace

Targets file_targets() {
  const auto reader = [](FileFormat format) {
    return [format](std::string_view input) { read_in_all_ways(format, input); };
  };
  return {{"matrix_market", reader(FileFormat::matrix_market)},
          {"tns", reader(FileFormat::tns)},
          {"npz", reader(FileFormat::npz)},
          {"edge_list", reader(FileFormat::edge_list)},
          {"harwell_boeing", reader(FileFormat::harwell_boeing)},
          {"metis", reader(FileFormat::metis)},
          {"smtx", reader(FileFormat::smtx)}};
}

} // namespace fuzz
