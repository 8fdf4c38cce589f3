#include "lockstep/detail/layer_graph.h"

#include <map>

#include "lockstep/detail/ops/leaves.h"
#include "lockstep/layers/reshaping.h"
#include "lockstep/recompute.h"
#include "registry/layer_types.h"

namespace lockstep::detail::inline liblayers {
namespace {

constexpr int kDeepestNesting = 8;
constexpr std::int64_t kLargestExample = std::int64_t{1} << 30;  ///< elements of one tensor
constexpr std::int64_t kLargestWeight = std::int64_t{1} << 34;

schema::Fields common_fields() {
  using schema::optional;
  return {
      optional("name", schema::text(), "Its scope. The default is its type, numbered from the second on."),
      optional("inputs", one_or_more(schema::text()),
               "The values that it takes. The default is the layer before it."),
      optional("mask", one_or_more(schema::text()), "Values to use as the inputs' masks, with '' for none."),
      optional("trainable", schema::boolean(), "False freezes it.").affects(schema::Effect::training),
      optional("training", schema::boolean(),
               "Makes it act as in training, or as outside it, in every mode."),
      optional("device", schema::text(), "Where it runs and keeps its weights. The default is the job's.")
          .affects(schema::Effect::none),
      optional("recompute", schema::boolean(), "Computes its inner activations again for the backward pass.")
          .affects(schema::Effect::none),
      optional("activity_regularizer", regularizer_schema(), "A penalty on its output, per example.")
          .affects(schema::Effect::training)};
}

/// The schemas of the layers that contain other layers. `inner` is the schema of a contained layer.
std::vector<schema::Variant> composite_variants(const Schema& inner) {
  return {{"model",
           {schema::required("layers", schema::list(inner).sized(1), "Its layers."),
            schema::defaulted("input_names", schema::list(schema::text()).sized(1), "[input]",
                              "What they call its inputs."),
            schema::optional("outputs", schema::list(schema::text()).sized(1),
                             "The default is its last layer.")}},
          {"time_distributed", {schema::required("layer", inner, "What each step goes through.")}}};
}

schema::Variant reuse_variant() {
  using schema::optional;
  return {
      "reuse",
      {schema::required("layer", schema::text(), "An earlier layer, by its name, or by '/' and its path."),
       optional("initial_state", one_or_more(schema::text()), "For a recurrent layer."),
       optional("attention_mask", schema::text(), "For attention."),
       optional("use_causal_mask", schema::boolean(), "For attention."),
       optional("return_attention_scores", schema::boolean(), "For attention.")}};
}

schema::Variant pretrained_variant() {
  using schema::optional;
  return {"pretrained",
          // A resume compares the network, not its name.
          {schema::required("model", schema::path_or_hub_name(),
                            "A Hugging Face name, a folder of such files, or an .onnx or Keras file.")
               .affects(schema::Effect::none),
           optional("output", one_or_more(schema::text()),
                    "Parts of the network whose results to give. The default is its feature vector."),
           optional("pooling", schema::choice({"none", "mean", "max", "first"}),
                    "How the places of a map or sequence become one vector.")}};
}

/// The results of one model's layers, by name. `name:1` is a layer's second output.
class Values {
 public:
  bool contains(const std::string& name) const { return outputs_.contains(name); }
  const std::vector<std::string>& names() const { return names_; }

  void add(const std::string& name, LayerOutputs outputs) {
    names_.push_back(name);
    outputs_[name] = std::move(outputs);
  }

  const Masked& last() const { return outputs_.at(names_.back()).front(); }

  /// Among masks, an empty name stands for none.
  std::vector<Masked> find(const Setting& names, bool are_masks = false) {
    std::vector<Masked> found;
    for (const std::string& name : names.texts())
      found.push_back(are_masks && name.empty() ? Masked() : find_one(name, names));
    return found;
  }

  void drop_masks(const Setting& names) {
    for (const std::string& name : names.texts()) find_one(name, names).mask = {};
  }

