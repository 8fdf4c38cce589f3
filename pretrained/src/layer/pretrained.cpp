#include "lockstep/pretrained.h"

#include <cmath>

#include "lockstep/detail/backbone.h"
#include "lockstep/detail/json.h"
#include "lockstep/distributed.h"
#include "lockstep/ops.h"
#include "networks/architectures.h"

namespace lockstep {
namespace {

/// Tokens, of which the first is the class token, as a map. A network of a fixed size makes a square one.
Tensor map_of_tokens(const Tensor& tokens, const Tensor& images, bool has_fixed_size) {
  const std::int64_t count = tokens.dim(1).size() - 1;
  std::int64_t rows = std::llround(std::sqrt(static_cast<double>(count)));
  for (std::int64_t patch = 1; !has_fixed_size && patch <= images.dim(1).size(); ++patch) {
    if ((images.dim(1).size() / patch) * (images.dim(2).size() / patch) == count)
      rows = images.dim(1).size() / patch;
  }
  if (rows == 0 || count % rows != 0)
    detail::reject("cannot lay out tokens of ", tokens.shape(), " as a map");
  return reshape(slice(tokens, 1, 1, count), {tokens.dim(0), rows, count / rows, tokens.dim(2)});
}

}  // namespace

Pretrained::Pretrained(const std::string& model, std::shared_ptr<Communicator> communicator) {
  if (!communicator) communicator = world();
  backbone_ = detail::Backbone::shared(*communicator, [&] {
    return detail::Backbone::open(
        detail::schema::path_or_hub_name().check(detail::Setting::scalar(model)).text());
  });
}

std::string Pretrained::architecture() const {
  return detail::text_or_empty(backbone_->description()["architecture"]);
}

data::ImageOptions Pretrained::pictures() const {
  return backbone_->pictures().value_or(data::ImageOptions());
}

Tensor Pretrained::operator()(const Scope& scope, const Tensor& x, const PretrainedOptions& options) const {
  return outputs(scope, {x}, options).front();
}

Tensors Pretrained::outputs(const Scope& scope, const Tensors& inputs,
                            const PretrainedOptions& options) const {
  Scope own = options.name.empty() ? scope.in_unique(detail::kPretrainedLayer) : scope.in(options.name);
  if (own.is_frozen()) own = own.with_training(false);
  detail::Freezing freezing(own, options.freeze, options.unfreeze);
  Tensors results;
  for (const detail::Masked& result :
       backbone_->build(own, inputs, options.outputs, options.pooling, freezing))
    results.push_back(result.tensor);
  freezing.require_all_used();
  return results;
}

Tensors Pretrained::feature_maps(const Scope& scope, const Tensor& images,
                                 std::vector<std::string> parts) const {
  const detail::Setting& description = backbone_->description();
  const std::string name = description["name"].text();
  if (description["text"]) detail::reject(name, " takes text, but a network for pictures is needed");
  if (parts.empty()) parts = detail::stages_of(architecture(), description["config"]);
  if (parts.empty()) detail::reject("the stages of ", name, " are not known; name the outputs to use");
  Tensors maps = outputs(scope, {images}, {.outputs = parts});
  for (auto part = parts.begin(); Tensor& map : maps) {
    if (map.rank() == 3)
      map = map_of_tokens(map, images, !backbone_->pictures().value_or(data::ImageOptions()).keeps_smaller);
    if (map.rank() != 4)
      detail::reject("expected '", *part, "' of ", name, " to be a map, found ", map.shape());
    ++part;
  }
  return maps;
}

}  // namespace lockstep
