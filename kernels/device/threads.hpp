// The threads of a launch, as a device's schedule sees them. A team is a warp, or its like.
#pragma once

#include "compiler/emit/kernel_function.hpp"

namespace spardial::compiler {

class Threads {
public:
  /// Records in `launch` how many threads there is work for.
  Threads(KernelFunction& function, detail::DeviceFunction& launch)
      : f_(function), e_(function.emitter()), launch_(launch) {}

  [[nodiscard]] KernelFunction& function() const { return f_; }
  [[nodiscard]] int team() const { return e_.target().team; }

  /// This thread's place in its team.
  [[nodiscard]] Val lane() const { return id() % team(); }

  /// A thread for each point of the loops, the last of which varies fastest. The body is given
  /// coordinates for all the statement's loops.
  void for_each_point(const detail::Loops& loops,
                      const std::function<void(const Vals& coordinates)>& body) const;

  /// A team for each of `count` items, which all its threads go through together. There are at most
  /// `teams` of them for each point of `loops`.
  void for_each_in_teams(Val count, detail::Loops loops, std::int64_t teams,
                         const std::function<void(Val item)>& body) const;

  /// `lanes` neighbouring threads for each point of a loop. So that a team stays together, its last
  /// threads may be given the last point again, and are then not `is_own`.
  void for_each_in_groups(int loop, Val lanes,
                          const std::function<void(Val at, Val place, Val is_own)>& body) const;

  /// The value of the thread whose lane is this one's xor `distance`. The whole team must ask.
  [[nodiscard]] Val exchange(Val value, Val distance) const;

  /// Combines values over each group of `lanes` neighbours, a power of 2. The first of the group
  /// has them in order. The whole team must ask.
  [[nodiscard]] Val reduce(Val value, Val lanes, const std::function<Val(Val, Val)>& combine) const;

private:
  [[nodiscard]] Val id() const { return f_.index_parameter({Parameter::Role::thread}); }
  [[nodiscard]] Val count() const {
    return f_.index_parameter({Parameter::Role::blocks}) * launch_.block;
  }

  KernelFunction& f_;
  Emitter& e_;
  detail::DeviceFunction& launch_;
};

/// As Emitter::fold, with a step that is known only at run time.
Vals fold_by(Val first, Val last, Val step, const Vals& initial, const Emitter::Body& body);
void loop_by(Val first, Val last, Val step, const std::function<void(Val)>& body);

Val operator/(Val a, Val b);
Val operator%(Val a, Val b);

} // namespace spardial::compiler
