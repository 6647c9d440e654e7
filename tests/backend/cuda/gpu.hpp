// What every test of the CUDA paths starts from.
#pragma once

#include "backend/cuda/double/ledger.hpp"
#include "backend/cuda/nvidia.hpp"
#include "support/catch.hpp"

#include <algorithm>
#include <utility>

namespace test {

using cuda_double::Effect;

/// Null where the driver is NVIDIA's.
inline cuda_double::Ledger* ledger() {
  void* const function = nvidia::symbol(cuda_double::ledger_symbol);
  return function == nullptr ? nullptr : reinterpret_cast<cuda_double::Ledger* (*)()>(function)();
}

/// For a test that counts or injects. Without the double, says that the test is skipped.
inline bool has_double() {
  if (ledger() == nullptr) {
    skip("it needs the test double of the driver");
  }
  return ledger() != nullptr;
}

/// Makes the first device current, and fails the test if any call broke a rule of the double.
struct Gpu {
  Gpu() { nvidia::use_device(0); }
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): CHECK reports, and does not throw.
  ~Gpu() {
    if (ledger() != nullptr) {
      const cuda_double::Ledger fresh;
      ledger()->calls_until_failure = 0;
      ledger()->failing_function.clear();
      ledger()->prints_violations = true;
      CHECK(std::exchange(ledger()->violations, {}) == fresh.violations);
    }
  }
};

/// The calls of the driver and of cuSPARSE that an action makes. It needs the double.
class Calls {
public:
  template <class Action> explicit Calls(const Action& action) {
    ledger()->calls.clear();
    action();
    all = ledger()->calls;
  }

  [[nodiscard]] long count(Effect effect) const {
    return std::ranges::count(all, effect, &cuda_double::Call::effect);
  }
  [[nodiscard]] long count(std::string_view function) const {
    return std::ranges::count(all, function, &cuda_double::Call::function);
  }

  /// The names of those that do more than launch, fill or ask.
  [[nodiscard]] std::vector<std::string> costly() const {
    std::vector<std::string> names;
    for (const cuda_double::Call& call : all) {
      if (call.effect != Effect::none && call.effect != Effect::launch &&
          call.effect != Effect::fill) {
        names.emplace_back(call.function);
      }
    }
    return names;
  }

  std::vector<cuda_double::Call> all;
};

} // namespace test
