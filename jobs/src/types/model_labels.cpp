#include "types/model_labels.h"

#include <algorithm>

#include "lockstep/detail/head_metrics.h"
#include "lockstep/detail/label_columns.h"
#include "lockstep/detail/positional_inputs.h"
#include "lockstep/detail/table.h"
#include "lockstep/detail/table_encoding.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libjobs {
namespace {

using RuleKind = EncodingRule::Kind;

constexpr const char* kWeightInput = "head/weight";

std::string label_input(std::size_t output) { return cat("head/output_", output, "/label"); }

ColumnEncoding weight_encoding(const Setting& model) {
  return {kWeightInput, {.kind = RuleKind::weight, .keys = {model["weight_column"].text()}}};
}

class LabelEncoder final : public Head {
 public:
  LabelEncoder(Setting model, std::size_t outputs) : model_(std::move(model)), outputs_(outputs) {}

  Encodings encodings(const data::Source& source) const override {
    if (!encodes_labels(model_, source)) return {};
    const std::vector<int> columns = label_columns(source);
    if (outputs_ > 1 && columns.size() != outputs_)
      model_["loss"].reject("the model has ", outputs_, " outputs, but the data has ",
                            counted(std::ssize(columns), "label"));
    Encodings all;
    for (std::size_t output = 0; output < outputs_; ++output) {
      const std::span own = outputs_ == 1 ? std::span(columns) : std::span(columns).subspan(output, 1);
      all.push_back(std::make_shared<ColumnEncoding>(label_input(output),
                                                     rule_for(source, own, loss_of(model_, output))));
    }
    if (model_["weight_column"]) all.push_back(std::make_shared<ColumnEncoding>(weight_encoding(model_)));
    return all;
  }

  std::int64_t logits_dimension(const Features& /*features*/) const override {
    fail("the layers decide the width of their outputs");
  }
  EstimatorSpec spec(const Scope&, const Features&, const Features&, const Tensor&) const override {
    fail("the job's losses make the spec");
  }

 private:
  EncodingRule rule_for(const data::Source& source, std::span<const int> columns, const Loss& loss) const {
    EncodingRule rule{.kind = RuleKind::target};
    for (const int column : columns) rule.keys.push_back(source.columns()[column].name);
    const Setting separator = model_["separator"], vocabulary = model_["label_vocabulary"];
    const bool has_names = source.columns()[columns.front()].is_text || vocabulary || separator;
    if (!is_over_classes(loss) || !has_names || columns.size() > 1) return rule;
    rule.kind = separator ? RuleKind::class_flags : RuleKind::class_id;
    if (separator) rule.separators = separator.text();
    rule.given = located(vocabulary.where(), [&] { return CategoryList(vocabulary.texts()); });
    return rule;
  }

  Setting model_;
  std::size_t outputs_;
};

bool is_per_unit(const Loss& loss) {
  return loss.name.starts_with("binary") || loss.name == "hinge" || loss.name == "squared_hinge";
}

/// An output may have more units than there are classes, as that of a pretrained network has.
void check_units(const ColumnEncoding& encoding, const Tensor& output, const Loss& loss) {
  const std::int64_t classes = encoding.id_count();
  const bool lists = encoding.rule.kind == RuleKind::class_flags;
  if (lists && !is_per_unit(loss))
    reject("separator gives a row several classes, which needs a loss such as binary_crossentropy");
  const std::int64_t units = output.rank() == 1 ? 1 : output.rank() == 2 ? output.dim(1).size() : 0;
  if (lists ? units == classes : units >= classes || (units == 1 && classes == 2)) return;
  reject("the label '", encoding.rule.keys.front(), "' has ", classes, " classes (",
         abridged(encoding.class_names(), 8), "), but the output is ", output.shape(),
         "; give the last layer ", classes, " units",
         is_per_unit(loss) && !lists
             ? " and use sparse_categorical_crossentropy, or set `separator` if a cell lists several classes"
             : "");
}

OutputLabels encoded_labels(const ColumnEncoding& encoding, const Tensor& encoded, const Tensor& output,
                            const Loss& loss) {
  OutputLabels labels{.lists_classes = encoding.rule.kind == RuleKind::class_flags,
                      .first_class_is_rarer = encoding.first_class_is_rarer};
  if (encoding.rule.kind != RuleKind::target) {
    check_units(encoding, output, loss);
    labels.classes = encoding.class_names();
  }
  if (!encoded || labels.lists_classes) {
    labels.values = encoded;
  } else if (encoding.rule.kind == RuleKind::target) {
    const auto part = [&](std::int64_t index) {
      return reshape(slice(encoded, 1, index, 1), {Dim::batch(), encoded.dim(2)});
    };
    labels.weights = 1 - max(1 - part(1), {1});
    labels.values = part(0) * part(1);  // a missing class number was filled in with a fraction
  } else {
    const Tensor ids = maximum(encoded, 0);
    const bool takes_ids = loss.name.starts_with("sparse") || output.rank() == 1 || output.dim(1) == Dim(1);
    labels.values = takes_ids ? ids : one_hot(ids, output.dim(1).size());
    labels.weights = cast(greater(encoded, -1), DType::float32);
  }
  return labels;
}

}  // namespace

