#include "run_case.hpp"

#include "call.hpp"
#include "compare.hpp"
#include "describe.hpp"

#include <spardial/error.hpp>
#include <spardial/optimize.hpp>

#include <deque>
#include <iostream>

namespace random_test {
namespace {

using spardial::detail::CallSite;

// The tensors of one round.
class Scene {
public:
  Scene(const Case& test, const Round& round)
      : random_(round.layout_seed), destination_(test.destination_type, round.destination, random_,
                                                 {.room = room_for_partner(round)}),
        twin_(destination_.descriptor()) {
    for (std::size_t operand = 0; operand < round.operands.size(); ++operand) {
      const std::size_t original = round.originals[operand];
      operands_.push_back(original == operand ? build(test, round, operand) : operands_[original]);
    }
  }

  Tensor& destination() { return destination_; }
  [[nodiscard]] const std::vector<const Descriptor*>& operands() const { return operands_; }

  void check_operands_unchanged() const {
    for (const Snapshot& snapshot : snapshots_) {
      snapshot.check_unchanged();
    }
  }

private:
  // Enough for the widest strides and the most repeats.
  static std::size_t room_for_partner(const Round& round) {
    return round.alias == Alias::overlap
               ? (6 * round.operands[round.partner].values.cells.size()) + 16
               : 0;
  }

  const Descriptor* build(const Case& test, const Round& round, std::size_t operand) {
    const Alias alias = operand == round.partner ? round.alias : Alias::none;
    if (alias == Alias::same || alias == Alias::twin) {
      return alias == Alias::same ? &destination_.descriptor().head : &twin_.head;
    }
    BuildOptions options{.may_cancel = round.may_cancel};
    if (alias == Alias::overlap) {
      options.host = destination_.value_memory();
      options.most_shift = random_.one_of({0, 1, 2, 8});
    }
    const Tensor& tensor = tensors_.emplace_back(test.operand_types[operand],
                                                 round.operands[operand], random_, options);
    const std::string name = "operand " + operand_name(operand);
    if (!round.operands[operand].placement.unordered) {
      compare(name + ", as built,", round.operands[operand].values, decode(tensor).values);
    }
    snapshots_.emplace_back(name, tensor);
    const Placement& placement = round.operands[operand].placement;
    if (!placement.optimized) {
      return &tensor.descriptor().head;
    }
    const bool is_for_matrix = (test.destination_type.rank == 2) != placement.misleading_hint;
    packed_.push_back(spardial::detail::pack_matrix(tensor.type(), tensor.descriptor().head,
                                                    {.dense_width = is_for_matrix ? 16 : 0},
                                                    {.packs = true,
                                                     .tiles = placement.tiled,
                                                     .codes = placement.coded,
                                                     .clusters = placement.coded}));
    return &packed_.back()->head;
  }

  Random random_;
  Tensor destination_;
  FullDescriptor twin_;
  std::deque<Tensor> tensors_;
  std::vector<spardial::detail::PackedHandle> packed_;
  std::deque<Snapshot> snapshots_;
  std::vector<const Descriptor*> operands_;
};

// Lets any exception but the expected one through.
void evaluate_expecting(Outcome expected, CallSite& site, Descriptor& destination,
                        const Call& call) {
  try {
    evaluate(site, destination, call.arguments());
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
  }
  if (expected != Outcome::result) {
    throw Failure(expected == Outcome::shape_error ? "no ShapeError was thrown"
                                                   : "no StructureError was thrown");
  }
}

void print_plan(const CallSite& site, const Call& call) {
  try {
    std::cout << explain(site.assignment, call.arguments()) << '\n' << std::flush;
  } catch (const spardial::Error& error) {
    std::cout << "no plan: " << error.what() << '\n' << std::flush;
  }
}

void run_round(const Case& test, const Round& round, CallSite*& site, const RunOptions& options) {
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

  evaluate_expecting(expected.outcome, *site, destination.descriptor().head, call);

  scene.check_operands_unchanged();
  if (expected.outcome != Outcome::result) {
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

} // namespace

bool run_case(const Case& test, const RunOptions& options) {
  CallSite* site = nullptr;
  for (std::size_t round = 0; round < test.rounds.size(); ++round) {
    if (options.verbose) {
      std::cout << describe(test, round, false) << std::flush;
    }
    try {
      run_round(test, test.rounds[round], site, options);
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
