// `type: model` on tables, against the DNN estimators, which have the same network.

#include "lockstep/detail/yaml.h"
#include "schema/job_schema.h"
#include "support/workspace.h"

namespace lockstep::test {
namespace {

class ModelJobs : public Workspace {
 protected:
  ModelJobs() {
    const Numbers a = numbers(noise({60}, 1)), b = numbers(noise({60}, 2));
    std::string table = "a,town,w,two,three,tags,amount\n";
    for (int row = 0; row < 60; ++row) {
      table += cat(a[row], ",t", row % 4, ',', 1 + row % 3, ',',
                   row == 5                ? ""
                   : a[row] + b[row] > 1.2 ? "fraud"
                                           : "ok",
                   ',',
                   a[row] < 0.3   ? "low"
                   : b[row] < 0.5 ? "mid"
                                  : "top",
                   ',',
                   row % 3 == 0   ? "p|q"
                   : row % 3 == 1 ? "q"
                                  : "r",
                   ',', 3 * a[row] + b[row], '\n');
    }
    dir_.write("t.csv", table);
    dir_.write("job.yaml", R"(model_dir: model
optimizer: {type: sgd, learning_rate: 0.1}
data: {train: {format: csv, path: t.csv}, eval: {format: csv, path: t.csv}}
train: {batch_size: 20, steps: 30}
)");
  }

  static constexpr const char* kColumns =
      "feature_columns: [{type: numeric, key: a}, {type: indicator, key: town}], weight_column: w";

