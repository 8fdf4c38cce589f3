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

bool needs_encodings(const Setting& model, const data::Source& source, const std::vector<int>& labels) {
  if (labels.empty() || column_profile(source, labels.front()) == nullptr) {
    for (const Setting& key : {model["weight_column"], model["separator"]}) {
      if (key) key.reject("it needs labels that are columns of a CSV file");
    }
    return false;
  }
  const auto is_not_all_numbers = [&](int column) {
    return source.columns()[column].is_text || column_profile(source, column)->missing > 0;
  };
  return model["weight_column"] || model["separator"] || model["label_vocabulary"] ||
         std::ranges::any_of(labels, is_not_all_numbers);
}

EncodingRule label_rule(const Setting& model, const data::Source& source, std::span<const int> columns,
                        LossKind kind) {
  constexpr double kMostNumberedClasses = 100'000;
  EncodingRule rule{.kind = RuleKind::target};
  for (const int column : columns) rule.keys.push_back(source.columns()[column].name);
  const Setting separator = model["separator"], vocabulary = model["label_vocabulary"];
  const bool has_names = source.columns()[columns.front()].is_text || vocabulary || separator;
  if (!kind.has_classes || !(has_names || kind.takes_ids) || columns.size() > 1) return rule;
  rule.kind = separator ? RuleKind::class_flags : RuleKind::class_id;
  if (separator) rule.separators = separator.text();
  if (!has_names)
    rule.count = static_cast<std::int64_t>(
        std::clamp(column_profile(source, columns.front())->high + 1, 2.0, kMostNumberedClasses));
  rule.given = located(vocabulary.where(), [&] { return CategoryList(vocabulary.texts()); });
  return rule;
}

/// An output may have more units than there are classes, as that of a pretrained network has.
void check_units(const ColumnEncoding& encoding, const Tensor& output, LossKind kind) {
  const std::int64_t classes = encoding.id_count();
  const bool lists = encoding.rule.kind == RuleKind::class_flags;
  if (lists && kind.is_categorical)
    reject("separator gives a row several classes, which needs a loss such as binary_crossentropy");
  const std::int64_t units = output.rank() == 1 ? 1 : output.rank() == 2 ? output.dim(1).size() : 0;
  if (lists ? units == classes : units >= classes || (units == 1 && classes == 2)) return;
  reject("the label '", encoding.rule.keys.front(), "' has ", classes, " classes (",
         abridged(encoding.class_names(), 8), "), but the output is ", output.shape(),
         "; give the last layer ", classes, " units",
         !kind.is_categorical && !lists
             ? " and use sparse_categorical_crossentropy, or set `separator` if a cell lists several classes"
             : "");
}

OutputLabels encoded_labels(const ColumnEncoding& encoding, const Tensor& encoded, const Tensor& output,
                            LossKind kind) {
  OutputLabels labels{.lists_classes = encoding.rule.kind == RuleKind::class_flags,
                      .first_class_is_rarer = encoding.first_class_is_rarer};
  if (encoding.rule.kind != RuleKind::target) {
    check_units(encoding, output, kind);
    labels.classes = encoding.class_names();
  }
  if (!encoded || labels.lists_classes) {
    labels.values = encoded;
  } else if (encoding.rule.kind == RuleKind::target) {
    const auto part = [&](std::int64_t index) {
      return reshape(slice(encoded, 1, index, 1), {Dim::batch(), encoded.dim(2)});
    };
    labels.weights = 1 - max(1 - part(1), {1});
    labels.values = part(0);
  } else {
    const Tensor ids = maximum(encoded, 0);
    const bool takes_ids = kind.takes_ids || output.rank() == 1 || output.dim(1) == Dim(1);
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

LossKind::LossKind(const Loss& loss)
    : is_hinge(loss.name.ends_with("hinge")),
      has_classes(is_hinge || loss.name.ends_with("crossentropy")),
      is_categorical(loss.name.find("categorical") != std::string::npos),
      takes_ids(loss.name.starts_with("sparse")) {}

Encodings label_encodings(const Setting& model, std::size_t outputs, const data::Source& source) {
  const std::vector<int> columns = label_columns(source);
  if (!needs_encodings(model, source, columns)) return {};
  if (outputs > 1 && columns.size() != outputs)
    model["loss"].reject("the model has ", outputs, " outputs, but the data has ",
                         counted(std::ssize(columns), "label"));
  Encodings all;
  for (std::size_t output = 0; output < outputs; ++output) {
    const std::span own = outputs == 1 ? std::span(columns) : std::span(columns).subspan(output, 1);
    all.push_back(std::make_shared<ColumnEncoding>(
        label_input(output), label_rule(model, source, own, LossKind(loss_of(model, output)))));
  }
  if (model["weight_column"]) all.push_back(std::make_shared<ColumnEncoding>(weight_encoding(model)));
  return all;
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
  const bool are_encoded = find_encoding(features.encodings(), label_input(0)) != nullptr;
  const Tensors plain =
      predicts || are_encoded ? Tensors(outputs.size()) : positional_inputs(scope, labels, outputs.size());
  if (plain.size() != outputs.size()) {
    model["loss"].reject("the model has ", counted(std::ssize(outputs), "output"), ", but the data has ",
                         counted(std::ssize(labels), "file"), " of labels");
  }
  std::vector<OutputLabels> all;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const Tensor& output = outputs[index];
    const LossKind kind(loss_of(model, index));
    OutputLabels& own = all.emplace_back(plain[index]);
    if (const std::string name = label_input(index); are_encoded) {
      own = located(loss_setting(model, index).where(), [&] {
        return encoded_labels(*find_encoding(features.encodings(), name), predicts ? Tensor() : labels[name],
                              output, kind);
      });
    }
    if (!predicts && model["weight_column"]) own.weights = product(own.weights, labels[kWeightInput]);
    if (!kind.has_classes || !own.classes.empty()) continue;
    own.classes = model["classes"].texts();
    own.lists_classes =
        !own.classes.empty() && !kind.is_categorical && output.rank() > 1 && output.dim(-1) != Dim(1);
  }
  return all;
}

}  // namespace lockstep::detail::inline libjobs
