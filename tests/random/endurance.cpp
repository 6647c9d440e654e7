#include "endurance.hpp"

#include "call.hpp"
#include "case_generator.hpp"
#include "scene.hpp"
#include "support/allocations.hpp"

#include <unistd.h>

#include <fstream>
#include <iostream>

namespace random_test {
namespace {

struct Repeatable {
  explicit Repeatable(Case generated)
      : test(std::move(generated)), scene(test, test.rounds[0]),
        call(test, test.rounds[0], scene.destination().descriptor().head, scene.operands()),
        site(call.make_site()) {}

  void run() { evaluate(site, call.arguments()); }

  Case test;
  Scene scene;
  Call call;
  spardial::detail::CallSite& site;
};

struct MemoryInUse {
  std::int64_t allocated = test::live_bytes();
  std::int64_t resident = 0;

  MemoryInUse() {
    std::ifstream("/proc/self/statm") >> resident >> resident;
    resident *= ::getpagesize();
  }
};

} // namespace

bool endure(std::uint64_t seed, std::uint64_t expressions, std::uint64_t calls) try {
  std::deque<Repeatable> cases;
  for (std::uint64_t next = seed; cases.size() < expressions; ++next) {
    Case test = generate_case(next);
    if (test.rounds[0].alias == Alias::none && test.rounds[0].expected.outcome == Outcome::result) {
      cases.emplace_back(std::move(test));
    }
  }
  // A destination that was resized may need another plan.
  for (Repeatable& one : cases) {
    one.run();
    one.run();
  }
  constexpr std::uint64_t stages = 5;
  Random random(seed);
  std::vector<MemoryInUse> uses;
  uses.reserve(stages);
  for (std::uint64_t stage = 1; stage <= stages; ++stage) {
    for (std::uint64_t call = 0; call < calls / stages; ++call) {
      cases[random.below(cases.size())].run();
    }
    const MemoryInUse& now = uses.emplace_back();
    std::cout << calls / stages * stage << " calls: " << now.allocated / 1024 << " KiB allocated, "
              << now.resident / 1024 << " KiB resident\n";
  }
  for (Repeatable& one : cases) {
    const Expectation& expected = one.test.rounds[0].expected;
    compare("the last result", expected.values, decode(one.scene.destination()).values,
            expected.padded);
  }
  // The pool of spare blocks holds other sizes from moment to moment.
  constexpr std::int64_t slack = 1 << 20;
  return uses.back().allocated - uses.front().allocated < slack;
} catch (const std::exception& error) {
  std::cout << "FAILED: " << error.what() << '\n';
  return false;
}

} // namespace random_test
