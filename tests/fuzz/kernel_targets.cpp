// The loaders of bundles, recordings and the disk cache. Graphs are planned, and code is mapped but
// never run.
#include "targets.hpp"

#include "cache/bundle_registry.hpp"
#include "cache/disk_cache.hpp"
#include "cache/loader.hpp"
#include "ir/serialise.hpp"
#include "recording/migration.hpp"
#include "recording/replay.hpp"
#include "support/text_lines.hpp"

#include <spardial/detail/tools.hpp>

#include <fmt/format.h>
#include <zlib.h>

#include <filesystem>
#include <fstream>

// There is no compiler beside this program, so the cache takes its identity from here.
std::string_view spardial::detail::precompiled_bundle() {
  static const std::string empty = BundleWriter("fuzz").finish();
  return empty;
}

namespace fuzz {
namespace {

using namespace spardial::detail;

std::string checksum(std::string_view text) {
  std::string meaning;
  spardial::io::TextLines lines(text);
  for (std::string_view line; !(line = lines.next()).empty();) {
    meaning.append(line).append("\n");
  }
  return fmt::format("{:08x}",
                     crc32_z(0, reinterpret_cast<const Bytef*>(meaning.data()), meaning.size()));
}

// The fuzzer would never get past a checksum, so an input without one is given it.
std::string sealed(std::string_view input) {
  return input.find("\nchecksum") != std::string_view::npos
             ? std::string(input)
             : fmt::format("{}\nchecksum {}\n", input, checksum(input));
}

void check_program(const Program& program) {
  const std::string key = serialise(program);
  require(serialise(deserialise<Program>(key)) == key, "a program keeps its key");
}

void check_graph(const RecordedGraph& graph) {
  const std::string text = to_notation(graph);
  require(to_notation(parse_graph(text)) == text, "a graph keeps its text");
  std::ranges::for_each(kernels_of(graph), check_program);
}

void check_source(const BundleSource& source) {
  if (source.kind == BundleSource::Kind::graph) {
    check_graph(parse_graph(source.text));
    return;
  }
  const auto program = deserialise<Program>(source.text);
  check_program(program);
  std::ranges::for_each(migrate(program).graphs, check_graph);
}

// An input is a recorded line, a bare program or graph, or a bundle.
void load_stored_kernels(std::string_view input) {
  const std::string_view line = spardial::io::TextLines(input).next();
  if (line.starts_with(recorded_mark)) {
    check_source(parse_recorded(line));
  } else if (line.starts_with('{')) {
    const int version = line.starts_with("{nodes") ? 2 : 1;
    const std::string recorded =
        fmt::format("{} {} {} {}", recorded_mark, version, checksum(line), line);
    check_source(parse_recorded(recorded));
  } else {
    const std::string text = sealed(input);
    const Bundle bundle = parse_bundle(text, "input");
    std::ranges::for_each(bundle.sources, check_source);
    for (const auto& item : bundle.items) {
      check_program(decode(item, "input"));
      for (const Bundle::StoredCode& code : item.code) {
        unload_kernel(load_kernel(decode(code).image));
      }
    }
  }
}

// The input takes the place of the one entry in SPARDIAL_CACHE_DIR.
void load_cache_entry(std::string_view input) {
  static const auto program = deserialise<Program>(
      "{tensors=[{type={element=f64 rank=0}}] formula={kind=constant type=f64}}");
  const CodeTarget target{"fuzz", true};
  static const std::filesystem::path entry = [&] {
    clear_cache();
    Code code{"none", {}};
    code.image.bytes.resize(1);
    store_on_disk(program, target, code);
    require(find_on_disk(serialise(program), target).has_value(), "the cache is in use");
    for (const auto& file : std::filesystem::directory_iterator(inspect_cache().folder)) {
      if (file.path().extension() == ".kernel") {
        return file.path();
      }
    }
    throw std::logic_error("the cache has no entry");
  }();
  std::ofstream(entry, std::ios::binary) << sealed(input);
  std::filesystem::permissions(entry, std::filesystem::perms{0600});
  std::optional<Code> code;
  try {
    code = find_on_disk(serialise(program), target);
  } catch (const std::exception&) {
    require(false, "a damaged entry is only a miss");
  }
  if (code) {
    unload_kernel(load_kernel(code->image));
  }
}

} // namespace

Targets kernel_targets() { return {{"bundle", load_stored_kernels}, {"cache", load_cache_entry}}; }

} // namespace fuzz
