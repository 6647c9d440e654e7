// The entries of a tensor of any rank and format, for the writers.
#pragma once

#include "storage/levels.hpp"

#include <functional>

namespace spardial::io {

/// A visitor takes an entry's coordinates and the address of its value.
using EntryVisitor = std::function<void(const detail::Point&, const void* value)>;

/// Visits a sparse tensor's entries in storage order, sorted and unique, or every element of a
/// dense one but +0.
void for_each_entry(const char* operation, const detail::TensorType& type,
                    const detail::Descriptor& tensor, const EntryVisitor& visit);

} // namespace spardial::io
