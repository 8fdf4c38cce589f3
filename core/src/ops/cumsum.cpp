#include <algorithm>

#include "ops/common.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

struct CumSum final : OpOf<CumSum> {
  static constexpr std::string_view kName = "cumsum";
  std::int64_t axis = 0;
  bool reverse = false;
  static void fields(auto& op, const auto& visit) {
    visit("axis", op.axis);
    visit("reverse", op.reverse);
  }

  Types infer(const Types& inputs) const override {
    if (inputs[0].dtype == DType::boolean) reject("expected numbers, found ", inputs[0], "; use cast()");
    if (resolve_axis(axis, inputs[0].shape) != axis) reject("expected an axis from the front, found ", axis);
    return {inputs[0]};
  }
  BatchRule batch_rule(const Node& node) const override { return rowwise_unless_along_batch(node, axis); }
  Tensors gradient(const Backward& b) const override { return {cumsum(b.dy(), axis, !reverse)}; }
  double flops(const Node& node) const override { return elements(node.types[0]); }
  void evaluate(const KernelArgs& args) const override {
    with_stored_type(args.outputs[0].dtype, [&]<class T>(T) { accumulate<T>(args); });
  }

 private:
  template <class T>
  void accumulate(const KernelArgs& args) const {
    using Total = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;  // integers wrap around
    constexpr std::int64_t kLinesAtOnce = 64;
    const auto [outer, length, inner] = split_around(args.inputs[0].dims, axis);
    for (std::int64_t block = 0; block < outer; ++block) {
      for (std::int64_t first = 0; first < inner; first += kLinesAtOnce) {
        const std::int64_t lines = std::min(kLinesAtOnce, inner - first);
        std::array<Total, kLinesAtOnce> totals{};
        for (std::int64_t step = 0; step < length; ++step) {
          const std::int64_t start = (block * length + (reverse ? length - 1 - step : step)) * inner + first;
          for (std::int64_t line = 0; line < lines; ++line) {
            totals[line] += convert<Total>(args.inputs[0].as<T>()[start + line]);
            args.outputs[0].as<T>()[start + line] = convert<T>(totals[line]);
          }
        }
      }
    }
  }
};

}  // namespace

void register_cumsum(OpRegistry& registry) { registry.add<CumSum>(); }

}  // namespace detail::inline libcore

Tensor cumsum(const Tensor& x, std::int64_t axis, bool reverse) {
  detail::refuse_bytes("cumsum", x);
  detail::CumSum op;
  op.axis = detail::axis_in("cumsum", x, axis);
  op.reverse = reverse;
  return detail::apply_one(op, {x});
}

}  // namespace lockstep
