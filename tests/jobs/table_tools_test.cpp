// Wide and deep, word pairs, balanced classes, holdouts by a column, importance and the ROC curve.
#include <nlohmann/json.hpp>
#include <numbers>
#include <random>

#include "support/workspace.h"

namespace lockstep::test {
namespace {

using Json = nlohmann::json;

/// `same` says whether `a` and `b` agree, and `rare` whether `x` is in its top tenth, with some noise.
class TableTools : public Workspace {
 protected:
  TableTools() {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
    std::string text = "a,b,x,noise,review,shop,day,same,rare\n";
    for (int row = 0; row < 1000; ++row) {
      const std::size_t a = random() % 2, b = random() % 2, x = random() % 1000;
      text += cat('a', a, ",b", b, ',', x, ',', random() % 1000,
                  a == b ? ",not bad but good," : ",not good but bad,", "shop", row % 50, ',', row / 10,
                  a == b ? ",yes," : ",no,", x + random() % 300 > 1050 ? "yes\n" : "no\n");
    }
    dir_.write("t.csv", text);
    dir_.write("job.yaml", R"(model_dir: model
estimator: {type: dnn_classifier, hidden_units: [8], label: rare}
data: {train: {format: csv, path: t.csv}}
eval: {holdout: 0.3}
train: {batch_size: 50, steps: 300}
)");
  }

