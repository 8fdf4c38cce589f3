#include "keras/calls.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <optional>
#include <set>

#include "keras/arguments.h"
#include "keras/classes.h"
#include "keras/json.h"

namespace lockstep::detail::inline libinterop::keras {
namespace {

std::string call_name(const std::string& layer, std::int64_t call) {
  return call == 0 ? layer : cat(layer, '#', call);
}

/// `value`, with each part for which `replace` gives something replaced by that.
Setting rewritten(const Setting& value,
                  const std::function<std::optional<Setting>(const Setting&)>& replace) {
  if (std::optional<Setting> replacement = replace(value)) return *replacement;
  if (value.is_list()) {
    std::vector<Setting> items;
    for (const Setting& item : value.items()) items.push_back(rewritten(item, replace));
    return Setting::list(std::move(items), value.place());
  }
  if (!value.is_map()) return value;
  std::vector<Setting::Entry> entries;
  for (const auto& [key, item] : value.entries()) entries.emplace_back(key, rewritten(item, replace));
  return Setting::map(std::move(entries), value.place());
}

CallGraph read_sequential(const Setting& model) {
  CallGraph graph;
  const std::vector<Setting> layers = layers_of(model);
  if (layers.empty()) reject("the model '", name_of(model), "' has no layers");
  if (class_of(layers.front()) == "InputLayer") {
    graph.inputs = {layers.front()};
  } else {
    Setting shape = layers.front()["config"]["batch_input_shape"];
    if (!shape && model["config"].is_map()) shape = model["config"]["build_input_shape"];
    if (!shape) shape = model["build_config"]["input_shape"];
    graph.inputs = {Setting::map(
        {{"name", Setting::scalar("input")}, {"config", Setting::map({{"batch_shape", shape}})}})};
  }
  std::string last = name_of(graph.inputs.front());
  std::map<std::string, std::int64_t> counts;
  for (const Setting& layer : layers) {
    if (class_of(layer) == "InputLayer") continue;
    const std::int64_t count = counts[name_of(layer)]++;
    graph.calls.push_back({layer, call_name(name_of(layer), count), count == 0, {tensor_named(last)}});
    last = graph.calls.back().name;
  }
  graph.outputs = {last};
  return graph;
}

/// A tensor is known by its history: a layer's name, the number of a call, and the number of an output.
class FunctionalReader {
 public:
  explicit FunctionalReader(const Setting& model) : config_(model["config"]), layers_(layers_of(model)) {
    for (const Setting& layer : layers_) by_name_[name_of(layer)] = layer;
  }

  CallGraph run() {
    std::vector<Call> calls;
    for (const Setting& layer : layers_) {
      const Setting nodes = layer["inbound_nodes"];
      for (std::int64_t count = 0; const Setting& node : nodes.items()) {
        calls.push_back({layer, call_name(name_of(layer), count), count == 0});
        read_node(node, calls.back());
        ++count;
      }
    }
    find_first_numbers(calls);
    for (Call& call : calls) {
      for (Setting& argument : call.args) argument = with_names(argument, from_one_);
      call.kwargs = with_names(call.kwargs, from_one_);
    }

    CallGraph graph;
    for (const std::string& name : tensors_in(with_names(config_["input_layers"], {}))) {
      if (!by_name_.contains(name)) reject("the input '", name, "' is no layer");
      graph.inputs.push_back(by_name_.at(name));
    }
    graph.calls = in_order(std::move(calls), graph.inputs);
    graph.outputs = tensors_in(with_names(config_["output_layers"], outputs_from_one_));
    return graph;
  }

 private:
  std::optional<Setting> history_of(const Setting& value) const {
    const Setting history = class_of(value) == "__keras_tensor__" ? value["config"]["keras_history"] : value;
    if (!history.is_list() || history.items().size() < 3 || !history.items()[1].is_scalar())
      return std::nullopt;
    return by_name_.contains(text_or_empty(history.items()[0])) ? std::optional(history) : std::nullopt;
  }

  /// Keras 2 writes only the first argument, and the others as a fourth item of each tensor in it.
  void read_node(const Setting& node, Call& call) const {
    if (node.is_map() && node["args"].is_list()) {
      call.args = node["args"].items();
      call.kwargs = node["kwargs"];
      return;
    }
    const Setting first = rewritten(node, [&](const Setting& part) -> std::optional<Setting> {
      const bool is_constant =
          part.is_list() && part.items().size() > 2 && text_or_empty(part.items()[0]) == "_CONSTANT_VALUE";
      if (!is_constant && !history_of(part)) return std::nullopt;
      if (part.items().size() > 3) call.kwargs = part.items()[3];
      return is_constant ? part.items()[2] : Setting::list({part.items().begin(), part.items().begin() + 3});
    });
    call.args = {first};
  }

