// The files that hold programs: bundles, which add their code, and recordings. docs/deployment.md
// defines both. An entry of the disk cache is a bundle of one kernel.
#pragma once

#include "ir/kernel_image.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace spardial::detail {

inline constexpr std::string_view bundle_mark = "spardial-bundle";
inline constexpr std::string_view recorded_mark = "spardial-kernel";

/// What code must have been made for, to be used.
struct CodeTarget {
  /// As "x86-64/avx2".
  std::string machine;
  bool use_schedules = true;

  friend bool operator==(const CodeTarget&, const CodeTarget&) = default;
};

struct Code {
  std::string schedule;
  KernelImage image;
};

/// It points into the file's text. Programs and images stay serialised until they are needed.
struct Bundle {
  struct StoredCode {
    CodeTarget target;
    std::string_view schedule;
    std::string_view image;
  };

  struct Item {
    std::string_view program;
    std::vector<StoredCode> code;
    int line = 0;
  };

  std::string_view release;
  /// The identity of the compiler's build.
  std::string_view compiler;
  int convention = 0;
  std::vector<Item> items;
};

/// Throws IoError, which starts with `label`.
std::string read_whole_file(const std::string& label, const std::string& path);

enum class Checksum : bool { trust, verify };

/// Throws ParseError, which starts with `label`.
Bundle parse_bundle(std::string_view text, std::string_view label,
                    Checksum checksum = Checksum::verify);

/// Throws ParseError if the image is not whole.
Code decode(const Bundle::StoredCode& stored);

/// Throws ParseError, which starts with `label`.
Program decode(const Bundle::Item& item, std::string_view label);

class BundleWriter {
public:
  explicit BundleWriter(std::string_view compiler);

  void add(const Program& program);
  /// Of the program that was added last.
  void add(const CodeTarget& target, const Code& code);

  [[nodiscard]] std::string finish() &&;

private:
  std::string text_;
};

/// What a recording holds for one program: comments, and then a line.
std::string record_program(const Program& program);

/// From such a line. Throws ParseError.
Program parse_recorded(std::string_view line);

} // namespace spardial::detail