  Json train(Names overrides, int ranks = 0) const {
    overrides.insert(overrides.begin(), {"train", "job.yaml", "--fresh"});
    return Json::parse(run(overrides, ranks).out);
  }
};

TEST_F(TableTools, TheLinearPartLearnsACrossOnAnyNumberOfRanks) {
  const auto wide_and_deep = [](std::string_view linear) {
    return cat("estimator={type: dnn_linear_combined_classifier, label: same, dnn_hidden_units: [4], ",
               "dnn_feature_columns: [{type: numeric, key: x, standardize: true}], linear_feature_columns: [",
               linear, "]}");
  };
  EXPECT_LT(train({wide_and_deep("{type: indicator, key: a}, {type: indicator, key: b}")})["accuracy"], 0.8);
  const std::string crossed = wide_and_deep(
      "{type: indicator, cross: [a, b], hash_buckets: 1000000}, {type: numeric, key: x, standardize: true}");
  EXPECT_EQ(train({crossed})["accuracy"], 1);
  const std::string hash = hash_in_status(dir_ / "model");
  train({crossed}, 3);
  EXPECT_EQ(hash_in_status(dir_ / "model"), hash);
}

TEST_F(TableTools, WideAndDeepChoosesTheColumnsThatItIsNotGiven) {
  const std::string start =
      "estimator={type: dnn_linear_combined_classifier, label: rare, dnn_hidden_units: [4]";
  EXPECT_GT(train({start + '}'})["auc"], 0.85);
  EXPECT_GT(train({start + ", linear_feature_columns: [{type: indicator, key: a}]}"})["auc"], 0.85);
  run({"predict", "model", "--input", "t.csv", "--output", "out.csv"});
}

TEST_F(TableTools, OnlyWordPairsSeeTheOrderOfWords) {
  const auto accuracy = [&](const char* pairs) {
    return train({"estimator.label=same",
                  cat("estimator.feature_columns=[{type: indicator, key: review, words: true, word_pairs: ",
                      pairs, "}]")})["accuracy"];
  };
  EXPECT_LT(accuracy("false"), 0.6);
  EXPECT_EQ(accuracy("true"), 1);
}

TEST_F(TableTools, BalancedWeightsAreThoseOfScikitLearn) {
  std::string text = "x,rare\n";
  for (int row = 0; row < 80; ++row)
    text += cat(row + 0.5, row < 10 ? ",a\n" : row < 30 ? ",b\n" : row < 70 ? ",c\n" : ",d\n");
  dir_.write("t.csv", text);
  const auto hash = [&](const std::string& weights) {
    train({"estimator.class_weights=" + weights, "train.steps=5", "data.eval={format: csv, path: t.csv}"});
    return hash_in_status(dir_ / "model");
  };
  EXPECT_EQ(hash("balanced"), hash("{a: 2, b: 1, c: 0.5, d: 2}"));
  EXPECT_NE(hash("balanced"), hash("{a: 1}"));
  EXPECT_TRUE(refuses(
      {"train", "job.yaml", "--fresh", "estimator.class_weights=balanced", "estimator.weight_column=x"},
      {"weight_column would unbalance"}));
}

TEST_F(TableTools, HoldoutsByAColumnSurviveAResume) {
  for (const char* rule : {"eval.stratify_by=rare", "eval.group_by=shop", "eval.order_by=day"}) {
    const Json whole = train({rule, "train.steps=8"});
    EXPECT_EQ(whole["per_class_support"][0].get<int>() + whole["per_class_support"][1].get<int>(), 300);
    train({rule, "train.steps=3"});
    EXPECT_EQ(Json::parse(run({"train", "job.yaml", rule, "train.steps=8"}).out), whole) << rule;
    EXPECT_EQ(Json::parse(run({"evaluate", "model"}).out), whole);
  }
  run({"evaluate", "model", "data.eval={format: csv, path: t.csv}"});
  EXPECT_TRUE(refuses({"train", "job.yaml", "eval.group_by=shop"}, {"groups that the model was trained on"}));
  EXPECT_TRUE(refuses({"train", "job.yaml", "eval.group_by=shop", "eval.order_by=day"}, {"only one of"}));
  EXPECT_TRUE(
      refuses({"train", "job.yaml", "eval.group_by=shop", "eval.holdout=null"}, {"without eval.holdout"}));
}

class ChangedTables : public TableTools {
 protected:
  /// A row for each day from `first` to before `end`, whose label is its shop. It resumes the job on them.
  Json resume(const char* rule, int first, int end, const std::function<int(int day)>& shop_of) {
    std::string text = "day,x,noise,shop,rare\n";
    for (int day = first; day < end; ++day)
      text += cat(day, ',', day * 7919 % 10007, ".5,", day * 31 % 9973, ".5,s", shop_of(day), ",s",
                  shop_of(day), '\n');
    dir_.write("t.csv", text);
    return Json::parse(
        run({"train", "job.yaml", rule, "estimator.label_vocabulary=[s0, s1, s2, s3, s4, s5, s6, s7, s8, s9]",
             "estimator.feature_columns=[{type: numeric, key: x, standardize: true}]",
             cat("train.steps=", ++steps_)})
            .out);
  }