 private:
  Masked& find_one(const std::string& text, const Setting& place) {
    const std::size_t colon = contains(text) ? std::string::npos : text.rfind(':');
    const std::string name = text.substr(0, colon);
    if (!contains(name))
      place.reject("there is no feature or earlier layer '", name, "'; ", suggest(name, names_));
    LayerOutputs& outputs = outputs_.at(name);
    const std::int64_t index =
        colon == std::string::npos ? 0 : Setting::scalar(text.substr(colon + 1), place.place()).integer();
    if (index < 0 || index >= std::ssize(outputs))
      place.reject("found '", text, "', but that layer has ", counted(std::ssize(outputs), "output"));
    return outputs[index];
  }

  std::vector<std::string> names_;
  std::map<std::string, LayerOutputs> outputs_;
};

std::string name_for(const Setting& layer, const Values& values) {
  if (const Setting given = layer["name"]) {
    if (values.contains(given.text())) given.reject("the name '", given.text(), "' is already taken");
    return given.text();
  }
  std::string name = layer["type"].text();
  for (int count = 1; values.contains(name); ++count) name = cat(layer["type"].text(), '_', count);
  return name;
}

void refuse_keys(const Setting& layer, std::initializer_list<const char*> keys, std::string_view owner) {
  for (const char* key : keys) {
    if (layer[key]) reject('`', key, "` would do nothing here; it follows from ", owner);
  }
}

/// Refuses sizes that no machine could hold, before anything is allocated for them.
void check_sizes(const LayerOutputs& outputs, std::uint64_t oldest) {
  for (const NodePtr& node : ancestors({outputs.front().tensor}, oldest)) {
    const Shape& shape = node->types.front().shape;
    if (batch_axis(shape) && element_count(dims_of(at_batch(shape, 1))) > kLargestExample) {
      reject("layer '", node->origin.layer, "': a tensor of ", shape, " is too large; the limit is ",
             kLargestExample, " elements per example");
    }
    if (const auto* weight = node->op_as<StoredValue>();
        weight != nullptr && element_count(dims_of(shape)) > kLargestWeight)
      reject("the weight '", weight->key, "' of ", shape, " is too large; the limit is ", kLargestWeight,
             " elements");
  }
}

class ModelBuilder {
 public:
  ModelBuilder(Scope root, const ModelOptions& options)
      : root_(std::move(root)),
        dialect_(options.dialect),
        freezing_(options.freezing != nullptr ? *options.freezing : by_flags_),
        pretrained_(options.pretrained) {}

  LayerOutputs build(const Scope& scope, const Setting& model, const std::vector<ModelInputValue>& inputs) {
    Values values;
    for (const ModelInputValue& input : inputs) values.add(input.name, {input.value});
    const Setting layers = model["layers"];
    if (const Setting& first = layers.items().front();
        inputs.size() != 1 && !first["inputs"] && first["type"].text() != "constant")
      first.reject("the first layer must name its inputs, since the features are: ", join(values.names()));
    for (Setting layer : layers.items()) {
      const std::string name = name_for(layer, values);
      layer.set("name", Setting::scalar(name));
      const LayerCall call = call_of(scope, layer, values);
      const auto run = [&] { return use(call); };
      if (consumes_masks(layer)) values.drop_masks(layer["inputs"]);
      values.add(name, layer.where().empty() ? run() : located(layer.where(), run));
    }
    return model["outputs"] ? values.find(model["outputs"]) : LayerOutputs{values.last()};
  }

  LayerOutputs build_one(const Setting& layer, const std::vector<ModelInputValue>& inputs) {
    Values values;
    for (const ModelInputValue& input : inputs) values.add(input.name, {input.value});
    if (inputs.empty()) values.add("", {{}});  // a constant takes none
    return use(call_of(root_, layer, values));
  }

