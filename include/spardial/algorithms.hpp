// Whole jobs: linear solvers, graph algorithms and the CP decomposition.
#pragma once

#include <spardial/algorithms/bicgstab.hpp>
#include <spardial/algorithms/cg.hpp>
#include <spardial/algorithms/components.hpp>
#include <spardial/algorithms/cp_als.hpp>
#include <spardial/algorithms/pagerank.hpp>
#include <spardial/algorithms/shortest_paths.hpp>
#include <spardial/algorithms/traversal.hpp>
#include <spardial/algorithms/triangles.hpp>
#include <spardial/algorithms/triangular.hpp>
#include <spardial/spardial.hpp>
