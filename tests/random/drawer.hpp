// What the parts of the generator of expressions share.
#pragma once

#include "expression_generator.hpp"

#include <utility>

namespace random_test {

enum class Kind : std::uint8_t { any, dense, sparse };

/// What a parent asks of a subexpression.
struct Request {
  Shape shape{};
  int depth = 0;
  Kind kind = Kind::any;
  bool allow_complex = true;
  /// An einsum hides its format from the headers, so it cannot stand where they demand a sparse
  /// one.
  bool allow_einsum = true;
  bool is_root = false;

  [[nodiscard]] Request of(Kind other) const {
    Request request = *this;
    request.kind = other;
    return request;
  }

  [[nodiscard]] Request of(Shape other) const {
    Request request = *this;
    request.shape = std::move(other);
    return request;
  }

  [[nodiscard]] Request real(bool needed = true) const {
    Request request = *this;
    request.allow_complex = allow_complex && !needed;
    return request;
  }

  [[nodiscard]] Request visibly_sparse() const {
    Request request = of(Kind::sparse);
    request.allow_einsum = false;
    return request;
  }
};

class Drawer {
public:
  virtual Random& random() = 0;
  virtual std::size_t new_dimension(Dimension constraints = {}) = 0;

  /// Often an old one, since only square matrices can meet themselves.
  virtual std::size_t dimension() = 0;

  /// An expression that is less deep than the request allows.
  virtual Expression child(Request request) = 0;

protected:
  ~Drawer() = default;
};

} // namespace random_test
