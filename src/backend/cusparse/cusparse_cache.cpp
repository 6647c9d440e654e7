#include "backend/cusparse/cusparse_cache.hpp"

#include <algorithm>

namespace spardial::detail::cusparse {
namespace {

// Besides the newest, which is kept whatever its size.
constexpr int max_products = 127;
constexpr std::int64_t max_bytes = std::int64_t{1} << 30U;

// A weak pointer keeps its owner's address from being used again.
bool is_same(const std::weak_ptr<const DevicePattern>& kept,
             const std::shared_ptr<const DevicePattern>& given) {
  return !kept.owner_before(given) && !given.owner_before(kept);
}

} // namespace

ProductCache& ProductCache::of(CudaQueue& queue) {
  std::shared_ptr<void>& state = queue.library_state();
  if (!state) {
    state = std::make_shared<ProductCache>(queue);
  }
  return *static_cast<ProductCache*>(state.get());
}

ProductCache::ProductCache(CudaQueue& queue)
    : queue_(queue), handle_(create(api().create_handle, api().destroy_handle)) {
  api().set_stream(handle(), queue.stream());
}

ProductCache::~ProductCache() {
  clear();
  static_cast<const CudaContext&>(queue_.context())
      .release(handle_.get_deleter().function, handle_.release());
}

std::optional<KeptProduct>& ProductCache::find(const Patterns& patterns, const Problem& problem) {
  entries_.remove_if([](const Entry& entry) {
    return entry.patterns[0].expired() || entry.patterns[1].expired();
  });
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return is_same(entry.patterns[0], *patterns[0]) && is_same(entry.patterns[1], *patterns[1]) &&
           entry.problem == problem;
  });
  if (found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
    return found->product;
  }
  trim();
  Entry& entry = entries_.emplace_front();
  entry.patterns = {*patterns[0], *patterns[1]};
  entry.problem = problem;
  entry.product.emplace(queue_, problem);
  return entry.product;
}

void ProductCache::trim() {
  int products = 0;
  std::int64_t bytes = 0;
  entries_.remove_if([&](const Entry& entry) {
    const std::int64_t own = entry.product ? entry.product->bytes() : 0;
    if (products == max_products || bytes + own > max_bytes) {
      return true;
    }
    ++products;
    bytes += own;
    return false;
  });
}

} // namespace spardial::detail::cusparse
