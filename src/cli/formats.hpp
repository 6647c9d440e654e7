// The names by which the command knows element types and formats.
#pragma once

#include <spardial/detail/descriptor.hpp>
#include <spardial/detail/tensor_type.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace spardial::cli {

inline constexpr std::string_view format_names =
    "dense, colmajor, strided, csr, csc, coo, dcsr, csf, sparse, bsr:RxC, bsc:RxC or 2:4";

/// The names of the element types, in the order of ElementType.
std::vector<std::string> element_names();

/// Returns the element type of a name. Throws ParseError for an unknown name.
detail::ElementType parse_element(std::string_view name);

struct Storage {
  detail::TensorType type;
  detail::Layout layout;
};

/// Returns the format of a name. `rank` applies only to formats without a fixed rank. Throws
/// ParseError for an unknown name, and LimitError for too high a rank.
Storage parse_format(std::string_view name, int rank, detail::ElementType element,
                     detail::ElementType index);

} // namespace spardial::cli