 private:
  int steps_ = 0;
};

TEST_F(ChangedTables, AWindowRollsForward) {
  const auto by_time = [](int day) { return day / 100; };
  resume("eval.order_by=day", 0, 500, by_time);
  EXPECT_EQ(resume("eval.order_by=day", 200, 700, by_time)["per_class_support"],
            Json({0, 0, 0, 0, 0, 50, 100, 0, 0, 0}));
  const auto in_turn = [](int day) { return day % 10; };
  fs::remove_all(dir_ / "model");
  const Json before = resume("eval.group_by=shop", 0, 500, in_turn)["per_class_support"];
  EXPECT_EQ(resume("eval.group_by=shop", 200, 700, in_turn)["per_class_support"], before);
}

TEST_F(ChangedTables, ATrainedGroupThatComesBackIsNotHeldOut) {
  const Json first =
      resume("eval.group_by=shop", 0, 500, [](int day) { return day / 50; })["per_class_support"];
  int gone = 0;
  while (first[gone] > 0) ++gone;
  resume("eval.group_by=shop", 50 * gone + 50, 500, [](int day) { return day / 50; });
  const Json last = resume("eval.group_by=shop", 50 * gone + 50, 900, [&](int day) {
    return day < 500 ? day / 50 : day < 520 ? gone : 9 - day % 5;
  })["per_class_support"];
  EXPECT_EQ(last[gone], 0);
}

TEST_F(TableTools, BalancedWeightsFollowTheDataOfAResume) {
  const auto with_rows = [&](int of_a, int steps) {
    std::string text = "x,rare\n";
    for (int row = 0; row < 200; ++row) text += cat(row % 2, row < of_a ? ",a\n" : ",b\n");
    dir_.write("t.csv", text);
    return Json::parse(
        run({"train", "job.yaml", "estimator.class_weights=balanced", "eval=null", "train.batch_size=200",
             "data.eval={format: csv, path: t.csv}", cat("train.steps=", steps)})
            .out);
  };
  with_rows(20, 1);
  // Even odds are the best guess under right weights. The old ones would reward 'a', with a loss near 0.2.
  EXPECT_NEAR(with_rows(180, 300)["loss"], std::numbers::ln2, 0.01);
}

TEST_F(TableTools, ImportanceFindsTheColumnThatMatters) {
  const Json trained = train({});
  const std::string out = run({"evaluate", "model", "--importance"}).out;
  const Json metrics = Json::parse(out);
  EXPECT_EQ(metrics["loss"], trained["loss"]);
  EXPECT_GT(metrics["importance/x"], 0.15);
  for (const char* name : {"importance/noise", "importance/a"}) EXPECT_NEAR(metrics[name], 0, 0.03);
  EXPECT_FALSE(metrics.contains("importance/rare"));
  EXPECT_EQ(run({"evaluate", "model", "--importance"}, 3).out, out);
}

TEST_F(TableTools, ImportanceShufflesValuesWithTheirWeights) {
  std::string text = "tags,shares,rare\n";
  for (int row = 0; row < 200; ++row) text += row % 2 == 0 ? "a|b,1|2,yes\n" : "c,3,no\n";
  dir_.write("t.csv", text);
  train({"estimator.feature_columns=[{type: indicator, key: tags, separator: '|', weight_key: shares}]"});
  const Json metrics = Json::parse(run({"evaluate", "model", "--importance"}).out);
  EXPECT_GT(metrics["importance/tags"], 0.5);
  EXPECT_EQ(metrics["importance/shares"], metrics["importance/tags"]);
}

TEST_F(TableTools, AnUnevenVectorIsNotTakenForCategories) {
  const auto with_row = [&](const char* odd, const char* usual) {
    std::string text;
    for (int row = 1; row <= 40; ++row)
      text += cat(R"({"v": )", row == 9 ? odd : usual, R"(, "rare": )", row % 2, "}\n");
    dir_.write("t.jsonl", text);
    return Names{"train", "job.yaml", "data.train={format: jsonl, path: t.jsonl}", "train.steps=1"};
  };
  EXPECT_TRUE(refuses(with_row("null", "[1, 2]"), {"line 9, column 'v'", "another length"}));
  EXPECT_TRUE(refuses(with_row("[0.5]", "[0.5, 2]"), {"line 9, column 'v'", "another length"}));
  EXPECT_TRUE(mentions(run(with_row("[3]", "[1, 2]")).err, {"type: indicator, key: v"}));
}

TEST_F(TableTools, TheRocCurveHasTheAreaOfTheAucAndStandsInTheReport) {
  const Json metrics = train({});
  const auto points = metrics["roc_curve"].get<std::vector<std::array<double, 2>>>();
  ASSERT_EQ(points.size(), 21);
  double area = 0;
  for (std::size_t at = 1; at < points.size(); ++at)
    area += (points[at][0] - points[at - 1][0]) * (points[at][1] + points[at - 1][1]) / 2;
  EXPECT_NEAR(area, metrics["auc"], 0.005);
  EXPECT_TRUE(mentions(read_text(dir_ / "model/report.html"), {"ROC curve", "for yes", "<th>f1_score"}));
}

}  // namespace
}  // namespace lockstep::test
