// Gathers programs, and compiles them into a bundle.
#include "backend/device/targets.hpp"
#include "cache/bundle.hpp"
#include "cache/cpu.hpp"
#include "cache/kernel_cache.hpp"
#include "cache/plugin.hpp"
#include "ir/library_call.hpp"
#include "ir/serialise.hpp"
#include "planner/passes.hpp"
#include "runtime/host_operands.hpp"
#include "support/atomic_file.hpp"
#include "support/messages.hpp"
#include "support/settings.hpp"
#include "support/text_lines.hpp"

#include <spardial/detail/tools.hpp>

#include <fmt/format.h>

namespace spardial::detail {
namespace {

// Whoever names a level means every CPU that has it, and hosts use AVX-512 in one of two ways.
std::vector<std::string_view> kinds_named(const std::vector<std::string>& names) {
  std::vector<std::string_view> kinds;
  for (const std::string_view kind : cpu_kinds()) {
    const auto is_named = [&](const std::string& name) {
      return name == "all" || resolve_cpu(name) == kind ||
             (name != "host" && kind.starts_with(fmt::format("{}-", resolve_cpu(name))));
    };
    if (std::ranges::count_if(names, is_named) > 0) {
      kinds.push_back(kind);
    }
  }
  return kinds;
}

std::vector<std::string_view> kinds_of(const std::string& target,
                                       const std::vector<std::string>& models) {
  if (target == "cpu") {
    return kinds_named(models);
  }
  std::vector<std::string_view> kinds;
  std::ranges::transform(generated_targets(target, models), std::back_inserter(kinds),
                         &DeviceTarget::name);
  return kinds;
}

bool suits(const std::string& target, const Program& program) {
  return target == "cpu" ? runs_on_cpu(program) : runs_on_device(program);
}

bool is_for_a_device(const Bundle::StoredCode& code) {
  return std::ranges::any_of(device_targets, [&](const DeviceTarget& device) {
    return machine_of(device.name) == code.target.machine;
  });
}

} // namespace

void BundleBuilder::add(const Graph& graph, Arguments arguments) {
  const Plan plan = target_ == "cpu" ? make_plan({graph, arguments}, arguments)
                                     : plan_for_device(graph, arguments, false);
  for (const Step& step : plan.steps) {
    if (step.kind == Step::Kind::kernel) {
      programs_.insert(serialise(step.program));
    }
  }
}

bool BundleBuilder::add_file(const std::string& path, const LineHandler& add_other_line) {
  const std::string text = read_whole_file(io::file_label("compile", path), path);
  if (io::TextLines(text).next().starts_with(bundle_mark)) {
    bool has_device_code = false;
    for (const Bundle bundle = parse_bundle(text, path); const Bundle::Item& item : bundle.items) {
      programs_.insert(serialise(decode(item, path)));
      has_device_code = has_device_code || std::ranges::any_of(item.code, is_for_a_device);
    }
    return has_device_code;
  }
  io::TextLines lines(text);
  for (std::string_view line; !(line = lines.next()).empty();) {
    try {
      if (line.starts_with(recorded_mark)) {
        programs_.insert(serialise(parse_recorded(line)));
      } else {
        add_other_line(line);
      }
    } catch (const Error& error) {
      throw ParseError(fmt::format("{}:{}: {}", path, lines.number(), error.what()));
    }
  }
  return false;
}

std::size_t BundleBuilder::count_unsuited() const {
  return std::ranges::count_if(programs_, [&](const std::string& key) {
    return !suits(target_, deserialise<Program>(key));
  });
}

std::vector<std::string> BundleBuilder::write(const std::string& path,
                                              const std::vector<std::string>& models) const {
  const std::vector<std::string_view> kinds = kinds_of(target_, models);
  std::set<std::string> keys = programs_;
  std::set<std::string> library_keys;
  for (const std::string& key : programs_) {
    const auto program = deserialise<Program>(key);
    const auto call =
        suits(target_, program) ? library_call_for(target_, program.statements[0]) : std::nullopt;
    if (call) {
      library_keys.insert(*keys.insert(serialise(Program{{call->product}})).first);
    }
    if (call && call->epilogue) {
      keys.insert(serialise(Program{{call->epilogue->statement}}));
    }
  }
  io::AtomicFile file("compile", path);
  BundleWriter writer(compiler_identity());
  for (const std::string& key : keys) {
    const auto program = deserialise<Program>(key);
    const auto add = [&](std::string_view kind) {
      writer.add({machine_of(kind), settings().schedules}, compile_or_reuse(program, kind));
    };
    writer.add(program);
    if (!suits(target_, program)) {
      continue;
    }
    // A generated kernel stands in for the library where a call's sizes do not suit that.
    std::ranges::for_each(kinds, add);
    if (library_keys.contains(key)) {
      add("cusparse");
    }
  }
  file.write(std::move(writer).finish());
  file.commit();
  return {kinds.begin(), kinds.end()};
}

} // namespace spardial::detail
