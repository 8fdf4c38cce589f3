#include "lockstep/detail/backbone.h"

#include <algorithm>
#include <cmath>

#include "describing/describe.h"
#include "describing/preprocessing.h"
#include "layer/feeding.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/yaml.h"
#include "lockstep/layers/pooling.h"
#include "networks/architectures.h"
#include "networks/encoder.h"

namespace lockstep::detail::inline libpretrained {
namespace {

using Pooling = PretrainedOptions::Pooling;

Masked pooled(const Masked& result, Pooling pooling) {
  const Tensor& x = result.tensor;
  if (pooling == Pooling::none || x.rank() < 3) return result;
  if (pooling == Pooling::mean) return {layers::global_average_pooling(x, {.mask = result.mask})};
  if (pooling == Pooling::first) {
    if (x.rank() != 3) reject("`first` is a pooling for tokens, but found a map of ", x.shape());
    return {first_token(x)};
  }
  constexpr double kBelowAll = -1e9;
  return {layers::global_max_pooling(result.mask ? select(expand_dims(result.mask, -1), x, kBelowAll) : x)};
}

/// The feature vector of the last tokens, as the description of `text` has it. Without one, it is their mean.
Masked features_of(const Masked& last, const Setting& text) {
  const std::string way = text ? text["pooling"].text() : "mean";
  if (way == kUnknownPooling) {
    reject(
        "the cache has no modules.json for it, and the hub cannot be asked whether there is one, which would "
        "say how ",
        "its tokens become a vector; set `pooling`, or run the job once with a network");
  }
  const Tensor x = pooled(last, way == "mean"  ? Pooling::mean
                                : way == "max" ? Pooling::max
                                               : Pooling::first)
                       .tensor;
  return {text["normalize"] ? x * rsqrt(maximum(sum(square(x), {-1}, true), 1e-24)) : x};
}

Tensor stored_weight(const std::string& variable, const TensorType& type, const TorchWeight& there,
                     const Setting& shapes, const TensorReader& read) {
  Shape shape;
  Axes back(there.order.size());
  for (const std::int64_t axis : there.order) {
    back[axis] = std::ssize(shape);
    shape.push_back(type.shape[axis]);
  }
  const Setting stored = shapes[there.name];
  if (!stored) reject("the weights lack '", there.name, '\'');
  if (shape_of(stored.integers()) != shape)
    reject("'", there.name, "' is stored as ", stored.integers(), ", but the network needs ", shape);
  if (!read) return full(type.shape, 0, type.dtype);
  return transpose(external_value(variable, {type.dtype, shape},
                                  [read, name = there.name](const View& into) {
                                    const Array value = read(name);
                                    if (!is_finite(value))
                                      reject("the pretrained weight '", name, "' is not finite");
                                    convert_elements(view_of(value), into);
                                  }),
                   back);
}

struct Request {
  const Scope& own;
  const Tensors& inputs;
  std::vector<std::string> outputs;
  bool wants_unpooled;
  Freezing& freezing;
};

std::vector<Masked> build_ours(const Request& request, const Setting& description,
                               const TensorReader& weights) {
  if (request.inputs.size() != 1) reject("the network takes one input, found ", request.inputs.size());
  const Architecture architecture = architecture_named(description["architecture"].text());
  const Setting pictures = description["pictures"], text = description["text"];
  std::vector<std::string> named = request.outputs;
  if (named.empty()) named = {request.wants_unpooled ? architecture.unpooled : kFeatures};
  std::vector<std::string> built = named;
  if (text) std::ranges::replace(built, kFeatures, kTokens);

  Masked input;
  if (text) {
    input = fed_text(request.own, request.inputs.front(), text);
  } else {
    const auto side = [&](const char* key) {
      return architecture.has_fixed_size ? pictures[key].integer() : -1;
    };
    input = {fed_pictures(request.own, request.inputs.front(), pictures,
                          {side("height"), side("width"), std::ssize(pictures["mean"].numbers())})};
  }
  const PresetGuard preset(request.own, [&](const std::string& variable, const TensorType& type) {
    const TorchWeight there(variable.substr(request.own.path().size() + 1), std::ssize(type.shape));
    return stored_weight(variable, type, there, description["tensors"], weights);
  });
  Modules modules(request.own, description["tensors"], request.freezing, built);
  architecture.build(modules, description["config"], input);
  std::vector<Masked> results = modules.results();
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (named[index] != built[index]) results[index] = features_of(results[index], text);
  }
  return results;
}

Tensor with_axis_last(const Tensor& x, std::int64_t axis) {
  if (axis < 1 || axis >= x.rank() - 1) return x;
  Axes order = first_axes(x.rank());
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  return transpose(x, order);
}

std::vector<Masked> build_file(const Request& request, const Setting& description, const Import& file) {
  const auto [inputs, mask] = fed_to_file(request.own, file, description, request.inputs);
  std::vector<Masked> results = file.build(request.own, inputs, request.freezing, request.outputs);
  const std::vector<std::string> names = request.outputs.empty() ? file.output_names() : request.outputs;
  for (auto name = names.begin(); Masked& result : results) {
    const bool is_map = result.tensor.rank() == 4 && takes_channels_first(file);
    result.tensor = with_axis_last(result.tensor, file.channel_axis(*name++).value_or(is_map ? 1 : -1));
    if (mask && result.tensor.rank() == 3 && result.tensor.dim(1) == mask.dim(1)) result.mask = mask;
    if (request.outputs.empty() && !request.wants_unpooled && result.tensor.rank() > 2)
      result = features_of(result, description["text"]);
  }
  return results;
}

}  // namespace

