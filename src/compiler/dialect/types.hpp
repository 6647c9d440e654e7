// Element types and formats as MLIR's types and sparse encodings, and back.
#pragma once

#include "ir/statement.hpp"

#include <mlir/IR/BuiltinTypes.h>

#include <optional>

namespace spardial::compiler {

using detail::ElementType;

/// Integers are signless, and a boolean is an i1.
mlir::Type scalar_type(mlir::MLIRContext* context, ElementType element);

/// Integers come with a sign. There is none for a type that no tensor can hold.
std::optional<ElementType> element_type_of(mlir::Type type);

/// The integer type of the same width, with or without a sign. Other types stay as they are.
ElementType with_sign(ElementType type, bool has_sign);

/// Null for a dense tensor.
mlir::Attribute encoding_of(mlir::MLIRContext* context, const detail::Access& tensor);

/// The type and the layout of a tensor or a number, without loops. There is none for a type or an
/// encoding that the library cannot store.
std::optional<detail::Access> read_type(mlir::Type type);

} // namespace spardial::compiler
