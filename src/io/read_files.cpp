// Finds each file's format, and hands the file to that format's reader.
#include "io/frostt/comments.hpp"
#include "io/frostt/reader.hpp"
#include "io/graphs/edge_list.hpp"
#include "io/graphs/edge_table.hpp"
#include "io/graphs/metis_reader.hpp"
#include "io/harwell_boeing/reader.hpp"
#include "io/matrix_market/reader.hpp"
#include "io/npz/reader.hpp"
#include "io/smtx/reader.hpp"
#include "io/text/words.hpp"
#include "support/caller.hpp"
#include "support/messages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <new>
#include <optional>
#include <utility>
#include <vector>

namespace spardial::io {
namespace {

using detail::FileFormat;

std::optional<FileFormat> format_by_name(const std::filesystem::path& path) {
  using enum FileFormat;
  constexpr auto endings = std::to_array<std::pair<FileFormat, std::string_view>>({
      {matrix_market, " mtx mm "},
      {tns, " tns "},
      {npz, " npz "},
      {smtx, " smtx "},
      {metis, " graph metis "},
      {harwell_boeing, " hb rb rua rsa rra rza cua csa cha pua psa pra iua isa ira "},
      {edge_list, " txt csv tsv tab edges edge edgelist el wel ncol snap konect dat "},
  });
  const std::string ending = fmt::format(" {} ", detail::ending_of(path));
  for (const auto& [format, names] : endings) {
    if (names.find(ending) != std::string_view::npos) {
      return format;
    }
  }
  return std::nullopt;
}

/// Bare numbers could be of several formats, so only a mark in the text or the name decides.
FileFormat find_format(LineReader& lines) {
  const std::optional<FileFormat> named = format_by_name(lines.name());
  if (named && named != FileFormat::edge_list && named != FileFormat::metis) {
    return *named;
  }
  // All but the first line of a METIS graph may be too long to peek at.
  for (const std::string& line : lines.peek(named == FileFormat::metis ? 1 : 100)) {
    std::array<std::string_view, 1> first;
    split_words(without_comment_sign(line), first);
    if (spells(first[0], "matrixmarket")) {
      return FileFormat::matrix_market;
    }
    if (line.starts_with(extents_comment)) {
      return FileFormat::tns;
    }
  }
  if (named == FileFormat::metis) {
    return *named;
  }
  if (has_harwell_boeing_header(lines)) {
    return FileFormat::harwell_boeing;
  }
  if (!named && !is_marked_as_edge_list(lines)) {
    lines.fail("neither the file's name nor a banner or heading tells its format; give that with "
               "--from, as in --from edges");
  }
  return FileFormat::edge_list;
}

/// Reads one file. An edge list is only gathered, since its rows depend on the other files.
void read_or_gather(const detail::FileToRead& file, std::string_view operation,
                    const EdgeListOptions& options, EdgeLists& lists) {
  if ((file.format ? file.format : format_by_name(file.path)) == FileFormat::npz) {
    read_npz(file.path, file.target);
    return;
  }
  LineReader lines(operation, file.path);
  switch (file.format ? *file.format : find_format(lines)) {
  case FileFormat::matrix_market:
    return read_matrix_market(lines, file.target);
  case FileFormat::tns:
    return read_tns(lines, {}, file.target);
  case FileFormat::npz:
    lines.fail("the .npz file lies inside an archive; unpack it first");
  case FileFormat::edge_list:
    return lists.gather(lines, options, file.target);
  case FileFormat::smtx:
    return read_smtx(lines, file.target);
  case FileFormat::harwell_boeing:
    return read_harwell_boeing(lines, file.target);
  case FileFormat::metis:
    return read_metis(lines, file.target);
  }
}

} // namespace
} // namespace spardial::io

std::string spardial::detail::ending_of(const std::filesystem::path& path) {
  std::string letters = path.filename();
  std::ranges::transform(letters, letters.begin(), io::lower_case);
  std::filesystem::path name = letters;
  for (const char* compression : {".gz", ".bz2", ".xz", ".zst"}) {
    name = name.extension() == compression ? name.stem() : name;
  }
  return name.has_extension() ? name.extension().string().substr(1) : "";
}

void spardial::detail::read_files(std::span<const FileToRead> files, const EdgeListOptions& edges) {
  constexpr std::array operations{"read_matrix_market", "read_tns",  "read_npz",
                                  "read_edge_list",     "read_smtx", "read_harwell_boeing",
                                  "read_metis"};
  std::string label;
  try {
    io::EdgeLists lists;
    for (const FileToRead& file : files) {
      const char* const operation =
          file.format ? operations[static_cast<int>(*file.format)] : "read";
      label = io::file_label(operation, file.path);
      io::read_or_gather(file, operation, edges, lists);
    }
    lists.make_matrices(edges);
  } catch (const std::bad_alloc&) {
    throw LimitError(fmt::format("{}: what the file holds does not fit in memory; {}", label,
                                 io::advise_less_memory()));
  }
}
