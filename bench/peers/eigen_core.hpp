// Eigen's core, to be included before any other part of Eigen.
#pragma once

// GCC 12 warns of its own AVX-512 intrinsics, wherever Eigen uses them.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <Eigen/Core>
#pragma GCC diagnostic pop
