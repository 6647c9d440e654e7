#include "compiler/dialect/types.hpp"

#include "support/element_types.hpp"

#include <mlir/Dialect/SparseTensor/IR/SparseTensor.h>

namespace spardial::compiler {
namespace {

namespace sparse = mlir::sparse_tensor;

sparse::LevelType level_type(const detail::Access& tensor, int level) {
  using Format = sparse::LevelFormat;
  const auto with = [](Format format, const std::vector<sparse::LevelPropNonDefault>& properties) {
    return sparse::buildLevelType(format, properties).value_or(Format::Undef);
  };
  using enum sparse::LevelPropNonDefault;
  switch (tensor.type.level(level).kind) {
  case LevelKind::dense:
    return Format::Dense;
  case LevelKind::compressed:
    return tensor.layout.windowed ? Format::LooseCompressed : Format::Compressed;
  case LevelKind::repeated:
    return with(Format::Compressed, {Nonunique});
  case LevelKind::singleton:
    return level + 1 == tensor.type.level_count ? with(Format::Singleton, {SoA})
                                                : with(Format::Singleton, {SoA, Nonunique});
  case LevelKind::two_of_four:
    break;
  }
  return sparse::buildLevelType(Format::NOutOfM, true, true, 2, 4).value_or(Format::Undef);
}

std::optional<LevelKind> level_kind(sparse::LevelType type) {
  using enum sparse::LevelFormat;
  if (type.isa<Compressed, LooseCompressed>()) {
    return sparse::isUniqueLT(type) ? LevelKind::compressed : LevelKind::repeated;
  }
  if (type.isa<NOutOfM>() && type.getN() == 2 && type.getM() == 4) {
    return LevelKind::two_of_four;
  }
  if (type.isa<Dense, Singleton>()) {
    return type.isa<Dense>() ? LevelKind::dense : LevelKind::singleton;
  }
  return std::nullopt;
}

std::optional<Level> read_level(sparse::LevelType type, mlir::AffineExpr coordinate) {
  const std::optional<LevelKind> kind = level_kind(type);
  const auto part = mlir::dyn_cast<mlir::AffineBinaryOpExpr>(coordinate);
  const auto dimension = mlir::dyn_cast<mlir::AffineDimExpr>(part ? part.getLHS() : coordinate);
  if (!kind || !dimension) {
    return std::nullopt;
  }
  const Level whole{*kind, static_cast<int>(dimension.getPosition())};
  if (!part) {
    return whole;
  }
  const auto block = mlir::dyn_cast<mlir::AffineConstantExpr>(part.getRHS());
  const int size = block ? static_cast<int>(block.getValue()) : 0;
  if (part.getKind() == mlir::AffineExprKind::FloorDiv) {
    return whole.blocks(size);
  }
  return whole.within(part.getKind() == mlir::AffineExprKind::Mod ? size : 0);
}

bool read_levels(sparse::SparseTensorEncodingAttr encoding, detail::Access& tensor) {
  const auto integer = [](unsigned bits) {
    return bits == 0 || bits == 64 ? ElementType::i64 : ElementType::i32;
  };
  std::vector<Level> levels;
  for (const auto [position, type] : llvm::enumerate(encoding.getLvlTypes())) {
    const auto level = read_level(type, encoding.getDimToLvl().getResult(position));
    if (!level || position >= detail::max_rank) {
      return false;
    }
    levels.push_back(*level);
    tensor.layout.windowed |= type.isa<sparse::LevelFormat::LooseCompressed>();
    tensor.layout.unordered |= !sparse::isOrderedLT(type);
  }
  const int rank = tensor.type.rank;
  tensor.type =
      detail::make_tensor_type(tensor.type.element, levels, integer(encoding.getCrdWidth()),
                               integer(encoding.getPosWidth()));
  return tensor.type.rank == rank && !encoding.isSlice() && covers_each_dimension(tensor.type) &&
         has_sound_level_kinds(tensor.type);
}

} // namespace

mlir::Type scalar_type(mlir::MLIRContext* context, ElementType element) {
  if (detail::is_complex(element)) {
    return mlir::ComplexType::get(scalar_type(context, detail::real_type(element)));
  }
  switch (element) {
  case ElementType::boolean:
    return mlir::IntegerType::get(context, 1);
  case ElementType::f16:
    return mlir::Float16Type::get(context);
  case ElementType::bf16:
    return mlir::BFloat16Type::get(context);
  case ElementType::f32:
    return mlir::Float32Type::get(context);
  case ElementType::f64:
    return mlir::Float64Type::get(context);
  default:
    return mlir::IntegerType::get(context, static_cast<unsigned>(8 * detail::size_of(element)));
  }
}

std::optional<ElementType> element_type_of(mlir::Type type) {
  using enum ElementType;
  for (const ElementType element : {f64, f32, i64, i32, boolean, i8, i16, f16, bf16, c64, c128}) {
    if (scalar_type(type.getContext(), element) == type) {
      return element;
    }
  }
  return type.isIndex() ? std::optional(i64) : std::nullopt;
}

ElementType with_sign(ElementType type, bool has_sign) {
  using enum ElementType;
  for (const auto& [with, without] : {std::pair{i8, u8}, {i16, u16}, {i32, u32}, {i64, u64}}) {
    if (type == with || type == without) {
      return has_sign ? with : without;
    }
  }
  return type;
}

mlir::Attribute encoding_of(mlir::MLIRContext* context, const detail::Access& tensor) {
  const detail::TensorType& type = tensor.type;
  if (!type.is_sparse()) {
    return {};
  }
  llvm::SmallVector<sparse::LevelType> kinds;
  llvm::SmallVector<mlir::AffineExpr> coordinates;
  for (int position = 0; position < type.level_count; ++position) {
    const Level level = type.level(position);
    mlir::AffineExpr coordinate = mlir::getAffineDimExpr(level.dimension, context);
    if (level.part != LevelPart::whole) {
      coordinate = level.part == LevelPart::blocks ? coordinate.floorDiv(level.block)
                                                   : coordinate % level.block;
    }
    kinds.push_back(level_type(tensor, position));
    coordinates.push_back(coordinate);
  }
  const auto bits = [](ElementType integer) { return static_cast<unsigned>(8 * size_of(integer)); };
  return sparse::SparseTensorEncodingAttr::get(
      context, kinds, mlir::AffineMap::get(type.rank, 0, coordinates, context), {},
      bits(type.offset), bits(type.index));
}

std::optional<detail::Access> read_type(mlir::Type type) {
  const auto shaped = mlir::dyn_cast<mlir::RankedTensorType>(type);
  const std::optional<ElementType> element =
      element_type_of(shaped ? shaped.getElementType() : type);
  if (!element || (shaped && shaped.getRank() > detail::max_rank)) {
    return std::nullopt;
  }
  std::vector<Level> levels;
  for (int dimension = 0; shaped && dimension < shaped.getRank(); ++dimension) {
    levels.push_back(level::dense(dimension));
  }
  detail::Access tensor{detail::make_tensor_type(*element, levels), {}, {}};
  const auto encoding = sparse::getSparseTensorEncoding(type);
  return !encoding || encoding.isAllDense() || read_levels(encoding, tensor) ? std::optional(tensor)
                                                                             : std::nullopt;
}

} // namespace spardial::compiler
