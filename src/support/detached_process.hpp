// Starts a program that the host does not take for a child of its own.
#pragma once

#include <string>

namespace spardial::detail {

/// The program gets `input` as its standard input, no output, and every signal blocked. It raises
/// no SIGCHLD in the host, and wait() does not see it. Returns 0, or the errno of a failure.
int start_detached(const std::string& program, const std::string& argument, int input);

} // namespace spardial::detail
