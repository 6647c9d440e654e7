#include "run_case.hpp"

#include "call.hpp"
#include "compare.hpp"
#include "describe.hpp"
#include "scene.hpp"
#include "support/allocations.hpp"

#include <spardial/error.hpp>

#include <array>
#include <future>
#include <iostream>

namespace random_test {
namespace {

using spardial::detail::CallSite;

// Lets any exception but the expected one through.
void evaluate_expecting(Outcome expected, CallSite& site, const Call& call, std::int64_t failing) {
  try {
    const test::FailingAllocation failure(failing);
    evaluate(site, call.arguments());
  } catch (const spardial::ShapeError&) {
    if (expected != Outcome::shape_error) {
      throw;
    }
    return;
  } catch (const spardial::StructureError&) {
    if (expected != Outcome::structure_error) {
      throw;
    }
    return;
  } catch (const spardial::LimitError&) {
    if (expected != Outcome::limit_error) {
      throw;
    }
    return;
  }
  if (expected != Outcome::result) {
    constexpr std::array errors{"", "ShapeError", "StructureError", "LimitError"};
    throw Failure(std::string("no ") + errors[static_cast<std::size_t>(expected)] + " was thrown");
  }
}

void print_plan(const CallSite& site, const Call& call) {
  try {
    std::cout << explain(site.graph, call.arguments()) << '\n' << std::flush;
  } catch (const spardial::Error& error) {
    std::cout << "no plan: " << error.what() << '\n' << std::flush;
  }
}

// `failing` is the number of an allocation that fails, or -1.
void run_round(const Case& test, const Round& round, CallSite*& site, const RunOptions& options,
               std::int64_t failing = -1) {
  Scene scene(test, round);
  Tensor& destination = scene.destination();
  const Call call(test, round, destination.descriptor().head, scene.operands());
  if (site == nullptr) {
    site = &call.make_site();
  }
  if (options.explain) {
    print_plan(*site, call);
  }
  const Snapshot before("the destination", destination);
  const Expectation& expected = round.expected;

  bool has_result = expected.outcome == Outcome::result;
  try {
    evaluate_expecting(expected.outcome, *site, call, failing);
  } catch (const std::bad_alloc&) {
    if (!test::allocation_failed()) {
      throw;
    }
    has_result = false;
  }

  scene.check_operands_unchanged();
  if (!has_result) {
    before.check_unchanged();
    return;
  }
  const Decoded result = decode(destination);
  compare("the result", expected.values, result.values, expected.padded);
  const bool had_its_shape = !result.values.sparse && !result.addresses.empty() &&
                             round.destination.values.extents == result.values.extents;
  if (!test.owns_destination || had_its_shape) {
    before.check_written_in_place(result.addresses);
  }
}

// Each allocation of a warm call fails in turn, and a sample of those of a first call. The round
// has run at `warm`, whose plan keeps the kernels, so no trial reaches the compiler.
void fail_allocations(const Case& test, const Round& round, CallSite* warm) {
  for (CallSite* site : {warm, static_cast<CallSite*>(nullptr)}) {
    const bool is_sampled = site == nullptr;
    std::int64_t failing = 0;
    do {
      try {
        // A new thread has no spare blocks.
        std::async(std::launch::async, [&] { run_round(test, round, site, {}, failing); }).get();
      } catch (const std::exception& error) {
        throw Failure(std::string(error.what()) + ", when allocation " + std::to_string(failing) +
                      (is_sampled ? " of a first call fails" : " of a warm call fails"));
      }
      failing += 1 + (is_sampled ? failing / 8 : 0);
    } while (test::allocation_failed());
    if (is_sampled && failing == 1) {
      throw Failure("no allocation of a first call failed, so the trials prove nothing");
    }
  }
}

} // namespace

bool run_case(const Case& test, const RunOptions& options) {
  CallSite* site = nullptr;
  for (std::size_t round = 0; round < test.rounds.size(); ++round) {
    if (options.verbose) {
      std::cout << describe(test, round, false) << std::flush;
    }
    try {
      run_round(test, test.rounds[round], site, options);
      if (options.fail_allocations && round == 0) {
        fail_allocations(test, test.rounds[round], site);
      }
    } catch (const std::exception& error) {
      const bool is_wrong = dynamic_cast<const Failure*>(&error) != nullptr;
      std::cout << "FAILED " << describe(test, round, true)
                << (is_wrong ? "  wrong: " : "  unexpected exception: ") << error.what() << "\n\n"
                << std::flush;
      return false;
    }
  }
  return true;
}

} // namespace random_test
