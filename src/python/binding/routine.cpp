#include "routine.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

namespace spardial::python {

// The tensors of one call.
class Routine::Frame {
public:
  Frame(const Routine& routine, Tensors arguments)
      : routine_(routine), arguments_(arguments), made_(routine.steps_.size()) {}

  const Tensor& operator[](int slot) const {
    if (slot < routine_.argument_count_) {
      return *arguments_[slot];
    }
    const int step = slot - routine_.argument_count_;
    const std::optional<Tensor>& made = made_[step] ? made_[step] : routine_.steps_[step].constant;
    if (!made) {
      throw InternalError("routine: a slot is read while it holds no tensor");
    }
    return *made;
  }

  detail::Arguments arguments_of(const Step& step, const detail::Descriptor* destination) {
    descriptors_.resize(step.site->assignment.types.size());
    descriptors_[0] = destination;
    std::ranges::transform(std::span(step.operands).last(descriptors_.size() - 1),
                           descriptors_.begin() + 1,
                           [this](int slot) { return &(*this)[slot].descriptor(); });
    return descriptors_.data();
  }

  void run(std::size_t position) {
    const Step& step = routine_.steps_[position];
    const Type& type = routine_.types_[routine_.argument_count_ + position];
    const auto assign = [&](detail::Descriptor& destination) {
      detail::evaluate(*step.site, destination, arguments_of(step, &destination));
    };
    if (step.kind == Step::Kind::assignment) {
      made_[position] = Tensor::result(type, assign);
    } else if (step.kind == Step::Kind::view) {
      made_[position] = (*this)[step.operands[0]].restrided(type, step.axes);
    } else if (step.kind == Step::Kind::assignment_to) {
      Ranked view = (*this)[step.operands[0]].destination();
      assign(view.head);
    }
    for (const int slot : step.operands) {
      const int maker = slot - routine_.argument_count_;
      if (maker >= 0 && routine_.steps_[maker].last_use == position) {
        made_[maker].reset();
      }
    }
  }

private:
  const Routine& routine_;
  Tensors arguments_;
  std::vector<std::optional<Tensor>> made_;
  std::vector<const detail::Descriptor*> descriptors_;
};

Routine::Routine(std::vector<Type> arguments)
    : argument_count_(static_cast<int>(arguments.size())), types_(std::move(arguments)) {}

void Routine::keep_until(int slot, std::size_t step) {
  if (slot < 0 || slot >= std::ssize(types_)) {
    throw std::out_of_range(fmt::format("routine: there is no slot {}", slot));
  }
  if (slot >= argument_count_) {
    steps_[slot - argument_count_].last_use = step;
  }
}

int Routine::add(const Type& type, Step step) {
  for (const int slot : step.operands) {
    keep_until(slot, steps_.size());
  }
  types_.push_back(type);
  steps_.push_back(std::move(step));
  return static_cast<int>(types_.size()) - 1;
}

int Routine::add_constant(const Tensor& tensor) {
  return add(tensor.type(), {.kind = Step::Kind::constant, .constant = tensor});
}

int Routine::add_view(int source, const std::vector<std::int64_t>& shape, std::vector<int> axes) {
  const Type& whole = types_.at(source);
  bool fits = !whole.stored.is_sparse() && axes.size() == shape.size();
  for (std::size_t k = 0; fits && k < axes.size(); ++k) {
    fits = axes[k] < 0 || (axes[k] < whole.stored.rank && whole.extents[axes[k]] == shape[k]);
  }
  for (int k = 0; fits && k < whole.stored.rank; ++k) {
    const auto uses = std::ranges::count(axes, k);
    fits = uses == 1 || (uses == 0 && whole.extents[k] == 1);
  }
  if (!fits) {
    throw ShapeError(fmt::format("view: the axes ({}) of {} do not have the shape ({})",
                                 fmt::join(axes, ", "), whole.describe(), fmt::join(shape, ", ")));
  }
  return add({"dense", whole.stored.element, shape},
             {.kind = Step::Kind::view, .operands = {source}, .axes = std::move(axes)});
}

detail::CallSite& Routine::site_for(const Type& type, bool owns_destination,
                                    const std::vector<NamedNode>& nodes,
                                    const std::vector<int>& operands) const {
  std::vector<detail::TensorType> types{type.stored};
  std::string texts;
  for (const int slot : operands) {
    const detail::TensorType& stored = types.emplace_back(types_.at(slot).stored);
    if (slot < argument_count_ || stored.rank > 0) {
      continue;
    }
    const std::optional<Tensor>& constant = steps_[slot - argument_count_].constant;
    if (constant && constant->descriptor().size > 1) {
      texts.append(static_cast<const char*>(constant->descriptor().values),
                   constant->descriptor().size);
    }
  }
  return call_site(nodes, std::move(types), owns_destination, texts);
}

int Routine::add_assignment(const Type& type, const std::vector<NamedNode>& nodes,
                            const std::vector<int>& operands) {
  // A dense result is allocated beforehand, which keeps the call on the runtime's warm path.
  detail::CallSite& site = site_for(type, type.stored.is_sparse(), nodes, operands);
  return add(type, {.kind = Step::Kind::assignment, .operands = operands, .site = &site});
}

int Routine::add_assignment_to(int destination, const std::vector<NamedNode>& nodes,
                               const std::vector<int>& operands) {
  const Type type = types_.at(destination);
  Step step{.kind = Step::Kind::assignment_to, .site = &site_for(type, false, nodes, operands)};
  step.operands = operands;
  step.operands.insert(step.operands.begin(), destination);
  return add(type, std::move(step));
}

void Routine::set_results(std::vector<int> slots) {
  for (const int slot : slots) {
    keep_until(slot, std::numeric_limits<std::size_t>::max());
  }
  results_ = std::move(slots);
}

void Routine::check(Tensors tensors) const {
  if (std::ssize(tensors) != argument_count_) {
    throw nanobind::type_error(
        fmt::format("routine: it takes {} tensors, not {}", argument_count_, tensors.size())
            .c_str());
  }
  for (int k = 0; k < argument_count_; ++k) {
    if (tensors[k]->type() != types_[k]) {
      throw nanobind::type_error(fmt::format("routine: argument {} is {}, but must be {}", k,
                                             tensors[k]->type().describe(), types_[k].describe())
                                     .c_str());
    }
  }
}

std::vector<Tensor> Routine::run(Tensors tensors) const {
  Frame frame(*this, tensors);
  for (std::size_t position = 0; position < steps_.size(); ++position) {
    frame.run(position);
  }
  std::vector<Tensor> results;
  results.reserve(results_.size());
  for (const int slot : results_) {
    results.push_back(frame[slot]);
  }
  return results;
}

std::string Routine::explain(Tensors tensors, detail::Stage stage) const {
  Frame frame(*this, tensors);
  std::string text;
  for (std::size_t position = 0; position < steps_.size(); ++position) {
    if (const Step& step = steps_[position]; step.site != nullptr) {
      text += detail::explain(step.site->assignment, frame.arguments_of(step, nullptr), {stage});
    }
    if (position + 1 < steps_.size()) {
      frame.run(position);
    }
  }
  return text;
}

} // namespace spardial::python
