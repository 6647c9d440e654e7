#include "ir/serialise.hpp"

#include "ir/field_notation.hpp"

namespace spardial::detail {

static_assert(calling_convention == 1 && sizeof(Descriptor) == 40 && sizeof(Axis) == 48 &&
                  offsetof(Descriptor, values) == 0 && offsetof(Descriptor, size) == 8 &&
                  offsetof(Axis, extent) == 0 && offsetof(Axis, stride) == 8 &&
                  offsetof(Axis, offsets) == 16 && offsetof(Axis, indices) == 24 &&
                  offsetof(Axis, counts) == 32 && offsetof(Axis, origin) == 40 && row_padding == 64,
              "stored code relies on these; raise calling_convention with them");

// Its statements stand side by side without brackets, so that a lone one is its own key.
template <> std::string serialise(const Program& value) {
  const std::string list = serialise(value.statements);
  return list.substr(1, list.size() - 2);
}

template <> Program deserialise(std::string_view text) {
  Program program{deserialise<std::vector<Statement>>('[' + std::string(text) + ']')};
  if (program.statements.empty()) {
    throw ParseError("a program has no statement");
  }
  return program;
}

template std::string serialise(const TensorType&);
template std::string serialise(const KernelImage&);
template std::string serialise(const Signature&);
template Signature deserialise(std::string_view);
template std::string serialise(const RemoteRequest&);
template std::string serialise(const PluginReply&);
template KernelImage deserialise(std::string_view);
template RemoteRequest deserialise(std::string_view);
template PluginReply deserialise(std::string_view);

} // namespace spardial::detail
