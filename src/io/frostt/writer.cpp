// Writes a tensor or view as a FROSTT file.
#include "io/entries/stored_entries.hpp"
#include "io/entries/stored_matrix.hpp"
#include "io/frostt/comments.hpp"
#include "io/streams/progress.hpp"
#include "io/text/line_writer.hpp"

#include <spardial/io.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

void spardial::detail::write_tns_from(const std::filesystem::path& path, const TensorType& type,
                                      const Descriptor& tensor) {
  constexpr const char* tns_operation = "write_tns";
  io::LineWriter lines(tns_operation, path);
  const Point extents = extents_of(type, tensor);
  lines.write_text(
      fmt::format("{} {}", io::extents_comment, fmt::join(first_of(extents, type.rank), " ")));
  if (is_complex(type.element)) {
    lines.write_text(io::complex_comment);
  }
  io::StepCounter progress(tensor.size);
  with_element_type(type.element, [&]<class T>(T) {
    io::for_each_entry(tns_operation, type, tensor, [&](const Point& point, const void* value) {
      lines.write_entry(first_of(point, type.rank),
                        static_cast<io::Printable<T>>(*static_cast<const T*>(value)));
      progress.step();
    });
  });
  lines.commit();
}
