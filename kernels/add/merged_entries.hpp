// The numeric phase of a sparse sum, which follows the bits that pattern_merge.hpp has left.
#pragma once

#include "compiler/emit/kernel_function.hpp"

#include <cstdint>

namespace spardial::compiler {

enum class MergedArrays : std::uint8_t { both, columns, values };

/// Writes the result's arrays. The columns of a given pattern are compared instead.
void emit_merged_entries(KernelFunction& function, MergedArrays arrays);

} // namespace spardial::compiler
