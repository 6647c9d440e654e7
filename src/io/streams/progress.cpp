#include "io/streams/progress.hpp"

#include <spardial/detail/files.hpp>

namespace spardial {
namespace {

thread_local std::atomic<double>* watched_fraction = nullptr;

} // namespace

void detail::watch_files(std::atomic<double>* fraction) { watched_fraction = fraction; }

void io::report_progress(std::int64_t done, std::int64_t total) {
  if (watched_fraction != nullptr && total > 0) {
    *watched_fraction = static_cast<double>(done) / static_cast<double>(total);
  }
}

} // namespace spardial
