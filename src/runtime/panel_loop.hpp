// Running some steps of a plan for one panel of rows after another, and joining their results.
#pragma once

#include "backend/frame.hpp"

#include <vector>

namespace spardial::detail {

/// The height of each panel follows from the temporaries of the one before, so that they stay about
/// as large as the operands. A panel that proves far larger is run again with fewer rows.
class PanelLoop {
public:
  /// `start` is the position of the step open_panels. It sets the first panel.
  PanelLoop(Frame& frame, std::size_t start);

  [[nodiscard]] std::size_t start() const { return start_; }

  /// Takes note of what a step has made.
  void note(const Descriptor& tensor, const Slot& slot);

  /// Keeps the panel's result, and sets the next panel. After the last it joins all, and is false.
  bool advance(const Step& close);

  /// Lowers the panel, one of whose steps has counted too many entries.
  void lower(std::int64_t entries);

private:
  void set_rows(std::int64_t first, std::int64_t height);
  void join(int slot);

  Frame& frame_;
  std::size_t start_;
  std::int64_t rows_;
  std::int64_t budget_;
  std::int64_t max_height_;
  PositionRange panel_;
  std::int64_t most_entries_ = 0;
  std::vector<OwnedTensor> results_;
};

} // namespace spardial::detail