  /// Some versions count the definition of a nested model as its first call. Keras 3 does so only among the
  /// outputs. Every call is used, so elsewhere the highest number tells.
  void find_first_numbers(const std::vector<Call>& calls) {
    const auto note = [&](const Setting& value) {
      const std::optional<Setting> history = history_of(value);
      if (history) {
        const std::string name = history->items()[0].text();
        const Setting nodes = by_name_.at(name)["inbound_nodes"];
        if (is_model(by_name_.at(name)) && history->items()[1].integer() == std::ssize(nodes.items()))
          from_one_.insert(name);
      }
      return history;
    };
    for (const Call& call : calls) rewritten(Setting::list({Setting::list(call.args), call.kwargs}), note);
    const bool is_keras_3 = !calls.empty() && calls.front().layer["inbound_nodes"].items().front().is_map() &&
                            calls.front().layer["inbound_nodes"].items().front()["args"];
    if (!is_keras_3) rewritten(config_["output_layers"], note);
    outputs_from_one_ = from_one_;
    for (const Setting& layer : layers_) {
      if (is_keras_3 && class_of(layer) == "Functional") outputs_from_one_.insert(name_of(layer));
    }
  }

  Setting with_names(const Setting& value, const std::set<std::string>& from_one) const {
    return rewritten(value, [&](const Setting& part) -> std::optional<Setting> {
      const std::optional<Setting> history = history_of(part);
      if (!history) return std::nullopt;
      const std::string layer = history->items()[0].text();
      const std::int64_t call = history->items()[1].integer() - (from_one.contains(layer) ? 1 : 0);
      const std::int64_t output = history->items()[2].integer();
      const std::string name = call_name(layer, std::max<std::int64_t>(call, 0));
      Setting tensor = tensor_named(output == 0 ? name : cat(name, ':', output));
      tensor.set("call", Setting::scalar(name));
      return tensor;
    });
  }

  /// The file lists layers, and a shared layer's second call may need the layers after it.
  static std::vector<Call> in_order(std::vector<Call> waiting, const std::vector<Setting>& inputs) {
    std::set<std::string> made;
    for (const Setting& input : inputs) made.insert(name_of(input));
    std::vector<Call> ordered;
    const auto take_if_ready = [&](const Call& call) {
      bool ready = call.is_first || made.contains(name_of(call.layer));
      rewritten(Setting::list({Setting::list(call.args), call.kwargs}), [&](const Setting& part) {
        ready = ready && (!is_tensor(part) || made.contains(part["call"].text()));
        return std::optional<Setting>();
      });
      if (ready && made.insert(call.name).second) ordered.push_back(call);
      return ready;
    };
    while (!waiting.empty()) {
      if (std::erase_if(waiting, take_if_ready) == 0)
        reject("the inputs of the layer '", waiting.front().name, "' are never made");
    }
    return ordered;
  }

  Setting config_;
  std::vector<Setting> layers_;
  std::map<std::string, Setting> by_name_;
  std::set<std::string> from_one_, outputs_from_one_;  ///< the layers whose calls count from 1
};

}  // namespace

bool is_model(const Setting& layer) {
  const std::string kind = class_of(layer);
  return (kind == "Functional" || kind == "Sequential" || kind == "Model") && !is_custom(layer) &&
         (layer["config"].is_list() || layer["config"]["layers"]);
}

std::vector<Setting> layers_of(const Setting& model) {
  const Setting config = model["config"];
  return (config.is_list() ? config : config["layers"]).items();
}

CallGraph read_calls(const Setting& model) {
  return class_of(model) == "Sequential" ? read_sequential(model) : FunctionalReader(model).run();
}

Setting tensor_named(std::string name) {
  return Setting::map({{"tensor", Setting::scalar(std::move(name))}});
}

bool is_tensor(const Setting& argument) { return argument.is_map() && argument["tensor"].is_scalar(); }

bool takes_tensor(const Call& call, const std::string& name) {
  bool found = false;
  rewritten(Setting::list({Setting::list(call.args), call.kwargs}), [&](const Setting& part) {
    found = found || (is_tensor(part) && part["tensor"].text() == name);
    return std::optional<Setting>();
  });
  return found;
}

std::vector<std::string> tensors_in(const Setting& argument) {
  if (!argument) return {""};
  if (is_tensor(argument)) return {argument["tensor"].text()};
  if (argument.is_scalar()) reject("expected a tensor, found ", argument.summary());
  std::vector<std::string> names;
  const auto add = [&](const Setting& part) {
    std::ranges::copy(tensors_in(part), std::back_inserter(names));
  };
  if (argument.is_list()) {
    std::ranges::for_each(argument.items(), add);
  } else {
    std::ranges::for_each(argument.entries(), add, &Setting::Entry::second);
  }
  return names;
}

}  // namespace lockstep::detail::inline libinterop::keras