Backbone::Pointer Backbone::open(const std::string& model) {
  OpenedModel opened = open_model(model);
  auto backbone = std::make_shared<Backbone>(std::move(opened.description));
  if (opened.import) backbone->import_ = std::move(opened.import);
  backbone->weights_ = std::move(opened.weights);
  return backbone;
}

Backbone::Pointer Backbone::shared(Communicator& communicator, const std::function<Pointer()>& open) {
  if (communicator.rank().count == 1) return open();
  Pointer own;
  const std::string description =
      from_first_rank(communicator, [&] { return to_yaml((own = open())->description()); });
  on_all_ranks(communicator, [&] {
    if (!own) own = std::make_shared<const Backbone>(parse_yaml(description, "the pretrained network", {}));
  });
  return own;
}

Backbone::Backbone(Setting description)
    : description_(std::move(description)),
      import_(description_["architecture"] ? nullptr : described_import(description_)) {}

std::optional<data::ImageOptions> Backbone::pictures() const {
  const Dims declared = (import_ ? picture_size(*import_) : std::nullopt).value_or(Dims(3, -1));
  const bool is_declared = declared[0] > 0 && declared[1] > 0;
  const Setting own = description_["pictures"];
  if (is_declared &&
      (!own || own["height"].integer() != declared[0] || own["width"].integer() != declared[1]))
    return data::ImageOptions{declared[0], declared[1], declared[2] == 1 ? 1 : 3};
  if (!own) return std::nullopt;
  data::ImageOptions options{own["height"].integer(), own["width"].integer(),
                             own["mean"].numbers().size() == 1 && own["mean"].is_list() ? 1 : 3};
  if (const Setting fit = own["fit"])
    options.fit = {fit["shorter_side"].integer(), fit["filter"].text() == "bicubic",
                   fit["margin"].text() == "rounded"};
  options.keeps_smaller =
      import_ ? !is_declared : !architecture_named(description_["architecture"].text()).has_fixed_size;
  return options;
}

std::vector<Masked> Backbone::build(const Scope& own, const Tensors& inputs,
                                    const std::vector<std::string>& outputs, std::optional<Pooling> pooling,
                                    Freezing& freezing) const {
  const OriginGuard origin(origin_in(own));
  return located(description_["name"].text(), [&] {
    const Request request{own, inputs, outputs, pooling.has_value(), freezing};
    std::vector<Masked> results =
        import_ ? build_file(request, description_, *import_) : build_ours(request, description_, weights_);
    const auto has_places = [](const Masked& result) { return result.tensor.rank() > 2; };
    if (pooling.value_or(Pooling::none) != Pooling::none && std::ranges::none_of(results, has_places))
      reject("`pooling` would do nothing, since the output is ", results.front().tensor.shape());
    for (Masked& result : results) result = pooled(result, pooling.value_or(Pooling::none));
    const bool is_keras = import_ != nullptr && !import_->is_onnx();
    Trace::of(own).record_layer(own, is_keras ? "model" : kPretrainedLayer, results.front().tensor);
    return results;
  });
}

}  // namespace lockstep::detail::inline libpretrained
