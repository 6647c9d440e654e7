// Tensors, views, expressions and errors. Files (io.hpp) and Eigen (eigen.hpp) are opt-in.
#pragma once

#include <spardial/assembly.hpp>
#include <spardial/comparison.hpp>
#include <spardial/control.hpp>
#include <spardial/error.hpp>
#include <spardial/format.hpp>
#include <spardial/functions.hpp>
#include <spardial/operators.hpp>
#include <spardial/optimize.hpp>
#include <spardial/patterns.hpp>
#include <spardial/print.hpp>
#include <spardial/products.hpp>
#include <spardial/reductions.hpp>
#include <spardial/slice.hpp>
#include <spardial/statistics.hpp>
#include <spardial/structure.hpp>
#include <spardial/tensor.hpp>
#include <spardial/view.hpp>
