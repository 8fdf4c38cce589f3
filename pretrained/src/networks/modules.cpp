#include "networks/modules.h"

#include <algorithm>

#include "lockstep/detail/backbone.h"
#include "lockstep/layers.h"

namespace lockstep::detail::inline libpretrained {
namespace {

std::string path_of(std::string module) {
  std::ranges::replace(module, '.', '/');
  return module;
}

}  // namespace

TorchWeight::TorchWeight(const std::string& path, std::int64_t rank) : name(path), order(first_axes(rank)) {
  static const std::map<std::string, std::string> kNames = {
      {"kernel", "weight"}, {"embeddings", "weight"},        {"gamma", "weight"},
      {"beta", "bias"},     {"moving_mean", "running_mean"}, {"moving_variance", "running_var"}};
  const std::size_t last = path.rfind('/') + 1;
  if (const auto known = kNames.find(path.substr(last)); last > 0 && known != kNames.end())
    name = path.substr(0, last) + known->second;
  std::ranges::replace(name, '/', '.');
  if (!path.ends_with("/kernel") || rank < 2) return;
  std::rotate(order.begin(), order.end() - 2, order.end());
  std::swap(order[0], order[1]);
}

Modules::Modules(Scope scope, Setting shapes, Freezing& freezing, std::vector<std::string> wanted)
    : scope_(std::move(scope)), shapes_(std::move(shapes)), freezing_(freezing), wanted_(std::move(wanted)) {
  std::ranges::transform(wanted_, wanted_.begin(), path_of);
}

Dims Modules::dims(const std::string& tensor, std::size_t rank) const {
  if (!shapes_[tensor]) reject("the weights lack '", tensor, '\'');
  Dims found = shapes_[tensor].integers();
  if (found.size() != rank || element_count(found) == 0)
    reject("'", tensor, "' is stored as ", found, ", expected ", rank, " axes");
  return found;
}

Tensor Modules::linear(const std::string& module, const Tensor& x, const Activation& activation) {
  return layers::dense(parent_of(module), x,
                       {.units = dims(module + ".weight", 2).front(),
                        .activation = activation,
                        .use_bias = static_cast<bool>(shapes_[module + ".bias"]),
                        .name = path_of(module)});
}

Tensor Modules::convolution(const std::string& module, Tensor x, std::int64_t stride, Padding padding) {
  const Dims kernel = dims(module + ".weight", 4);
  // With a stride, our `same` padding would put less before the image than PyTorch does.
  if (stride > 1 && padding == Padding::same)
    x = pad(pad(x, 1, kernel[2] / 2, kernel[2] / 2), 2, kernel[3] / 2, kernel[3] / 2);
  return layers::conv2d(parent_of(module), x,
                        {.filters = kernel[0],
                         .kernel_size = {kernel[2], kernel[3]},
                         .strides = stride,
                         .padding = stride > 1 ? Padding::valid : padding,
                         .groups = std::max<std::int64_t>(x.dim(3).size() / kernel[1], 1),
                         .use_bias = static_cast<bool>(shapes_[module + ".bias"]),
                         .name = path_of(module)});
}

Tensor Modules::batch_norm(const std::string& module, const Tensor& x, double epsilon) {
  return layers::batch_norm(parent_of(module), x,
                            {.momentum = 0.9, .epsilon = epsilon, .name = path_of(module)});
}

Tensor Modules::layer_norm(const std::string& module, const Tensor& x, double epsilon) {
  return layers::layer_norm(parent_of(module), x, {.epsilon = epsilon, .name = path_of(module)});
}

Tensor Modules::embedding(const std::string& module, const Tensor& ids) {
  const Dims table = dims(module + ".weight", 2);
  return layers::embedding(parent_of(module), ids,
                           {.input_dim = table[0], .output_dim = table[1], .name = path_of(module)});
}

Tensor Modules::parameter(const std::string& tensor, std::size_t rank) {
  return parent_of(tensor).variable(path_of(tensor), shape_of(dims(tensor, rank))).value();
}

Scope Modules::scope_of(const std::string& module) {
  const Scope own = parent_of(module).in(path_of(module));
  return own.is_frozen() ? own.with_training(false) : own;
}

Tensor Modules::dropout(const std::string& module, const Tensor& x, double rate) {
  const Scope own = scope_of(module);
  return own.training() && rate > 0 ? lockstep::dropout(own.random(), x, rate) : x;
}

bool Modules::offer(const std::string& module, const Masked& result) {
  const std::string& path = offered_.emplace_back(path_of(module));
  Trace::of(scope_).record_layer(scope_.in(path), "block", result.tensor);
  results_[path] = result;
  return std::ranges::all_of(wanted_, [&](const std::string& name) { return results_.contains(name); });
}

std::vector<Masked> Modules::results() const {
  std::vector<Masked> found;
  for (const std::string& name : wanted_) {
    if (!results_.contains(name)) reject("the network has no output '", name, "'; ", suggest(name, offered_));
    found.push_back(results_.at(name));
  }
  return found;
}

Scope Modules::parent_of(const std::string& module) { return freezing_.applied(scope_, path_of(module)); }

}  // namespace lockstep::detail::inline libpretrained
