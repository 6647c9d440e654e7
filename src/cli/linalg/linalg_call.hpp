// A .mlir file in the place of an einsum's subscripts.
#pragma once

#include "tensor_files.hpp"

#include <spardial/detail/linalg_function.hpp>

namespace spardial::cli {

/// Whether a word names a file of Linalg, by its ending.
bool is_linalg_file(const std::string& word);

/// Throws CLI::ValidationError if one of these options is given: the function's types decide those.
void refuse_with_linalg(const CLI::App& command, std::initializer_list<const char*> options);

/// Reads one word for each argument, into a tensor of its format and element type. A word is a
/// file, or for an argument of rank 0 it may be a number.
Inputs load_arguments(const detail::LinalgFunction& function, std::span<const std::string> words,
                      const InputOptions& options);

} // namespace spardial::cli
