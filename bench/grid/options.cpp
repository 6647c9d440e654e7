#include "grid/options.hpp"

#include <regex.h>

#include <cstdio>
#include <memory>
#include <stdexcept>

namespace bench::grid {
namespace {

// This is POSIX's matcher, since std::regex takes seconds to compile.
std::function<bool(const std::string&)> matcher(const std::string& pattern) {
  auto compiled = std::make_unique<regex_t>();
  if (regcomp(compiled.get(), pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
    throw std::invalid_argument(pattern + " is not a regular expression");
  }
  const std::shared_ptr<regex_t> regex(compiled.release(), [](regex_t* owned) {
    regfree(owned);
    delete owned;
  });
  return [regex](const std::string& name) {
    return regexec(regex.get(), name.c_str(), 0, nullptr, 0) == 0;
  };
}

} // namespace

void print_usage() {
  std::puts("spardial-bench-grid [OPTION]...\n"
            "  --quick         three real matrices (the default)\n"
            "  --full          all real matrices\n"
            "  --large         generated matrices beyond the cache, on one thread and on two\n"
            "  --check         compare the answers on tiny matrices, and time nothing\n"
            "  --filter REGEX  only the cases in whose operation/format/matrix it is found\n"
            "  --matrices DIR  the folder of the real matrices\n"
            "  --json FILE     also write every time to this file");
}

Options parse_options(std::span<char*> arguments) {
  Options options{.folder = SPARDIAL_DATA_DIR "/matrices"};
  for (std::size_t next = 0; next < arguments.size();) {
    const std::string argument = arguments[next++];
    const auto value = [&]() -> std::string {
      if (next == arguments.size()) {
        throw std::invalid_argument(argument + " needs a value");
      }
      return arguments[next++];
    };
    if (argument == "--quick") {
      options.scope = Scope::quick;
    } else if (argument == "--full") {
      options.scope = Scope::full;
    } else if (argument == "--large") {
      options.scope = Scope::large;
    } else if (argument == "--check") {
      options.scope = Scope::check;
    } else if (argument == "--filter") {
      options.selects = matcher(value());
    } else if (argument == "--matrices") {
      options.folder = value();
    } else if (argument == "--json") {
      options.json_file = value();
    } else if (argument == "--help") {
      options.help = true;
    } else {
      throw std::invalid_argument("cannot use " + argument + "; see --help");
    }
  }
  return options;
}

} // namespace bench::grid
