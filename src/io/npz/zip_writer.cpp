// Sizes and offsets always have 64 bits, so large archives take no path of their own.
#include "io/npz/zip_writer.hpp"

#include "io/npz/zip_format.hpp"
#include "io/streams/progress.hpp"
#include "io/streams/zlib_streams.hpp"
#include "support/atomic_file.hpp"

#include <initializer_list>

namespace spardial::io {
namespace {

/// The first version of the format with 64-bit fields, 4.5.
constexpr std::uint64_t zip_version = 45;

struct ZipField {
  int width;
  std::uint64_t value;
};

std::string zip_record(std::string_view start, std::initializer_list<ZipField> fields) {
  std::string bytes(start);
  for (auto [width, value] : fields) {
    for (; width > 0; --width, value >>= 8U) {
      bytes += static_cast<char>(value & 0xffU);
    }
  }
  return bytes;
}

struct Deflated {
  std::string bytes;
  std::uint64_t checksum = 0;
};

/// `done` counts the bytes of all members.
Deflated deflate_member(const ZipMember& member, std::int64_t& done, std::int64_t total) {
  // Higher levels take several times as long on numbers, and save little.
  const Deflation stream = start_deflation(raw_window_bits, Z_BEST_SPEED);
  Deflated packed;
  std::string output(zip::chunk_bytes, '\0');
  const auto add = [&](std::string_view input, int flush) {
    stream->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    stream->avail_in = static_cast<uInt>(input.size());
    packed.checksum = crc32(packed.checksum, stream->next_in, stream->avail_in);
    do {
      stream->next_out = reinterpret_cast<Bytef*>(output.data());
      stream->avail_out = static_cast<uInt>(output.size());
      deflate(stream.get(), flush);
      packed.bytes.append(output, 0, output.size() - stream->avail_out);
    } while (stream->avail_out == 0);
    report_progress(done += std::ssize(input), total);
  };
  add(member.head, Z_NO_FLUSH);
  for (std::size_t start = 0; start < member.body.size(); start += zip::chunk_bytes) {
    add(member.body.substr(start, zip::chunk_bytes), Z_NO_FLUSH);
  }
  add("", Z_FINISH);
  return packed;
}

/// What the header before a member has in common with its line in the directory.
std::string shared_fields(const ZipMember& member, const Deflated& packed, std::size_t extra_size) {
  constexpr std::uint64_t first_day_of_1980 = 0x21;
  return zip_record("", {{2, zip_version},
                         {2, 0},
                         {2, zip::deflated},
                         {2, 0},
                         {2, first_day_of_1980},
                         {4, packed.checksum},
                         {4, zip::is_wide},
                         {4, zip::is_wide},
                         {2, member.name.size()},
                         {2, extra_size}});
}

std::string end_records(std::uint64_t count, std::uint64_t size, std::uint64_t offset) {
  return zip_record(zip::wide_end_signature, {{8, 44},
                                              {2, zip_version},
                                              {2, zip_version},
                                              {8, 0},
                                              {8, count},
                                              {8, count},
                                              {8, size},
                                              {8, offset}}) +
         zip_record(zip::wide_locator_signature, {{4, 0}, {8, offset + size}, {4, 1}}) +
         zip_record(zip::end_signature,
                    {{4, 0}, {2, count}, {2, count}, {4, size}, {4, zip::is_wide}, {2, 0}});
}

} // namespace

void write_zip(std::string_view operation, const std::filesystem::path& path,
               std::span<const ZipMember> members) {
  std::int64_t total = 0;
  for (const ZipMember& member : members) {
    total += std::ssize(member.head) + std::ssize(member.body);
  }
  AtomicFile file(operation, path);
  std::string directory;
  std::uint64_t offset = 0;
  std::int64_t done = 0;
  for (const ZipMember& member : members) {
    const Deflated packed = deflate_member(member, done, total);
    const ZipField size{8, member.head.size() + member.body.size()};
    const ZipField packed_size{8, packed.bytes.size()};
    const std::string sizes = zip_record("", {{2, zip::wide_tag}, {2, 16}, size, packed_size});
    const std::string header = std::string(zip::member_signature) +
                               shared_fields(member, packed, sizes.size()) + member.name + sizes;
    file.write(header);
    file.write(packed.bytes);

    const std::string extra =
        zip_record("", {{2, zip::wide_tag}, {2, 24}, size, packed_size, {8, offset}});
    directory += zip_record(zip::directory_signature, {{2, zip_version}});
    // No comment, the first disk, and no attributes.
    directory += zip_record(shared_fields(member, packed, extra.size()),
                            {{2, 0}, {2, 0}, {6, 0}, {4, zip::is_wide}});
    directory += member.name + extra;
    offset += header.size() + packed.bytes.size();
  }
  file.write(directory + end_records(members.size(), directory.size(), offset));
  file.commit();
}

} // namespace spardial::io
