#include "fusion/epilogue.h"

#include <algorithm>

#include "lockstep/detail/ops/leaves.h"

namespace lockstep::detail::inline libaccel {
namespace {

bool same(const Tensor& a, const Tensor& b) { return ValueId(a) == ValueId(b); }

std::optional<float> scalar_of(const Tensor& tensor) {
  const auto* constant = Node::of(tensor).op_as<Constant>();
  return constant && tensor.rank() == 0 ? std::optional(static_cast<float>(constant->value.at(0)))
                                        : std::nullopt;
}

/// The constant c, if `result` is primitive(x, c).
std::optional<float> constant_in(const Tensor& result, Primitive primitive, const Tensor& x) {
  const Node& node = Node::of(result);
  return node.op->primitive() == primitive && same(node.inputs[0], x) ? scalar_of(node.inputs[1])
                                                                      : std::nullopt;
}

class Matcher {
 public:
  Matcher(Tensor product, const Epilogue::Readers& readers) : value_(std::move(product)), readers_(readers) {}

  Epilogue run() {
    epilogue_.bias = take_sum({value_.shape().back()});
    epilogue_.addend = take_sum(value_.shape());
    if (take_leaky_relu()) take_ceiling();
    return std::move(epilogue_);
  }

 private:
  NodePtr only_reader() const {
    const std::vector<NodePtr> readers = readers_(value_);
    return readers.size() == 1 ? readers.front() : nullptr;
  }

  void take(const std::vector<NodePtr>& nodes) {
    epilogue_.nodes.insert(epilogue_.nodes.end(), nodes.begin(), nodes.end());
    value_ = nodes.back()->output(0);
  }

  Tensor take_sum(const Shape& shape) {
    const NodePtr sum = only_reader();
    if (!sum || sum->op->primitive() != Primitive::add) return {};
    Tensor other = sum->inputs[same(sum->inputs[0], value_) ? 1 : 0];
    // If a sum adds two products, it becomes the epilogue of the later one.
    const bool is_later = other.shape() == value_.shape() && Node::of(other).serial > Node::of(value_).serial;
    if (other.shape() != shape || is_later) return {};
    take({sum});
    return other;
  }

  /// select(x < 0, x · slope or else 0, x)
  bool take_leaky_relu() {
    const std::vector<NodePtr> readers = readers_(value_);
    if (readers.size() < 2 || std::ranges::count(readers, nullptr) > 0) return false;
    const Node& choice = *readers.back();
    if (choice.op->primitive() != Primitive::select || !same(choice.inputs[2], value_) ||
        constant_in(choice.inputs[0], Primitive::less, value_) != 0.F ||
        readers_(choice.inputs[0]).size() != 1) {
      return false;
    }
    const std::optional<float> slope = constant_in(choice.inputs[1], Primitive::multiply, value_);
    const bool fits = slope ? readers.size() == 3 && readers_(choice.inputs[1]).size() == 1
                            : readers.size() == 2 && scalar_of(choice.inputs[1]) == 0.F;
    if (!fits) return false;
    epilogue_.rectifier.slope = slope.value_or(0);
    take(readers);
    return true;
  }

  void take_ceiling() {
    const NodePtr limit = only_reader();
    const auto ceiling = limit ? constant_in(limit->output(0), Primitive::minimum, value_) : std::nullopt;
    if (!ceiling || epilogue_.rectifier.slope != 0 || !(*ceiling > 0)) return;
    epilogue_.rectifier.ceiling = *ceiling;
    take({limit});
  }

  Tensor value_;
  const Epilogue::Readers& readers_;
  Epilogue epilogue_;
};

}  // namespace

Epilogue Epilogue::after(const Tensor& product, const Readers& readers) {
  return Matcher(product, readers).run();
}

Step Epilogue::complete(Step step, const NodePtr& product, std::size_t result) const {
  if (result > 0) {
    step.outputs = {product->output(static_cast<int>(result))};
    return step;
  }
  step.nodes = {product};
  step.nodes.insert(step.nodes.end(), nodes.begin(), nodes.end());
  step.outputs = {step.nodes.back()->output(0)};
  for (const Tensor& input : {bias, addend}) {
    if (input) step.inputs.push_back(input);
  }
  return step;
}

}  // namespace lockstep::detail::inline libaccel
