#include "io/files.hpp"

#include <numeric>

using test::read_text;

namespace {

using Vector = sd::Vector<int>;

std::string little_endian(std::size_t number, int bytes) {
  std::string result;
  for (int k = 0; k < bytes; ++k) {
    result += static_cast<char>(number >> (8 * k));
  }
  return result;
}

/// A gzip member with one uncompressed block, made without zlib.
std::string gzip_member(const std::string& text) {
  std::uint32_t crc = ~0U;
  for (const char byte : text) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) {
      crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0xedb88320 : 0);
    }
  }
  return "\x1f\x8b\x08" + std::string(7, '\0') + '\x01' + little_endian(text.size(), 2) +
         little_endian(~text.size(), 2) + text + little_endian(~crc, 4) +
         little_endian(text.size(), 4);
}

const std::string text = test::mtx("array integer general", "2 1\n12\n34\n");

} // namespace

TEST_CASE("Gzip is recognised by content, not by name", "[io]") {
  const test::ScratchFolder folder;
  CHECK(sd::read_matrix_market<Vector>(folder.file(gzip_member(text), "a.mtx"))[1] == 34);
  CHECK(sd::read_matrix_market<Vector>(folder.file(text, "a.mtx.gz"))[1] == 34);
}

TEST_CASE("Several gzip members and padding read as one text", "[io]") {
  const std::size_t split = text.size() - 2;
  CHECK(read_text<Vector>(gzip_member(text.substr(0, split)) + gzip_member("") +
                          gzip_member(text.substr(split)) + std::string(100, '\0') + "\r\n")[1] ==
        34);
}

TEST_CASE("A gzip stream cut at any byte is an error", "[io]") {
  const std::string whole = gzip_member(text);
  for (std::size_t length = 2; length < whole.size(); ++length) {
    CAPTURE(length);
    test::check_throws<sd::ParseError>([&] { read_text<Vector>(whole.substr(0, length)); },
                                       {"a.mtx", "cut short"});
  }
}

TEST_CASE("A damaged gzip stream is an error even if its text is valid", "[io]") {
  std::string damaged = gzip_member(text);
  damaged[damaged.rfind("34\n")] = '5';
  test::check_throws<sd::ParseError>([&] { read_text<Vector>(damaged); }, {"a.mtx", "corrupt"});
  test::check_throws<sd::ParseError>([] { read_text<Vector>(gzip_member(text) + "more"); },
                                     {"corrupt"});
}

TEST_CASE("A name that ends in .gz is written as gzip, and its last byte is checked", "[io]") {
  const test::ScratchFolder folder;
  Vector x(100000);
  std::iota(x.begin(), x.end(), 0);
  sd::write_matrix_market(folder / "x.mtx.gz", x);

  std::string bytes = test::contents(folder / "x.mtx.gz");
  CHECK(bytes.substr(0, 2) == "\x1f\x8b");
  const bool same = test::to_vector(read_text<Vector>(bytes)) == test::to_vector(x);
  CHECK(same);
  bytes.pop_back();
  test::check_throws<sd::ParseError>([&] { read_text<Vector>(bytes); }, {"cut short"});
}
