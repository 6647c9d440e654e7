#include "runtime/panel_loop.hpp"

#include <algorithm>

namespace spardial::detail {
namespace {

// In entries. A smaller panel would not pay for its steps' fixed costs.
constexpr std::int64_t min_panel_budget = std::int64_t{1} << 18U;

// Heights aim at the budget, so a panel that is only a little larger is not worth running again.
constexpr std::int64_t max_excess = 4;

// Rows may suddenly get longer, and counting those of a panel that is too large is wasted.
constexpr std::int64_t min_panel_count = 64;

} // namespace

PanelLoop::PanelLoop(Frame& frame, std::size_t start)
    : frame_(frame), start_(start), budget_(min_panel_budget) {
  const Plan& plan = frame.plan();
  const Point extents = frame.extents(plan.steps[start].slots[0]);
  for (int argument = plan.result_count; argument < plan.argument_count; ++argument) {
    if (plan.slots[argument].type.rank > 0) {
      budget_ = std::max(budget_, frame[argument].size / 2);
    }
  }
  rows_ = extents[0];
  const std::int64_t safe_height =
      std::max<std::int64_t>(budget_ / std::max<std::int64_t>(extents[1], 1), 1);
  max_height_ = std::max(safe_height, rows_ / min_panel_count);
  set_rows(0, std::min(safe_height, rows_));
}

void PanelLoop::set_rows(std::int64_t first, std::int64_t height) {
  frame_.set_panel(panel_ = {first, first + height});
  frame_.limit_entries(height > 1 ? max_excess * budget_ : Frame::any_entries);
  most_entries_ = 0;
}

void PanelLoop::lower(std::int64_t entries) {
  set_rows(panel_.begin, std::max<std::int64_t>(panel_.size() / (entries / budget_), 1));
}

void PanelLoop::note(const Descriptor& tensor, const Slot& slot) {
  most_entries_ = std::max(most_entries_, slot.base < 0 ? tensor.size : 0);
}

bool PanelLoop::advance(const Step& close) {
  std::optional<OwnedTensor>& made = frame_.on_host(close.slots[1]);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the top k of the panel has just been made.
  results_.push_back(std::move(made.value()));
  made.reset();
  if (panel_.end == rows_) {
    frame_.limit_entries(Frame::any_entries);
    join(close.slots[0]);
    return false;
  }
  const double growth =
      std::min(2.0, static_cast<double>(budget_) / static_cast<double>(most_entries_ + 1));
  const auto height = static_cast<std::int64_t>(static_cast<double>(panel_.size()) * growth);
  set_rows(panel_.end,
           std::clamp<std::int64_t>(height, 1, std::min(max_height_, rows_ - panel_.end)));
  return true;
}

void PanelLoop::join(int slot) {
  std::int64_t entries = 0;
  for (const OwnedTensor& part : results_) {
    entries += part.descriptor().size;
  }
  OwnedTensor& whole = frame_.hold_blank(slot);
  const IntegerWriter indices = whole.allocate_indices(1, entries);
  const ValueArray values = whole.allocate_values(entries);
  const IntegerWriter offsets = whole.allocate_offsets(1, rows_);
  offsets.set(0, 0);
  std::int64_t row = 0;
  for (const OwnedTensor& part : results_) {
    const Descriptor& own = part.descriptor();
    const std::int64_t start = offsets[row];
    copy_integers(indices.from(start), {own.axis(1).indices, part.type().index}, own.size);
    copy_bytes_on_threads(values[start], own.values, own.size * size_of(part.type().element));
    const IntegerReader ends(own.axis(1).offsets, part.type().offset);
    for (std::int64_t end = 1; end <= own.axis(0).extent; ++end) {
      offsets.set(++row, start + ends[end]);
    }
  }
}

} // namespace spardial::detail