 private:
  /// Whether the layer removes its inputs' masks. It then also ignores an explicit mask for its query.
  bool consumes_masks(const Setting& layer) const {
    return dialect_.attention_consumes_masks && layer["type"].text() == "multi_head_attention";
  }

  LayerCall call_of(const Scope& scope, const Setting& layer, Values& values) const {
    LayerCall call{.scope = scope,
                   .settings = layer,
                   .inputs = layer["inputs"] ? values.find(layer["inputs"]) : LayerOutputs{values.last()},
                   .dialect = dialect_};
    const std::vector<Masked> masks = values.find(layer["mask"], true);
    if (masks.size() > call.inputs.size()) layer["mask"].reject("found more masks than inputs");
    for (std::size_t index = consumes_masks(layer) ? 1 : 0; index < masks.size(); ++index)
      call.inputs[index].mask = masks[index].tensor;
    for (const Masked& state : values.find(layer["initial_state"]))
      call.initial_state.push_back(state.tensor);
    if (layer["attention_mask"]) call.attention_mask = values.find(layer["attention_mask"]).front().tensor;
    return call;
  }

  LayerOutputs use(LayerCall call) {
    const std::string path = call.scope.in(call.name()).path();
    if (call["type"].text() == "reuse") call = as_first_use(call);
    first_uses_.try_emplace(path, call);
    call.scope =
        freezing_.applied(call.scope, call.name(), call["trainable"] && !call["trainable"].boolean());
    // A frozen network has no use for dropout, and without it gives a row the same features in every epoch.
    if (call["type"].text() == "pretrained" && call.scope.is_frozen()) {
      if (call["training"] && call["training"].boolean())
        call["training"].reject("a frozen network always acts as outside training");
      call.scope = call.scope.with_training(false);
    }
    if (call["training"]) call.scope = call.scope.with_training(call["training"].boolean());
    if (call["device"]) call.scope = call.scope.on(call["device"].text());

    const std::uint64_t oldest = Node::of(constant(0)).serial;
    LayerOutputs outputs = call["recompute"] && call["recompute"].boolean() ? recomputed(call) : plain(call);
    check_sizes(outputs, oldest);
    if (call["activity_regularizer"]) penalize_activity(call, outputs);
    return outputs;
  }

  LayerOutputs plain(const LayerCall& call) {
    const std::string type = call["type"].text();
    if (type == "model") return nested_model(call);
    if (type == "pretrained") return pretrained(call);
    if (type == "time_distributed") return time_distributed(call);
    return schema::entry_named(layer_types(), call["type"]).build(call);
  }

  LayerOutputs recomputed(const LayerCall& call) {
    LayerOutputs outputs;
    recompute(call.scope, [&](const Scope& /*same*/) {
      outputs = plain(call);
      return outputs.front().tensor;
    });
    return outputs;
  }

  LayerOutputs pretrained(const LayerCall& call) const {
    if (!pretrained_) reject("only a job's layers can be `pretrained`");
    Tensors inputs;
    for (const Masked& input : call.inputs) inputs.push_back(input.tensor);
    return pretrained_(call.scope.in(call.name()), call.settings, inputs);
  }

  /// The call, with the scope and the settings of the layer that it uses again.
  LayerCall as_first_use(LayerCall call) const {
    refuse_keys(call.settings, {"trainable", "activity_regularizer", "device", "recompute"},
                "the layer that is reused");
    const std::string name = call["layer"].text();
    const auto first =
        first_uses_.find((name.starts_with('/') ? root_.in(name.substr(1)) : call.scope.in(name)).path());
    if (first == first_uses_.end()) reject("there is no earlier layer '", name, "' to reuse");
    Setting settings = first->second.settings;
    for (const char* key : {"training", "mask"}) settings.set(key, call[key]);
    for (const char* key : {"use_causal_mask", "return_attention_scores"}) {
      if (call[key]) settings.set(key, call[key]);
    }
    const std::optional<bool> training = Trace::training_of(call.scope);
    call.scope = first->second.scope.with_reuse(Reuse::yes);
    Trace::training_of(call.scope) = training;
    call.settings = settings;
    return call;
  }

