#include <algorithm>

#include "support/table_bench.h"

namespace lockstep::test {
namespace {

class Labels : public TableBench {
 protected:
  /// `y` goes through `labels` in turn, and `x` hints at it.
  Dataset rows_of(const Names& labels, std::optional<Names> missing = {}) {
    const Array random = noise({60});
    std::string text = "x,y\n";
    for (std::size_t row = 0; row < 60; ++row)
      text += cat(static_cast<double>(row % labels.size()) + 3 * random.at(row), ',',
                  labels[row % labels.size()], '\n');
    return data::csv(dir_.write(cat("labels", ++files_, ".csv"), text),
                     {.header = true, .missing = std::move(missing)})
        .batch(60);
  }

  Metrics measure(const Dataset& rows, DnnClassifierOptions options = {}, int steps = 1) {
    options.label = "y";
    options.optimizer = optimizers::sgd({.learning_rate = 1});
    return DnnClassifier(options, fresh()).train_and_evaluate(rows, rows, {.steps = steps});
  }

  static std::map<std::string, double> rows_by_class(const Metrics& metrics) {
    std::map<std::string, double> rows;
    for (std::int64_t id = 0; const std::string& name : metrics.class_names.at("classes"))
      rows[name] = metrics.arrays.at("per_class_support").at(id++);
    return rows;
  }

 private:
  int files_ = 0;
};

using Counts = std::map<std::string, double>;

TEST_F(Labels, NaAmongCodesIsAClass) {
  EXPECT_EQ(rows_by_class(measure(rows_of({"EU", "NA", "SA"}))),
            (Counts{{"EU", 20}, {"NA", 20}, {"SA", 20}}));
}

TEST_F(Labels, AWordThatMayBeAClassIsRefusedAndBothKeysSettleIt) {
  for (const std::string word : {"NA", "null", "N/A", "?"}) {
    const Names labels = {"yes", "no", word};
    EXPECT_TRUE(
        rejects([&] { measure(rows_of(labels)); }, {"line 4", word, "label_vocabulary", "missing: ["}));
    EXPECT_EQ(rows_by_class(measure(rows_of(labels), {.label_vocabulary = labels})).at(word), 20);
    EXPECT_EQ(rows_by_class(measure(rows_of(labels, Names{word}))), (Counts{{"no", 20}, {"yes", 20}}));
  }
  EXPECT_TRUE(rejects([&] { measure(rows_of({"1", "2", "None"})); }, {"'None'", "label_vocabulary"}));
  EXPECT_EQ(rows_by_class(measure(rows_of({"yes", "no", "None"}))).at("None"), 20);
}

TEST_F(Labels, AWordThatOnlyTheEvaluationDataHasIsRefused) {
  const auto run = [&] {
    DnnClassifier({.label = "y"}, fresh())
        .train_and_evaluate(rows_of({"EU", "SA"}), rows_of({"EU", "SA", "NA"}), {.steps = 1});
  };
  EXPECT_TRUE(rejects(run, {"line 4", "'NA'", "label_vocabulary"}));
}

TEST_F(Labels, AFewThatAreEvidentlyMissingCountForNothing) {
  EXPECT_EQ(rows_by_class(measure(rows_of({"a", "b", "", "NaN"}))), (Counts{{"a", 15}, {"b", 15}}));
  EXPECT_EQ(rows_by_class(measure(rows_of({"0", "1", "0", "1", "0", "NA"}))), (Counts{{"0", 30}, {"1", 20}}));
}

TEST_F(Labels, NumbersThatAreSpeltApartAreClassesOfTheirOwn) {
  EXPECT_EQ(rows_by_class(measure(rows_of({"3.1", "3.10", "3.10"}))), (Counts{{"3.1", 20}, {"3.10", 40}}));
  EXPECT_EQ(rows_by_class(measure(rows_of({"007", "7", "7.0"}))), (Counts{{"007", 20}, {"7", 40}}));
  EXPECT_EQ(rows_by_class(measure(rows_of({"900000000000000001", "900000000000000002"}))).size(), 2);
}

TEST_F(Labels, PrecisionAndRecallAreThoseOfTheRarerClassOrOfTheOneThatIsNamed) {
  const Dataset rows = rows_of({"fraud", "ok", "ok", "ok"});
  for (const std::string named : {"", "ok"}) {
    const Metrics metrics = measure(rows, {.positive_class = named}, 20);
    const int id = named.empty() ? 0 : 1;
    EXPECT_TRUE(
        mentions(to_json(metrics), {id == 0 ? R"("positive_class": "fraud")" : R"("positive_class": "ok")"}));

    const Array probabilities = Predictor(latest()).predict(rows)["probabilities"];
    std::vector<std::pair<double, bool>> ranked(60);
    for (int row = 0; row < 60; ++row)
      ranked[row] = {probabilities.at(2 * row + id), (row % 4 == 0) == (id == 0)};
    std::ranges::sort(ranked, std::greater());
    double seen = 0, positives = 0, precisions = 0, predicted = 0, hits = 0;
    for (const auto& [score, positive] : ranked) {
      ++seen;
      if (positive) precisions += ++positives / seen;
      if (score > 0.5) std::tie(predicted, hits) = std::pair(seen, positives);
    }
    EXPECT_TRUE(near({metrics.at("precision"), metrics.at("recall"), metrics.at("auc_precision_recall"),
                      metrics.at("label/mean")},
                     Numbers{hits / predicted, hits / positives, precisions / positives, positives / 60}));
  }
  EXPECT_TRUE(rejects([&] { measure(rows, {.positive_class = "frauds"}); }, {"positive_class", "'fraud'"}));
  EXPECT_TRUE(rejects([&] { measure(rows_of({"a", "b", "c"}), {.positive_class = "a"}); }, {"2 classes"}));
}

TEST_F(Labels, TheRarerClassIsPositiveHoweverLabelsAreWritten) {
  const auto positive = [](const Metrics& metrics) { return metrics.positive_classes.at("positive_class"); };
  EXPECT_EQ(positive(measure(rows_of({"0", "1", "1"}))), "0");
  EXPECT_EQ(positive(measure(rows_of({"0", "1", "1"}), {.n_classes = 2})), "0");
  EXPECT_EQ(positive(measure(rows_of({"a", "b", "b"}), {.label_vocabulary = {"b", "a"}})), "a");
  EXPECT_EQ(positive(measure(rows_of({"false", "true"}))), "true");
  const Dataset arrays =
      data::from_arrays({{"x", noise({3, 2})}}, {{"y", Array({3}, std::vector<std::int32_t>{1, 0, 1})}})
          .batch(3);
  EXPECT_EQ(positive(DnnClassifier({}, fresh()).train_and_evaluate(arrays, arrays, {.steps = 1})), "0");

  const Dataset rows = rows_of({"a", "b", "b"});
  const DnnEstimator several({.head = heads::multi({heads::binary({.label = "y", .name = "h"})})}, fresh());
  EXPECT_EQ(several.train_and_evaluate(rows, rows, {.steps = 1}).positive_classes.at("positive_class/h"),
            "a");
}

}  // namespace
}  // namespace lockstep::test