  /// A linear model with a head, whose weights start at those of `model`.
  Table metrics_of_head(const std::string& head) const {
    return json_numbers(run({"train", "job.yaml", "--fresh", "model_dir=head",
                             "train.warm_start_from={path: start, renamed: {dnn/logits: last}}",
                             cat("estimator={type: dnn_estimator, hidden_units: [], feature_columns: [{type: "
                                 "numeric, key: a}, {type: indicator, key: town}], head: {weight_column: w, ",
                                 head, "}}")})
                            .out);
  }
  /// Saves the first weights as `start`, and trains `model` from them.
  Table metrics_of_model(const std::string& layer, const std::string& keys) const {
    const std::string estimator =
        cat("estimator={type: model, metrics: all, layers: [{type: dense, name: last, ", layer, "}], ",
            kColumns, ", ", keys, '}');
    run({"train", "job.yaml", "--fresh", "model_dir=start", "train.steps=1", "optimizer.learning_rate=0",
         estimator});
    return json_numbers(run({"train", "job.yaml", "--fresh", estimator}, 2).out);
  }
  static void expect_same(Table model, Table head) {
    std::erase_if(model, [&](const auto& metric) { return !head.contains(metric.first); });
    EXPECT_TRUE(near(model, head, 1e-4));
  }
  std::string header_of_predictions() const {
    run({"predict", "model", "--input", "t.csv", "--output", "out.csv"});
    return detail::split_at(read_text(dir_ / "out.csv"), '\n').front();
  }
};

TEST_F(ModelJobs, TwoNamedClassesTrainAsUnderABinaryHead) {
  const Table model = metrics_of_model("units: 1, activation: sigmoid",
                                       "loss: binary_crossentropy, label: two, class_weights: {fraud: 3}");
  expect_same(model, metrics_of_head("type: binary, label: two, class_weights: {fraud: 3}"));
  EXPECT_EQ(header_of_predictions(), "class,probability_fraud,probability_ok,output_0");
}

TEST_F(ModelJobs, SeveralNamedClassesTrainAsUnderAMultiClassHead) {
  for (const char* loss : {"sparse_categorical_crossentropy", "categorical_crossentropy"}) {
    const Table model = metrics_of_model("units: 3", cat("from_logits: true, label: three, label_vocabulary: "
                                                         "[top, low, mid], class_weights: {low: 2}, loss: ",
                                                         loss));
    expect_same(
        model,
        metrics_of_head(
            "type: multi_class, label: three, label_vocabulary: [top, low, mid], class_weights: {low: 2}"));
  }
  EXPECT_TRUE(header_of_predictions().starts_with("class,probability_top,probability_low,probability_mid,"));
}

TEST_F(ModelJobs, ListsOfClassesTrainAsUnderAMultiLabelHead) {
  const Table model = metrics_of_model("units: 3, activation: sigmoid",
                                       "loss: binary_crossentropy, label: tags, separator: '|'");
  expect_same(model, metrics_of_head("type: multi_label, label: tags"));
}

TEST_F(ModelJobs, ListsOfClassesFollowTheirVocabulary) {
  const std::string labels = "label: tags, label_vocabulary: [r, q, p]";
  const Table model = metrics_of_model("units: 3, activation: sigmoid",
                                       "loss: binary_crossentropy, separator: '|', " + labels);
  expect_same(model, metrics_of_head("type: multi_label, " + labels));
}

TEST_F(ModelJobs, ColumnsOfTrueAndFalseAreOnesAndZeros) {
  const auto trained = [&](const char* yes, const char* no) {
    std::string table = "a,town,w,p,q\n";
    for (int row = 0; row < 20; ++row)
      table += cat(row, ",t", row % 2, ",1,", row < 8 ? yes : no, ',', row % 3 == 0 ? yes : no, '\n');
    dir_.write("t.csv", table);
    const Table model =
        metrics_of_model("units: 2, activation: sigmoid", "loss: binary_crossentropy, label: [p, q]");
    expect_same(model, metrics_of_head("type: multi_label, label: [p, q]"));
    return model;
  };
  EXPECT_TRUE(near(trained("True", "False"), trained("1", "0"), 0));
}

TEST_F(ModelJobs, ARowWithoutItsNumberDoesNotCount) {
  dir_.write("t.csv", read_text(dir_ / "t.csv") + "0.5,t1,1,ok,low,q,\n");
  const Table model = metrics_of_model("units: 1", "loss: mse, label: amount");
  expect_same(model, metrics_of_head("type: regression, label: amount, standardize_label: false"));
}

TEST_F(ModelJobs, NumbersTrainAsUnderARegressionHead) {
  const Table model = metrics_of_model("units: 1", "loss: mse, label: amount");
  expect_same(model, metrics_of_head("type: regression, label: amount, standardize_label: false"));
}

TEST_F(ModelJobs, EachOutputHasItsOwnLabelsAndMetrics) {
  const std::string estimator =
      cat("estimator={type: model, label: [amount, three], loss: [mse, sparse_categorical_crossentropy], "
          "outputs: [x, y], "
          "metrics: [accuracy, r2_score], layers: [{type: dense, units: 1, name: x}, {type: dense, units: 3, "
          "activation: softmax, name: y}], ",
          kColumns, '}');
  EXPECT_TRUE(mentions(run({"train", "job.yaml", "optimizer=Adam", estimator}).out,
                       {"r2_score/output_0", "output_1_accuracy", "classes/output_1"}));
  EXPECT_TRUE(header_of_predictions().starts_with("output_1/class,output_1/probability_low,"));
}

TEST_F(ModelJobs, KeysThatDoNotFitAreRefused) {
  const auto with = [](const std::string& keys) {
    return Names{"train", "job.yaml",
                 cat("estimator={type: model, feature_columns: auto, layers: [{type: dense, units: 2, "
                     "activation: softmax}], ",
                     keys, '}')};
  };
  const std::string classifier = "loss: sparse_categorical_crossentropy, ";
  EXPECT_TRUE(refuses(with(classifier + "label: three"), {"3 classes (low, mid, top)", "3 units"}));
  EXPECT_TRUE(refuses(with(classifier + "label: two, class_weights: {fruad: 2}"), {"'fruad'", "fraud"}));
  EXPECT_TRUE(refuses(with(classifier + "label: two, metrics: [r2_score]"), {"'r2_score'", "auc"}));
  EXPECT_TRUE(refuses(with("loss: mse, label: [a, amount], class_weights: {1: 2}"),
                      {"class_weights", "cross-entropy"}));
  Names resumed = with(classifier + "metrics: [auc]");
  resumed.emplace_back("data.train.labels=two");
  run(resumed);
  resumed.insert(resumed.end(), {"train.steps=40", "data.train.labels=three"});
  EXPECT_TRUE(refuses(resumed, {"trained on the labels two"}));
}

detail::Setting optimizer_of(const std::string& type, const std::string& given, const Names& overrides = {}) {
  const std::string job = cat(
      "{model_dir: m, estimator: {type: ", type,
      "}, data: {train: {format: csv, path: t}}, train: {batch_size: 1, steps: 1}, optimizer: ", given, '}');
  return detail::resolve_job(detail::parse_yaml(job, "job", {}), overrides)["optimizer"];
}

TEST(OptimizerNames, WorkForEveryTypeAndTakeOverrides) {
  for (const char* type :
       {"dnn_classifier, hidden_units: [1]", "gan", "text_to_image_gan", "model, loss: mse"}) {
    const detail::Setting plain = optimizer_of(type, "{type: rmsprop}");
    EXPECT_EQ(optimizer_of(type, "RMSprop"), plain);
    EXPECT_EQ(optimizer_of(type, "{type: RMSprop}"), plain);
    EXPECT_EQ(optimizer_of(type, "adam", {"optimizer.type=rmsprop"}), plain);
    EXPECT_EQ(optimizer_of(type, "rmsprop", {"optimizer.rho=0.5"}),
              optimizer_of(type, "{type: rmsprop, rho: 0.5}"));
  }
  EXPECT_EQ(optimizer_of("gan", "null", {"optimizer.learning_rate=1"}),
            optimizer_of("gan", "{type: adam, learning_rate: 1, beta_1: 0.5}"));
  const detail::Setting both = optimizer_of("gan", "{generator: Adam, discriminator: SGD}");
  EXPECT_EQ(both["generator"], optimizer_of("gan", "null"));
  EXPECT_EQ(both["discriminator"]["type"].text(), "sgd");
}

}  // namespace
}  // namespace lockstep::test
