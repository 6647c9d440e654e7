// Eigen and SparDial's adaptors for it. They are slow to compile, so few files include this.
#pragma once

#include "peers/eigen_core.hpp"

#include <spardial/eigen.hpp>
