#include "io/text/line_reader.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

namespace spardial::io {

LineReader::LineReader(std::string_view operation, const std::filesystem::path& path)
    : file_(operation, path),
      buffer_(std::make_unique_for_overwrite<char[]>(max_line_length + chunk_size_)),
      next_(buffer_.get()), end_(next_ + file_.read({buffer_.get(), chunk_size_ / 2})) {
  const std::string_view start(next_, end_);
  if (start.starts_with("\x1f\x8b")) {
    fail("the file is gzipped twice, or inside an archive; unpack it first");
  }
  if (start.starts_with("\xef\xbb\xbf")) {
    next_ += 3;
  } else if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    iconv_t decoder = iconv_open("UTF-8", start[0] == '\xff' ? "UTF-16LE" : "UTF-16BE");
    if (reinterpret_cast<std::intptr_t>(decoder) == -1) {
      fail("the text is UTF-16, which this system cannot convert; save it as UTF-8");
    }
    decoder_.reset(decoder);
    undecoded_.assign(next_ + 2, end_);
    end_ = next_ + decode({buffer_.get(), chunk_size_});
  }
  line_feed_ = find('\n');
  carriage_return_ = find('\r');
}

const std::deque<std::string>& LineReader::peek(std::size_t count) {
  const std::int64_t current = line_number_;
  line_number_ += std::ssize(peeked_);
  for (std::size_t bytes = 0; peeked_.size() < count && bytes < max_line_length && take_line();
       bytes += line_.size()) {
    peeked_.emplace_back(line_);
  }
  line_number_ = current;
  return peeked_;
}

void LineReader::finish_line_end() {
  if (std::exchange(after_carriage_return_, false) && (next_ != end_ || refill()) &&
      *next_ == '\n') {
    ++next_;
  }
}

std::string_view LineReader::lines_ahead(std::size_t bytes) {
  if (!peeked_.empty()) {
    return {};
  }
  finish_line_end();
  if (bytes > chunk_size_) {
    auto larger = std::make_unique_for_overwrite<char[]>(max_line_length + bytes);
    end_ = std::copy(next_, end_, larger.get());
    next_ = larger.get();
    buffer_ = std::move(larger);
    chunk_size_ = bytes;
    line_feed_ = find('\n');
    carriage_return_ = find('\r');
  }
  if (find('\n') == end_ && static_cast<std::size_t>(end_ - next_) <= max_line_length) {
    refill();
  }
  const std::string_view text(next_, end_);
  return text.substr(0, text.rfind('\n') + 1);
}

void LineReader::skip(std::string_view text, std::int64_t lines) {
  next_ += text.size();
  line_number_ += lines;
}

bool LineReader::advance() {
  if (peeked_.empty()) {
    return take_line();
  }
  peeked_line_ = std::move(peeked_.front());
  peeked_.pop_front();
  line_ = peeked_line_;
  ++line_number_;
  return true;
}

bool LineReader::take_line() {
  finish_line_end();
  if (line_feed_ < next_) {
    line_feed_ = find('\n');
  }
  if (carriage_return_ < next_) {
    carriage_return_ = find('\r');
  }
  const char* stop = nullptr;
  bool may_go_on = true;
  while (may_go_on) {
    stop = std::min(line_feed_, carriage_return_);
    if (static_cast<std::size_t>(stop - next_) > max_line_length) {
      take_part();
      return true;
    }
    may_go_on = stop == end_ && refill();
  }
  if (next_ == end_) {
    return false;
  }
  stop = std::min(line_feed_, carriage_return_); // Even a refill that finds nothing moves the text.
  line_ = {next_, stop};
  line_number_ += std::exchange(line_goes_on_, false) ? 0 : 1;
  after_carriage_return_ = stop != end_ && *stop == '\r';
  next_ = stop == end_ ? end_ : stop + 1;
  return true;
}

void LineReader::take_part() {
  line_number_ += std::exchange(line_goes_on_, true) ? 0 : 1;
  const std::size_t end = std::string_view(next_, max_line_length).find_last_of(" \t,");
  if (!allows_long_lines_ || end == std::string_view::npos) {
    fail(fmt::format("the line is longer than the limit of {} bytes; check that this is a text "
                     "file with one entry on each line",
                     max_line_length));
  }
  line_ = {next_, end};
  next_ += end + 1;
}

void LineReader::fail_at(std::int64_t line_number, std::string_view cause) const {
  throw ParseError(
      fmt::format("{}, line {}: {}", label(), std::max<std::int64_t>(line_number, 1), cause));
}

/// Moves the unfinished line to the front, and reads a chunk behind it. Returns false at the end of
/// the file.
bool LineReader::refill() {
  const auto kept = static_cast<std::size_t>(end_ - next_);
  std::memmove(buffer_.get(), next_, kept);
  char* const chunk = buffer_.get() + kept;
  // UTF-8 takes at most three bytes for two of UTF-16.
  std::size_t count = file_.read({chunk, decoder_ ? chunk_size_ / 2 : chunk_size_});
  if (decoder_) {
    if (count == 0 && !undecoded_.empty()) {
      fail("the UTF-16 text ends inside a character; copy the file again");
    }
    undecoded_.insert(undecoded_.end(), chunk, chunk + count);
    count = decode({chunk, chunk_size_});
  }
  next_ = buffer_.get();
  end_ = chunk + count;
  line_feed_ = find('\n');
  carriage_return_ = find('\r');
  return count > 0;
}

/// Converts the complete characters of `undecoded_` to UTF-8 in `text`, and returns the byte count.
std::size_t LineReader::decode(std::span<char> text) {
  char* from = undecoded_.data();
  char* to = text.data();
  std::size_t left = undecoded_.size();
  std::size_t room = text.size();
  if (left > 0 && iconv(decoder_.get(), &from, &left, &to, &room) == static_cast<std::size_t>(-1) &&
      errno != EINVAL) {
    fail("the text starts as UTF-16, but does not go on so; save it as UTF-8");
  }
  undecoded_.erase(undecoded_.begin(), undecoded_.end() - static_cast<std::ptrdiff_t>(left));
  return text.size() - room;
}

const char* LineReader::find(char byte) const {
  const void* found = std::memchr(next_, byte, static_cast<std::size_t>(end_ - next_));
  return found != nullptr ? static_cast<const char*>(found) : end_;
}

} // namespace spardial::io
