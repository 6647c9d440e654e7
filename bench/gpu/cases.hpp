// Each expression on the device, beside cuSPARSE's ways to the same result.
#pragma once

#include "cusparse_peer.hpp"
#include "support/inputs.hpp"

namespace bench {

/// Is given SparDial's call, and cuSPARSE's methods once their answers are known to agree with it.
using Judge = std::function<void(const std::function<void()>& spardial, const Methods& methods)>;

struct GpuCase {
  std::string name;
  Work work;
  /// The least that cuSPARSE's time over SparDial's should be.
  double target;
  /// Throws std::runtime_error if the answers differ.
  std::function<void(const Csr&, const CusparsePeer&, const Judge&)> run;
};

std::vector<GpuCase> gpu_cases();

} // namespace bench