  LayerOutputs nested_model(const LayerCall& call) {
    const std::vector<std::string> names = call["input_names"].texts();
    call.require_inputs(names.size(), names.size());
    std::vector<ModelInputValue> inputs;
    inputs.reserve(names.size());
    for (const std::string& name : names) inputs.push_back({name, call.inputs[inputs.size()]});
    const Scope own = call.scope.in(call.name());
    LayerOutputs outputs = build(own, call.settings, inputs);
    Trace::of(own).record_layer(own, "model", outputs.front().tensor);
    return outputs;
  }

  LayerOutputs time_distributed(const LayerCall& call) {
    refuse_keys(call["layer"], {"name", "inputs", "mask", "initial_state", "attention_mask"},
                "the time_distributed layer");
    const Scope own = call.scope.in(call.name());
    const Tensor output = layers::time_distributed(call.input(), [&](const Tensor& steps) {
      LayerCall inner{.scope = own, .settings = call["layer"], .inputs = {{steps}}, .dialect = dialect_};
      inner.settings.set("name", Setting::scalar("layer"));
      if (const Tensor& mask = call.mask(); mask && mask.rank() > 2) {
        Shape shape(mask.shape().begin() + 1, mask.shape().end());
        shape.front() = steps.dim(0);
        inner.inputs.front().mask = reshape(mask, shape);
      }
      return use(inner).front().tensor;
    });
    Trace::of(own).record_layer(own, "time_distributed", output);
    return dialect_.sequence_layers_drop_mask ? LayerCall::without_mask(output) : call.with_mask(output);
  }

  void penalize_activity(const LayerCall& call, const LayerOutputs& outputs) const {
    const Regularizer regularizer = call.regularizer("activity");
    const bool per_example = !dialect_.activity_is_summed;
    for (const auto& [output, mask] : outputs) {
      const Tensor penalty = regularizer(cast(output, call.scope.float_type()));
      Trace::of(call.scope)
          .add_penalty(call.scope.in(call.name()),
                       per_example ? penalty / element_count({output.dim(0)}, penalty.dtype()) : penalty);
    }
  }

  Scope root_;
  Dialect dialect_;
  Freezing by_flags_;
  Freezing& freezing_;
  PretrainedBuilder pretrained_;
  std::map<std::string, LayerCall> first_uses_;  ///< by path
};

}  // namespace

Schema layer_schema() {
  static const Schema outermost = [] {
    std::vector<schema::Variant> plain = schema::variants_of(layer_types());
    plain.push_back(pretrained_variant());
    plain.push_back(reuse_variant());
    const schema::Fields common = common_fields();
    Schema level = schema::tagged("type", plain, common);
    for (int depth = 0; depth < kDeepestNesting; ++depth) {
      std::vector<schema::Variant> variants = plain;
      for (schema::Variant& variant : composite_variants(level)) variants.push_back(std::move(variant));
      level = schema::tagged("type", std::move(variants), common);
    }
    return level;
  }();
  return outermost;
}

std::vector<Masked> build_model(const Scope& scope, const Setting& model,
                                const std::vector<ModelInputValue>& inputs, const ModelOptions& options) {
  return ModelBuilder(scope, options).build(scope, model, inputs);
}

std::vector<Masked> build_layer(const Scope& scope, Setting layer,
                                const std::vector<ModelInputValue>& inputs) {
  const std::string type = layer["type"].text();
  if (type != "constant" && !layer["inputs"]) reject("a '", type, "' layer needs `inputs`");
  if (!layer["name"]) {
    const std::string path = scope.in_unique(type).path();
    layer.set("name", Setting::scalar(path.substr(path.rfind('/') + 1)));
  }
  return ModelBuilder(scope, {}).build_one(layer, inputs);
}

}  // namespace lockstep::detail::inline liblayers
