// Ranges of positions: their shares, and the loops over short ones of a known length.
#pragma once

#include "compiler/emit/emitter.hpp"

#include <cstdint>
#include <functional>
#include <utility>

namespace spardial::compiler {

using Range = std::pair<Val, Val>;

/// One of so many equal shares of a range. All but the last are whole multiples of a cache line.
Range share_of(Range whole, Val part, Val parts);

/// The first position of a range at which a condition fails, or its end. Once it has failed, it
/// fails at all later positions. The range may be empty.
Val partition_point(Range range, const std::function<Val(Val)>& condition);

/// Emits one of two pieces of code that give no value.
void either(Val condition, const std::function<void()>& then,
            const std::function<void()>& otherwise);

/// A loop over `count` steps. It is unrolled if they are few.
Vals fold_few(Emitter& e, std::int64_t count, const Vals& initial, const Emitter::Body& body);
void for_few(Emitter& e, std::int64_t count, const std::function<void(Val)>& body);

using VectorBody = std::function<void(Val first, int lanes)>;

/// Covers `count` positions with vectors, of which the last may be narrower.
void for_each_strip(Emitter& e, std::int64_t count, int lanes, const VectorBody& body);

/// Covers a range with vectors that may reach past its end, up to `limit`, and then with scalars.
void for_each_vector(Range range, Val limit, int lanes, const VectorBody& body);

} // namespace spardial::compiler
