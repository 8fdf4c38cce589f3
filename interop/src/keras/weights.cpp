#include "keras/weights.h"

#include <zlib.h>

#include <algorithm>
#include <cctype>
#include <functional>
#include <numeric>
#include <set>

#include "keras/arguments.h"
#include "keras/calls.h"
#include "keras/json.h"
#include "keras/operators.h"
#include "lockstep/detail/listing.h"

namespace lockstep::detail::inline libinterop::keras {
namespace {

/// A layer or a part of one, with weights of its own or parts that have them.
struct WeightOwner {
  std::string scope;
  std::string group;  ///< in an archive's weights
  bool trainable = true;
  bool has_count = false;  ///< an adapted Normalization stores one that it no longer needs
  std::vector<WeightOwner> parts = {};

  WeightOwner part(std::string_view own_scope, std::string_view own_group) const {
    return {own_scope.empty() ? scope : cat(scope, '/', own_scope), cat(group, '/', own_group), trainable};
  }
};

/// Null stands for a weight that is stored but not read.
using WeightList = std::vector<const RequiredWeight*>;

WeightList operator+(WeightList first, const WeightList& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// A layer's weights as Keras lists them.
struct WeightLists {
  WeightList trainable, others, all;
};

class WeightLocator {
 public:
  WeightLocator(const KerasFile& file, const std::map<std::string, std::string>& shared_scopes,
                const std::vector<RequiredWeight>& wanted)
      : file_(file), shared_scopes_(shared_scopes), wanted_(wanted) {
    for (const RequiredWeight& weight : wanted)
      by_scope_[weight.name.substr(0, weight.name.rfind('/'))].push_back(&weight);
  }

  Datasets run() {
    for_each_layer(file_.model, {}, [&](const Setting& layer, const WeightOwner& owner) {
      const WeightOwner whole = described(layer, owner);
      if (file_.is_legacy) {
        match_legacy(name_of(layer), whole);
      } else {
        match_archived(whole);
      }
    });
    for (const RequiredWeight& weight : wanted_) {
      if (!seen_.contains(weight.name)) faults_.push_back(cat('\'', weight.name, "' is missing"));
    }
    if (!faults_.empty()) reject("the weights do not fit the model:", listed(std::move(faults_)));
    return std::move(datasets_);
  }

 private:
  /// An archive names a model's layers by their classes, numbered from the second on.
  void for_each_layer(const Setting& model, const WeightOwner& parent,
                      const std::function<void(const Setting&, const WeightOwner&)>& visit) const {
    std::map<std::string, int> counts;
    std::set<std::string> names;
    for (const Setting& layer : layers_of(model)) {
      if (is_operator(layer) || !names.insert(name_of(layer)).second) continue;
      const std::string kind = snake_case(class_of(layer));
      const int count = counts[kind]++;
      WeightOwner owner =
          parent.part("", cat(file_.layer_group, '/', kind, count == 0 ? "" : cat('_', count)));
      const auto shared = shared_scopes_.find(text_or_empty(layer["shared_object_id"]));
      owner.scope = shared != shared_scopes_.end()
                        ? shared->second
                        : cat(parent.scope, parent.scope.empty() ? "" : "/", name_of(layer));
      visit(layer, owner);
    }
  }

  WeightOwner described(const Setting& layer, WeightOwner owner) const {
    const Setting config = layer["config"];
    owner.trainable = !config.is_map() || text_or_empty(as_flag(config["trainable"])) != "false";
    const std::string type = type_of(layer);
    std::vector<WeightOwner> parts;
    if (is_model(layer)) {
      for_each_layer(layer, owner, [&](const Setting& inner, const WeightOwner& part) {
        parts.push_back(described(inner, part));
      });
    } else if (type == "time_distributed") {
      parts = {described(config["layer"], owner.part("layer", "layer"))};
    } else if (type == "bidirectional") {
      parts = {described(config["layer"], owner.part("forward", "forward_layer")),
               described(config["backward_layer"] ? config["backward_layer"] : config["layer"],
                         owner.part("backward", "backward_layer"))};
    } else if (type == "multi_head_attention") {
      for (const std::string_view part : {"query", "key", "value", "output"}) {
        const std::string hidden = cat('_', part, "_dense");  // as the first releases of Keras 3 call it
        const bool is_hidden = !file_.is_legacy && file_.weights->contains(cat(owner.group, '/', hidden));
        parts.push_back(
            owner.part(part == "output" ? "attention_output" : part, hidden.substr(is_hidden ? 0 : 1)));
      }
    } else if (type == "simple_rnn" || type == "lstm" || type == "gru") {
      return owner.part("", "cell");
    }
    owner.has_count = type == "normalization" && !config["mean"];
    owner.parts = std::move(parts);
    return owner;
  }

  void match_archived(const WeightOwner& owner) {
    for (const WeightOwner& part : owner.parts) match_archived(part);
    const WeightList& weights = by_scope_[owner.scope];
    if (!weights.empty() && seen_.contains(weights.front()->name)) return;  // a shared layer is stored once
    const auto dataset = [&](std::size_t index) { return cat(owner.group.substr(1), "/vars/", index); };
    for (std::size_t index = 0; index < weights.size(); ++index) match(*weights[index], dataset(index));
    if (const std::string extra = dataset(weights.size() + (owner.has_count ? 1 : 0));
        file_.weights->contains(extra))
      faults_.push_back(cat('\'', owner.scope, "' has a weight too many, ", extra));
  }

  /// `scopes` has those that are listed already, since a shared layer counts once.
  WeightLists lists_of(const WeightOwner& owner, std::set<std::string>& scopes) {
    WeightLists lists;
    if (!scopes.insert(owner.scope).second) return lists;
    lists.all = by_scope_[owner.scope];
    if (owner.has_count) lists.all.push_back(nullptr);
    for (const RequiredWeight* weight : lists.all) {
      const bool is_statistic =
          weight == nullptr || weight->name.ends_with("mean") || weight->name.ends_with("variance");
      (owner.trainable && !is_statistic ? lists.trainable : lists.others).push_back(weight);
    }
    for (const WeightOwner& part : owner.parts) {
      const WeightLists inner = lists_of(part, scopes);
      lists = {lists.trainable + inner.trainable, lists.others + inner.others, lists.all + inner.all};
    }
    if (!owner.trainable && file_.version.major == 2) lists = {{}, lists.trainable + lists.others, lists.all};
    return lists;
  }

  /// Each of the model's own layers has a list of all weights inside it: the trainable ones, then the others.
  void match_legacy(const std::string& layer, const WeightOwner& owner) {
    std::set<std::string> scopes;
    const WeightLists lists = lists_of(owner, scopes);
    const WeightList weights =
        !owner.trainable && file_.version.major == 3 ? lists.all : lists.trainable + lists.others;
    const std::string group = "model_weights/" + layer;
    const std::vector<std::string> names = weight_names(group);
    if (names.size() != weights.size()) {
      faults_.push_back(cat("the layer '", layer, "' has ", counted(std::ssize(weights), "weight"),
                            ", but the file lists ", names.size()));
    }
    for (std::size_t index = 0; index < weights.size(); ++index) {
      if (!weights[index]) continue;
      seen_.insert(weights[index]->name);
      if (names.size() == weights.size()) match(*weights[index], cat(group, '/', names[index]));
    }
  }

  /// A long list is split into numbered attributes.
  std::vector<std::string> weight_names(const std::string& group) const {
    std::vector<std::string> names = file_.weights->texts(group, "weight_names");
    for (int chunk = 0;; ++chunk) {
      const std::vector<std::string> more = file_.weights->texts(group, cat("weight_names", chunk));
      if (more.empty()) return names;
      names.insert(names.end(), more.begin(), more.end());
    }
  }

  void match(const RequiredWeight& weight, const std::string& dataset) {
    seen_.insert(weight.name);
    datasets_[weight.name] = dataset;
    const std::optional<Dims> stored = file_.weights->dims(dataset);
    if (!stored) {
      faults_.push_back(cat('\'', weight.name, "' is missing: there is no ", dataset));
    } else if (*stored != weight.dims) {
      faults_.push_back(cat('\'', weight.name, "' is stored as ", *stored, " in ", dataset,
                            ", but the model needs ", weight.dims));
    }
  }

  const KerasFile& file_;
  const std::map<std::string, std::string>& shared_scopes_;
  const std::vector<RequiredWeight>& wanted_;
  std::map<std::string, WeightList> by_scope_;
  std::set<std::string> seen_;
  Datasets datasets_;
  std::vector<std::string> faults_;
};

}  // namespace

Datasets locate_weights(const KerasFile& file, const std::map<std::string, std::string>& shared_scopes,
                        const std::vector<RequiredWeight>& wanted) {
  return WeightLocator(file, shared_scopes, wanted).run();
}

std::string snake_case(std::string_view class_name) {
  const auto is_lower = [&](std::size_t at) {
    return at < class_name.size() && class_name[at] >= 'a' && class_name[at] <= 'z';
  };
  std::string name;
  for (std::size_t at = 0; at < class_name.size(); ++at) {
    const auto letter = static_cast<unsigned char>(class_name[at]);
    if (at > 0 && std::isupper(letter) != 0 && (is_lower(at - 1) || is_lower(at + 1))) name += '_';
    name += static_cast<char>(std::tolower(letter));
  }
  return name;
}

std::vector<std::string> datasets_of_layers(const KerasFile& file) {
  std::vector<std::string> datasets =
      file.weights->datasets_in(file.is_legacy ? "model_weights" : file.layer_group);
  std::erase_if(datasets, [&](const std::string& dataset) {
    const auto has = [&](const char* part) { return dataset.find(part) != std::string::npos; };
    return !file.is_legacy && (has("optimizer/") || has("metrics/"));  // of a compiled inner model
  });
  return datasets;
}

bool has_first_biases(const KerasFile& file) {
  bool has_zeros = false;
  for (const std::string& dataset : datasets_of_layers(file)) {
    const Dims dims = file.weights->dims(dataset).value();
    if (dims.size() != 1) continue;
    Array values(DType::float32, dims);
    file.weights->read(dataset, view_of(values));
    if (!std::ranges::all_of(values.values<float>(), [](float value) { return value == 0 || value == 1; }))
      return false;
    has_zeros = has_zeros || std::ranges::count(values.values<float>(), 0) > 0;
  }
  return has_zeros;
}

std::uint64_t weights_checksum(const KerasFile& file) {
  // The formats differ in their order, and in how often they hold a shared weight.
  std::set<std::uint64_t> sums;
  for (const std::string& dataset : datasets_of_layers(file)) {
    Array values(DType::float32, file.weights->dims(dataset).value());
    file.weights->read(dataset, view_of(values));
    sums.insert(crc32_z(0, reinterpret_cast<const Bytef*>(values.bytes().data()), values.bytes().size()));
  }
  return std::accumulate(sums.begin(), sums.end(), std::uint64_t{0});
}

}  // namespace lockstep::detail::inline libinterop::keras
