#include "cache/bundle_registry.hpp"

#include "cache/plugin.hpp"
#include "ir/serialise.hpp"
#include "support/fork_guard.hpp"
#include "support/messages.hpp"
#include "support/settings.hpp"

#include <spardial/bundle.hpp>
#include <spardial/detail/tools.hpp>

#include <list>
#include <mutex>
#include <unordered_map>

namespace spardial {
namespace detail {
namespace {

class OpenBundle {
public:
  OpenBundle(std::string name, std::string text)
      : name_(std::move(name)), text_(std::move(text)), bundle_(parse_bundle(text_, name_)) {
    for (const Bundle::Item& item : bundle_.items) {
      // Another release may spell the same program differently.
      items_.emplace(serialise(decode(item, name_)), &item);
    }
  }

  /// Opens the library's own bundle, which is read in place and no further than it is used.
  explicit OpenBundle(std::string_view precompiled)
      : name_("the precompiled kernels"),
        bundle_(parse_bundle(precompiled, name_, Checksum::trust)) {
    for (const Bundle::Item& item : bundle_.items) {
      items_.emplace(item.program, &item);
    }
  }

  OpenBundle(const OpenBundle&) = delete;
  OpenBundle& operator=(const OpenBundle&) = delete;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] std::string_view compiler() const { return bundle_.compiler; }
  [[nodiscard]] bool lists(const std::string& key) const { return items_.contains(key); }

  [[nodiscard]] std::optional<Code> find(const std::string& key, const CodeTarget& target) const {
    const auto item = items_.find(key);
    if (item == items_.end() || bundle_.convention != calling_convention) {
      return std::nullopt;
    }
    const std::vector<Bundle::StoredCode>& code = item->second->code;
    const auto stored = std::ranges::find(code, target, &Bundle::StoredCode::target);
    try {
      return stored == code.end() ? std::nullopt : std::optional(decode(*stored));
    } catch (const ParseError& error) {
      throw ParseError(name_ + ": in the code for line " + std::to_string(item->second->line) +
                       ": " + error.what());
    }
  }

private:
  std::string name_;
  std::string text_;
  Bundle bundle_;
  std::unordered_map<std::string, const Bundle::Item*> items_;
};

struct BundleRegistry {
  std::mutex mutex;
  std::list<OpenBundle> bundles;
  /// The names and texts of linked bundles. They arrive before main, where an error could not be
  /// caught, so they are opened later.
  std::list<std::pair<std::string, std::string>> linked;
  std::size_t opened_from_settings = 0;

  void open(const std::string& name, std::string text) {
    if (std::ranges::find(bundles, text, &OpenBundle::text) == bundles.end()) {
      bundles.emplace_back(name, std::move(text));
    }
  }

  void open_file(const char* operation, const std::filesystem::path& path) {
    const std::string label = io::file_label(operation, path);
    open(label, read_whole_file(label, path));
  }

  void open_waiting() {
    for (; opened_from_settings < settings().bundles.size(); ++opened_from_settings) {
      open_file("SPARDIAL_BUNDLE", settings().bundles[opened_from_settings]);
    }
    for (; !linked.empty(); linked.pop_front()) {
      open(linked.front().first, linked.front().second);
    }
  }
};

// The registry is never destroyed, since a host's static destructors may still call the library.
BundleRegistry& the_registry() {
  static auto* const registry = new BundleRegistry;
  return *registry;
}

template <class Action> auto with_registry(const Action& action) {
  const ForkGuard guard;
  const std::lock_guard lock(the_registry().mutex);
  return action(the_registry());
}

const OpenBundle* precompiled() {
  const ForkGuard guard;
  static const OpenBundle* const bundle =
      precompiled_bundle().empty() ? nullptr : new OpenBundle(precompiled_bundle());
  return bundle;
}

} // namespace

std::optional<Code> find_in_bundles(const std::string& key, const CodeTarget& target) {
  return with_registry([&](BundleRegistry& registry) {
    registry.open_waiting();
    std::optional<Code> code;
    for (auto bundle = registry.bundles.begin(); !code && bundle != registry.bundles.end();
         ++bundle) {
      code = bundle->find(key, target);
    }
    return code;
  });
}

std::string bundle_that_lists(const std::string& key) {
  return with_registry([&](const BundleRegistry& registry) {
    const auto found = std::ranges::find_if(
        registry.bundles, [&](const OpenBundle& bundle) { return bundle.lists(key); });
    return found == registry.bundles.end() ? "" : found->name();
  });
}

std::optional<Code> find_precompiled(const std::string& key, const CodeTarget& target) {
  // A compiler that was rebuilt without the library would make other kernels.
  const bool is_current =
      compiler_identity().empty() || compiler_identity() == precompiler_identity();
  return precompiled() != nullptr && is_current ? precompiled()->find(key, target) : std::nullopt;
}

std::string_view precompiler_identity() {
  return precompiled() == nullptr ? "" : precompiled()->compiler();
}

void link_bundle(const char* name, std::string_view text) {
  // The text is copied, since the library that holds it may be unloaded.
  with_registry([&](BundleRegistry& registry) { registry.linked.emplace_back(name, text); });
}

} // namespace detail

void load_bundle(const std::filesystem::path& path) {
  detail::with_registry(
      [&](detail::BundleRegistry& registry) { registry.open_file("load_bundle", path); });
}

} // namespace spardial
