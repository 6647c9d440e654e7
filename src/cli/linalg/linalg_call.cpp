#include "linalg_call.hpp"

#include "formats.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <optional>

namespace spardial::cli {
namespace {

using LinalgArgument = detail::LinalgFunction::Argument;

template <class T> std::optional<T> parse_number(std::string_view word) {
  word.remove_prefix(word.starts_with('+') ? 1 : 0);
  T number{};
  const auto [end, fault] = std::from_chars(word.data(), word.data() + word.size(), number);
  return fault == std::errc{} && end == word.data() + word.size() ? std::optional(number)
                                                                  : std::nullopt;
}

bool is_number(const std::string& word) {
  return word == "true" || word == "false" || parse_number<long double>(word);
}

template <class T> std::optional<T> parse_element_value(const std::string& word) {
  if constexpr (std::same_as<T, bool>) {
    const bool is_true = word == "true" || word == "1";
    return is_true || word == "false" || word == "0" ? std::optional(is_true) : std::nullopt;
  } else if constexpr (std::integral<T>) {
    return parse_number<T>(word);
  } else {
    const std::optional<double> wide = parse_number<double>(word);
    if (!wide) {
      return std::nullopt;
    }
    const auto number = detail::convert_number<T>(*wide);
    const bool overflows = std::isfinite(*wide) &&
                           std::isinf(detail::convert_number<std::complex<double>>(number).real());
    return overflows ? std::nullopt : std::optional(number);
  }
}

AnyTensor number_from(const std::string& word, const detail::TensorType& type) {
  AnyTensor number(type, {});
  detail::with_element_type(type.element, [&]<class T>(T /*zero*/) {
    const std::optional<T> value = parse_element_value<T>(word);
    if (!value) {
      throw ParseError(fmt::format("the type {} cannot hold {}",
                                   element_names()[static_cast<std::size_t>(type.element)], word));
    }
    *static_cast<T*>(number.storage.head.values) = *value;
  });
  return number;
}

/// The entries of a file as arrays of coordinates and of values.
struct Entries {
  std::vector<std::vector<std::int64_t>> coordinates;
  std::vector<std::byte> values;
  std::int64_t count = 0;
};

// A dense file is in row-major order.
Entries nonzeros_of(const AnyTensor& dense) {
  const std::vector<std::int64_t> extents = dense.extents();
  const std::size_t bytes =
      detail::with_element_type(dense.type.element, []<class T>(T) { return sizeof(T); });
  const auto* values = static_cast<const std::byte*>(dense.storage.head.values);
  Entries entries{.coordinates = std::vector<std::vector<std::int64_t>>(extents.size()),
                  .values = {}};
  for (std::int64_t position = 0; position < dense.size(); ++position, values += bytes) {
    if (dense.value(position) == 0.0L) {
      continue;
    }
    std::int64_t rest = position;
    for (std::size_t dimension = extents.size(); dimension-- > 0; rest /= extents[dimension]) {
      entries.coordinates[dimension].push_back(rest % extents[dimension]);
    }
    entries.values.insert(entries.values.end(), values, values + bytes);
    ++entries.count;
  }
  return entries;
}

AnyTensor as_sparse(const AnyTensor& dense, std::span<const int> dimensions,
                    const detail::TensorType& type) {
  const Entries entries = nonzeros_of(dense);
  std::vector<std::int64_t> extents;
  std::vector<detail::Array> coordinates;
  for (const int dimension : dimensions) {
    extents.push_back(dense.storage.axes[dimension].extent);
    coordinates.push_back(
        {entries.coordinates[dimension].data(), entries.count, detail::ElementType::i64});
  }
  AnyTensor tensor;
  tensor.type = type;
  detail::make_from_entries(type, extents, coordinates,
                            {entries.values.data(), entries.count, type.element},
                            tensor.storage.head);
  return tensor;
}

AnyTensor in_format(const AnyTensor& file, const detail::TensorType& type) {
  const std::vector<int> dimensions = used_dimensions(file.extents(), type.rank);
  if (std::ssize(dimensions) != type.rank) {
    throw ShapeError(fmt::format("its rank is {}, but the file's shape is {}", type.rank,
                                 fmt::join(file.extents(), " x ")));
  }
  if (file.type.is_sparse()) {
    return type.rank == 0 ? reshaped(from_list(file, std::array{0}, "dense", type.index), {})
                          : from_list(file, dimensions, type);
  }
  if (type.is_sparse()) {
    return as_sparse(file, dimensions, type);
  }
  return type.rank == file.type.rank ? reshaped(file, file.extents())
                                     : reshaped(file, std::vector(dimensions.size(), file.size()));
}

} // namespace

bool is_linalg_file(const std::string& word) {
  std::string ending = std::filesystem::path(word).extension();
  std::ranges::transform(ending, ending.begin(), [](unsigned char c) { return std::tolower(c); });
  return ending == ".mlir";
}

void refuse_with_linalg(const CLI::App& command, std::initializer_list<const char*> options) {
  for (const char* option : options) {
    if (command.count(option) > 0) {
      throw CLI::ValidationError(option, "it does not go with a .mlir file, whose types decide");
    }
  }
}

Inputs load_arguments(const detail::LinalgFunction& function, std::span<const std::string> words,
                      const InputOptions& options) {
  const std::vector<LinalgArgument> arguments = function.arguments();
  if (words.size() != arguments.size()) {
    throw ParseError(fmt::format("{}:{}: the function has {} argument{}, but the call has {}",
                                 function.path(), arguments.empty() ? 1 : arguments[0].line,
                                 arguments.size(), arguments.size() == 1 ? "" : "s", words.size()));
  }
  // A file that stands twice with one element type is read once.
  std::vector<TypedFile> files;
  std::vector<std::optional<std::size_t>> file_of(words.size());
  for (std::size_t k = 0; k < words.size(); ++k) {
    if (arguments[k].type.rank > 0 || !is_number(words[k])) {
      const TypedFile file{words[k], arguments[k].type.element};
      file_of[k] = std::ranges::find(files, file) - files.begin();
      if (file_of[k] == files.size()) {
        files.push_back(file);
      }
    }
  }
  Inputs read = files.empty() ? Inputs() : load(files, options);
  Inputs inputs{{}, std::move(read.nodes)};
  for (std::size_t k = 0; k < words.size(); ++k) {
    const std::optional<std::size_t> file = file_of[k];
    try {
      inputs.tensors.push_back(file ? in_format(read.tensors[*file], arguments[k].type)
                                    : number_from(words[k], arguments[k].type));
    } catch (const Error& error) {
      throw ParseError(fmt::format("{}:{}: argument {} ({}): {}", function.path(),
                                   arguments[k].line, k + 1, words[k], error.what()));
    }
    if (file &&
        std::count(file_of.begin() + static_cast<std::ptrdiff_t>(k), file_of.end(), file) == 1) {
      read.tensors[*file] = AnyTensor();
    }
  }
  return inputs;
}

} // namespace spardial::cli