Setting loss_setting(const Setting& model, std::size_t output) {
  const Setting loss = model["loss"];
  return loss.is_list() ? loss.items()[std::min(output, loss.items().size() - 1)] : loss;
}

Loss loss_of(const Setting& model, std::size_t output) {
  return make_loss(loss_setting(model, output), model["from_logits"].boolean());
}

bool encodes_labels(const Setting& model, const data::Source& source) {
  const std::vector<int> columns = label_columns(source);
  if (columns.empty() || column_profile(source, columns.front()) == nullptr) {
    for (const Setting& key : {model["weight_column"], model["separator"]}) {
      if (key) key.reject("it needs labels that are columns of a CSV file");
    }
    return false;
  }
  const auto is_text = [&](int column) { return source.columns()[column].is_text; };
  return model["weight_column"] || model["separator"] || model["label_vocabulary"] ||
         std::ranges::any_of(columns, is_text);
}

std::shared_ptr<const Head> label_encoder(const Setting& model, std::size_t outputs) {
  return std::make_shared<LabelEncoder>(model, outputs);
}

void require_same_labels(const data::Source& source, const SavedModel& stored) {
  std::vector<std::string> trained;
  for (const auto& encoding : encodings_of(stored.inputs)) {
    const EncodingRule& rule = encoding->rule;
    if (rule.is_label() && rule.kind != RuleKind::weight)
      trained.insert(trained.end(), rule.keys.begin(), rule.keys.end());
  }
  const std::vector<int> labels = label_columns(source);
  const auto is_label = [&](const std::string& name) {
    return std::ranges::count(labels, find_column(source, name)) > 0;
  };
  if (trained.empty() || (trained.size() == labels.size() && std::ranges::all_of(trained, is_label))) return;
  reject(source.origin(0), ": the model was trained on the labels ", join(trained),
         "; give those, or use --fresh or another model_dir");
}

std::vector<OutputLabels> labels_of_outputs(const Scope& scope, const Setting& model,
                                            const Features& features, const Features& labels,
                                            const Tensors& outputs) {
  const bool predicts = scope.mode() == Mode::predict;
  if (model["weight_column"]) encoding_for(features.encodings(), weight_encoding(model));
  std::vector<OutputLabels> all(outputs.size());
  if (find_encoding(features.encodings(), label_input(0)) == nullptr) {
    const Tensors values =
        predicts ? Tensors(outputs.size()) : positional_inputs(scope, labels, outputs.size());
    if (values.size() != outputs.size()) {
      model["loss"].reject("the model has ", counted(std::ssize(outputs), "output"), ", but the data has ",
                           counted(std::ssize(labels), "file"), " of labels");
    }
    for (std::size_t index = 0; index < all.size(); ++index) {
      all[index].values = values[index];
      if (is_over_classes(loss_of(model, index))) all[index].classes = model["classes"].texts();
    }
    return all;
  }
  for (std::size_t index = 0; index < all.size(); ++index) {
    const std::string name = label_input(index);
    all[index] = located(loss_setting(model, index).where(), [&] {
      return encoded_labels(*find_encoding(features.encodings(), name), predicts ? Tensor() : labels[name],
                            outputs[index], loss_of(model, index));
    });
    if (predicts || !model["weight_column"]) continue;
    all[index].weights = product(all[index].weights, labels[kWeightInput]);
  }
  return all;
}

}  // namespace lockstep::detail::inline libjobs
