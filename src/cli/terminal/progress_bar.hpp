// A line on the terminal that shows how far one piece of work has come.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace spardial::cli {

/// The bar appears only if standard error is a terminal and the work lasts, and it leaves nothing
/// behind. It follows the files that this thread reads and writes. Until it knows a fraction, it
/// shows a moving block.
class ProgressBar {
public:
  explicit ProgressBar(std::string task);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void set(double fraction) { fraction_ = fraction; }

private:
  void draw_until_done();

  std::string task_;
  std::atomic<double> fraction_{-1};
  std::mutex mutex_;
  std::condition_variable ended_;
  bool is_done_ = false;
  std::thread drawing_;
};

} // namespace spardial::cli
