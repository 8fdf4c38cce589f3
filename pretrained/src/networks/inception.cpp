// TensorFlow's Inception of 2015-12-05, which defines the FID, under the names that torchvision gives its
// parts.

#include "networks/architectures.h"

namespace lockstep::detail::inline libpretrained {
namespace {

class InceptionBlock {
 public:
  InceptionBlock(Modules& modules, std::string prefix) : modules_(modules), prefix_(std::move(prefix)) {}

  Tensor unit(const std::string& name, const Tensor& x, std::int64_t stride = 1,
              Padding padding = Padding::same) const {
    const Tensor convolved = modules_.convolution(cat(prefix_, name, ".conv"), x, stride, padding);
    return relu(modules_.batch_norm(cat(prefix_, name, ".bn"), convolved, 1e-3));
  }
  Tensor halving_unit(const std::string& name, const Tensor& x) const {
    return unit(name, x, 2, Padding::valid);
  }

  /// The units NAME_1 to NAME_count in turn.
  Tensor chain(const char* name, int count, Tensor x) const {
    for (int at = 1; at <= count; ++at) x = unit(cat(name, '_', at), x);
    return x;
  }
  /// The units NAMEa and NAMEb side by side.
  Tensor fork(const char* name, const Tensor& x) const {
    return concat({unit(cat(name, 'a'), x), unit(cat(name, 'b'), x)}, 3);
  }
  Tensor averaging_branch(const Tensor& x) const {
    return unit("branch_pool", average_pool2d(x, 3, 1, Padding::same));
  }

 private:
  Modules& modules_;
  std::string prefix_;
};

Tensor inception_stem(const InceptionBlock& top, Tensor x) {
  x = top.unit("Conv2d_2a_3x3", top.halving_unit("Conv2d_1a_3x3", x), 1, Padding::valid);
  x = top.unit("Conv2d_3b_1x1", max_pool2d(top.unit("Conv2d_2b_3x3", x), 3, 2));
  return max_pool2d(top.unit("Conv2d_4a_3x3", x, 1, Padding::valid), 3, 2);
}

}  // namespace

void fid_inception(Modules& modules, const Setting& /*config*/, const Masked& input) {
  const auto mixed = [&](const char* name) { return InceptionBlock(modules, cat("Mixed_", name, '.')); };
  Tensor x = inception_stem({modules, ""}, input.tensor);
  for (const InceptionBlock& block : {mixed("5b"), mixed("5c"), mixed("5d")}) {
    x = concat({block.unit("branch1x1", x), block.chain("branch5x5", 2, x), block.chain("branch3x3dbl", 3, x),
                block.averaging_branch(x)},
               3);
  }
  const InceptionBlock first = mixed("6a");
  x = concat({first.halving_unit("branch3x3", x),
              first.halving_unit("branch3x3dbl_3", first.chain("branch3x3dbl", 2, x)), max_pool2d(x, 3, 2)},
             3);
  for (const InceptionBlock& block : {mixed("6b"), mixed("6c"), mixed("6d"), mixed("6e")}) {
    x = concat({block.unit("branch1x1", x), block.chain("branch7x7", 3, x), block.chain("branch7x7dbl", 5, x),
                block.averaging_branch(x)},
               3);
  }
  const InceptionBlock second = mixed("7a");
  x = concat({second.halving_unit("branch3x3_2", second.chain("branch3x3", 1, x)),
              second.halving_unit("branch7x7x3_4", second.chain("branch7x7x3", 3, x)), max_pool2d(x, 3, 2)},
             3);
  // The last block pools by the maximum. That was a slip in 2015, and is now part of the standard.
  for (const bool is_last : {false, true}) {
    const InceptionBlock block = mixed(is_last ? "7c" : "7b");
    x = concat(
        {block.unit("branch1x1", x), block.fork("branch3x3_2", block.chain("branch3x3", 1, x)),
         block.fork("branch3x3dbl_3", block.chain("branch3x3dbl", 2, x)),
         is_last ? block.unit("branch_pool", max_pool2d(x, 3, 1, Padding::same)) : block.averaging_branch(x)},
        3);
  }
  if (!modules.offer(kFeatureMap, {x})) modules.offer(kFeatures, {mean(x, {1, 2})});
}

}  // namespace lockstep::detail::inline libpretrained
