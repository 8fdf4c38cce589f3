#include "lockstep/pretrained.h"

#include "lockstep/detail/backbone.h"
#include "lockstep/distributed.h"

namespace lockstep {

Pretrained::Pretrained(const std::string& model, std::shared_ptr<Communicator> communicator) {
  if (!communicator) communicator = world();
  backbone_ = detail::Backbone::shared(*communicator, [&] {
    return detail::Backbone::open(
        detail::schema::path_or_hub_name().check(detail::Setting::scalar(model)).text());
  });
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

}  // namespace lockstep
