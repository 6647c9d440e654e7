// The entry point of the Catch2 programs. A case must assert something or say why it skips, and a
// run in which every case skipped ends with the status that ctest shows as a skip.
#if SPARDIAL_CATCH_VERSION >= 3
#include <catch2/catch_all.hpp>
using Listener = Catch::EventListenerBase;
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
using Listener = Catch::TestEventListenerBase;
#endif

#include "support/skip.hpp"

#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>

namespace {

constexpr int skipped_status = 77;
bool case_skipped = false;
int status = EXIT_SUCCESS;

class Auditor : public Listener {
public:
  using Listener::Listener;

  void testCaseEnded(const Catch::TestCaseStats& stats) override {
    const bool asserted = stats.totals.assertions.total() > 0;
    if (!asserted && !case_skipped) {
      std::cout << "FAILED, as it asserts nothing: " << name_ << '\n';
      status = EXIT_FAILURE;
    }
    any_asserted_ |= asserted;
    any_skipped_ |= std::exchange(case_skipped, false);
  }

  void testCaseStarting(const Catch::TestCaseInfo& info) override { name_ = info.name; }

  void testRunEnded(const Catch::TestRunStats& /*stats*/) override {
    if (status == EXIT_SUCCESS && !any_asserted_) {
      status = any_skipped_ ? skipped_status : EXIT_FAILURE;
    }
  }

private:
  std::string name_;
  bool any_asserted_ = false;
  bool any_skipped_ = false;
};

// The CPU is asked, and not the library, so that a wrong refusal fails.
bool host_runs([[maybe_unused]] std::string_view level) {
#ifdef __x86_64__
  if (level == "avx512") {
    return __builtin_cpu_supports("x86-64-v4");
  }
  if (level == "avx2") {
    return __builtin_cpu_supports("x86-64-v3");
  }
#endif
  return true;
}

} // namespace

CATCH_REGISTER_LISTENER(Auditor)

void test::skip(std::string_view reason) {
  case_skipped = true;
  std::cout << "Skipped: " << Catch::getResultCapture().getCurrentTestName() << ": " << reason
            << '\n';
}

// NOLINTNEXTLINE(bugprone-exception-escape): Catch2 catches what a test throws.
int main(int argc, char** argv) {
  if (const char* level = std::getenv("SPARDIAL_CPU"); level != nullptr && !host_runs(level)) {
    std::cout << "Skipped: this CPU has no " << level << '\n';
    return skipped_status;
  }
  // Catch2's own status counts the failures, and so may be 77 too.
  return Catch::Session().run(argc, argv) == 0 ? status : EXIT_FAILURE;
}
