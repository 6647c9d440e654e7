#include "progress_bar.hpp"

#include <spardial/detail/files.hpp>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace spardial::cli {
namespace {

constexpr int bar_width = 24;
constexpr std::chrono::milliseconds frame_time(100);
/// The bar waits this many frames, since it would only flicker for shorter work.
constexpr int frames_before_drawing = 3;

bool can_draw() {
  const char* const terminal = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) != 0 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::string bar_of(double fraction, int frame) {
  if (fraction < 0) {
    constexpr int travel = bar_width - 3;
    const std::string before(std::abs(travel - ((frame + travel) % (2 * travel))), ' ');
    return fmt::format("[{:{}}]     ", before + "###", bar_width);
  }
  fraction = std::min(fraction, 1.0);
  const std::string filled(static_cast<std::size_t>(fraction * bar_width), '#');
  return fmt::format("[{:{}}] {:3}%", filled, bar_width, static_cast<int>(100 * fraction));
}

/// Draws a line, cut to the terminal's width, since one that wraps could not be drawn over.
void draw_over_line(const std::string& line) {
  winsize window{};
  const bool is_known = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
  std::fprintf(stderr, "\r%.*s\x1b[K", (is_known ? window.ws_col : 80) - 1, line.c_str());
}

} // namespace

ProgressBar::ProgressBar(std::string task) : task_(std::move(task)) {
  if (can_draw()) {
    std::ranges::replace_if(task_, [](unsigned char byte) { return byte < ' '; }, '?');
    drawing_ = std::thread(&ProgressBar::draw_until_done, this);
    detail::watch_files(&fraction_);
  }
}

ProgressBar::~ProgressBar() {
  if (drawing_.joinable()) {
    detail::watch_files(nullptr);
    {
      const std::lock_guard lock(mutex_);
      is_done_ = true;
    }
    ended_.notify_one();
    drawing_.join();
  }
}

void ProgressBar::draw_until_done() {
  const auto start = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  int frame = 0;
  while (!ended_.wait_for(lock, frame_time, [this] { return is_done_; })) {
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    if (++frame >= frames_before_drawing) {
      draw_over_line(
          fmt::format("{} {:3.0f} s  {}", bar_of(fraction_, frame), taken.count(), task_));
    }
  }
  if (frame >= frames_before_drawing) {
    draw_over_line("");
  }
}

} // namespace spardial::cli
