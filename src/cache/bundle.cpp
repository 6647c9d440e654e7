#include "cache/bundle.hpp"

#include "ir/notation.hpp"
#include "ir/serialise.hpp"
#include "support/file_descriptor.hpp"
#include "support/messages.hpp"
#include "support/text_lines.hpp"
#include "support/whole_file.hpp"

#include <spardial/error.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <zlib.h>

#include <charconv>

namespace spardial::detail {
namespace {

using io::take_word;

// Bundles and recordings share one version. Version 1 had programs where version 2 has graphs.
constexpr std::string_view format_version = "2";
constexpr std::string_view version_without_graphs = "1";

// The checksum covers only the lines that carry meaning, so a change of line ends does no harm.
std::string checksum_of(std::string_view text) {
  uLong sum = 0;
  io::TextLines lines(text);
  for (std::string_view line; !(line = lines.next()).empty();) {
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(line.data()), line.size());
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>("\n"), 1);
  }
  return fmt::format("{:08x}", sum);
}

void require_version(std::string_view version) {
  if (version != format_version && version != version_without_graphs) {
    throw ParseError(fmt::format("its format has version \"{}\", but SparDial {} reads only "
                                 "versions 1 to {}; use the release that wrote it, or a later one",
                                 escape_word(version.substr(0, 8)), SPARDIAL_VERSION,
                                 format_version));
  }
}

std::string as_comments(const Program& program) {
  const std::string description = describe_program(program);
  std::string text;
  io::TextLines lines(description);
  for (std::string_view line; !(line = lines.next()).empty();) {
    text += fmt::format("# {}\n", line);
  }
  return text;
}

std::string_view header_value(io::TextLines& lines, std::string_view name) {
  std::string_view line = lines.next();
  if (take_word(line) != name) {
    throw ParseError(fmt::format("the bundle is damaged: \"{}\" is missing", name));
  }
  return line;
}

Bundle parse_header(io::TextLines& lines) {
  std::string_view first = lines.next();
  if (take_word(first) != bundle_mark) {
    throw ParseError("this is not a bundle; make one with `spardial compile`");
  }
  require_version(first);
  Bundle bundle;
  bundle.release = header_value(lines, "release");
  bundle.compiler = header_value(lines, "compiler");
  const std::string_view number = header_value(lines, "convention");
  std::from_chars(number.data(), number.data() + number.size(), bundle.convention);
  return bundle;
}

Bundle parse_lines(io::TextLines& lines, std::string_view text, Checksum checksum) {
  Bundle bundle = parse_header(lines);
  for (std::string_view line; !(line = lines.next()).empty();) {
    const std::string_view word = take_word(line);
    if (word == "program") {
      bundle.items.push_back({line, {}, lines.number()});
    } else if (word == "graph" || word == "kept") {
      bundle.sources.push_back(
          {word == "graph" ? BundleSource::Kind::graph : BundleSource::Kind::program, line,
           lines.number()});
    } else if (word == "code" && !bundle.items.empty()) {
      Bundle::StoredCode& code = bundle.items.back().code.emplace_back();
      code.target.machine = take_word(line);
      code.target.use_schedules = take_word(line) == "schedules=on";
      code.schedule = take_word(line);
      code.image = line;
    } else if (word != "checksum") {
      throw ParseError("the bundle is damaged: this line has no place in one");
    } else if (checksum == Checksum::verify &&
               line != checksum_of(text.substr(0, word.data() - text.data()))) {
      throw ParseError("the bundle is damaged: its checksum is wrong");
    } else if (!lines.next().empty()) {
      throw ParseError(
          "the bundle goes on after its checksum; join bundles with `spardial compile`");
    } else {
      return bundle;
    }
  }
  throw ParseError("the bundle is cut short: it ends without a checksum");
}

} // namespace

std::string read_whole_file(const std::string& label, const std::string& path) {
  io::FileDescriptor file;
  if (!file.adopt(::open(path.c_str(), O_RDONLY | O_CLOEXEC))) {
    io::throw_io_error(label, "open the file", errno);
  }
  std::optional<std::string> text = io::read_rest(file.get());
  if (!text) {
    io::throw_io_error(label, "read the file", errno);
  }
  return std::move(*text);
}

Bundle parse_bundle(std::string_view text, std::string_view label, Checksum checksum) {
  io::TextLines lines(text);
  try {
    return parse_lines(lines, text, checksum);
  } catch (const ParseError& error) {
    throw ParseError(fmt::format("{}:{}: {}", label, std::max(lines.number(), 1), error.what()));
  }
}

Code decode(const Bundle::StoredCode& stored) {
  Code code{std::string(stored.schedule), deserialise<KernelImage>(stored.image)};
  const KernelImage& image = code.image;
  const std::size_t size = image.bytes.size();
  const auto has_room = [size](const KernelImage::Import& import) {
    return import.offset < size && size - import.offset >= sizeof(void*);
  };
  const bool has_entries = image.run_offset < size && image.symbolic_offset.value_or(0) < size;
  const bool is_for_device = size == 0 && !image.functions.empty();
  if (!(has_entries || is_for_device) || !std::ranges::all_of(image.imports, has_room)) {
    throw ParseError("a stored kernel has an offset outside its code");
  }
  return code;
}

Program decode(const Bundle::Item& item, std::string_view label) {
  try {
    return deserialise<Program>(item.program);
  } catch (const ParseError& error) {
    throw ParseError(fmt::format("{}:{}: {}", label, item.line, error.what()));
  }
}

BundleWriter::BundleWriter(std::string_view compiler)
    : text_(fmt::format("{} {}\nrelease {}\ncompiler {}\nconvention {}\n", bundle_mark,
                        format_version, SPARDIAL_VERSION, compiler, calling_convention)) {}

void BundleWriter::add(const BundleSource& source) {
  text_ += fmt::format("{} {}\n", source.kind == BundleSource::Kind::graph ? "graph" : "kept",
                       source.text);
}

void BundleWriter::add(const Program& program) {
  text_ += fmt::format("\n{}program {}\n", as_comments(program), serialise(program));
}

void BundleWriter::add(const CodeTarget& target, const Code& code) {
  text_ += fmt::format("code {} schedules={} {} {}\n", target.machine,
                       target.use_schedules ? "on" : "off", code.schedule, serialise(code.image));
}

std::string BundleWriter::finish() && {
  text_ += fmt::format("\nchecksum {}\n", checksum_of(text_));
  return std::move(text_);
}

std::string recording_entry(std::string_view graph, std::span<const Program> kernels) {
  std::string text;
  for (const Program& kernel : kernels) {
    text += as_comments(kernel);
  }
  return fmt::format("{}{} {} {} {}\n", text, recorded_mark, format_version, checksum_of(graph),
                     graph);
}

BundleSource parse_recorded(std::string_view line) {
  take_word(line);
  const std::string_view version = take_word(line);
  require_version(version);
  if (const std::string_view sum = take_word(line); sum != checksum_of(line)) {
    throw ParseError("the recorded kernel is damaged: its checksum is wrong; record it again");
  }
  return {version == version_without_graphs ? BundleSource::Kind::program
                                            : BundleSource::Kind::graph,
          line};
}

} // namespace spardial::detail
