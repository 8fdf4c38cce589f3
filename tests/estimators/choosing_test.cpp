#include <cmath>

#include "lockstep/detail/holdout.h"
#include "support/table_bench.h"

namespace lockstep::test {
namespace {

using Choosing = TableBench;

/// `y` depends on `income`, `plan` and a word of `note`.
std::string customers(int rows) {
  const Array random = noise({rows, 3});
  std::string text = "CustomerId,row,ref,country,blank,joined,income,plan,zip,height,note,y\n";
  for (int row = 0; row < rows; ++row) {
    const double size = random.at(3 * row);
    const int plan = static_cast<int>(4 * random.at(3 * row + 1));
    const bool angry = random.at(3 * row + 2) < 0.3;
    text += cat(7000 + 13 * row, ',', row, ",R-", row, ",FR,,2021-0", 1 + row % 9, "-1", row % 10, ',',
                std::exp(14 * size), ',', plan, ",0", 1000 + row % 3, ',',
                row == 5 ? "n.k." : cat(150.5 + row * 37 % 50), ",call ", row,
                angry ? " was angry," : " was calm,",
                (size > 0.5 && plan % 2 == 1) || angry ? "left" : "stayed", '\n');
  }
  return text;
}

TEST_F(Choosing, EachKindOfColumnIsUsedOrLeftOutAndTheLogSaysSo) {
  const Dataset rows = table(customers(200)).batch(200);
  RunConfig config = fresh();
  config.quiet = false;
  const DnnClassifier model(
      {.hidden_units = {16}, .optimizer = optimizers::adam({.learning_rate = 0.05}), .label = "y"}, config);
  const std::string log = log_of([&] { model.train(rows, {.steps = 50}); });
  EXPECT_TRUE(mentions(
      log, {"left out as identifier-like: 'CustomerId', 'row'\n", "cannot read: 'ref'\n",
            "left out as constant: 'country'\n", "left out as empty: 'blank'\n",
            "{type: date, key: joined, min_count: 5}", "key: income, quantiles: true, min_count: 5}",
            "{type: numeric, key: plan, standardize: true, min_count: 5}",
            "{type: indicator, key: plan, min_count: 5}", "{type: indicator, key: zip, min_count: 5}",
            "key: note, words: true", "mark_missing: true, lenient: true, min_count: 5}",
            "warning: column 'height'", "'n.k.'", "line 7"}));
  EXPECT_EQ(log.find("numeric, key: zip"), std::string::npos);
  EXPECT_GT(model.evaluate(rows).at("accuracy"), 0.97);
  const Dataset later = table("note,height,zip,plan,income,joined\nvery angry,170,1001,0,5,2021-05-05\n");
  EXPECT_EQ(Predictor(latest()).predict(later).classes(), Names{"left"});
}

TEST_F(Choosing, StrayTextInAHeldOutRowIsMissingAsInATrainingRow) {
  std::string text = "size,day,y\nunknown,TBD,1\n";
  for (int row = 1; row < 30; ++row) text += cat(row, ".5,2024-01-", row, ',', row, '\n');
  detail::HeldRows held(30);
  held[0] = true;
  const detail::Holdout parts = detail::split_rows(table(text), held);
  DnnRegressor({.label = {"y"}}, fresh()).train(parts.train, {.steps = 1});
  const Predictor model(latest());
  EXPECT_EQ(numbers(model.predict(parts.eval)["predictions"]),
            numbers(model.predict(table("size,day\nNA,NA\n"))["predictions"]));
}

TEST_F(Choosing, DatesAmongManyPlaceholdersAreDates) {
  const auto trained = [&](const std::string& none) {
    std::string text = "day,y\n";
    for (int row = 1; row < 30; ++row)
      text += cat(row % 3 == 0 ? none : cat("2024-01-", row), ',', row, '\n');
    DnnRegressor({.label = {"y"}}, fresh()).train(table(text), {.steps = 1});
    return stored_variables(latest().model_dir, 1);
  };
  EXPECT_EQ(trained("NaT"), trained(""));
  EXPECT_EQ(trained("-"), trained(""));
}

TEST_F(Choosing, PredictorsThatHardlyRecurAreKeptAndEmptyVocabulariesAreNot) {
  std::string text = "dose,year,mass,Reynolds number,departs,clock,day,subject,name,y\n";
  for (int row = 0; row < 600; ++row) {
    text += cat(row % 6 == 0 ? "unknown" : cat(row + 0.5), ',', 1400 + row, ',', row + 0.5, " kg,", 977 * row,
                ",0", 100 + row, ',', row / 60, ':', row % 60 / 10, row % 10, ',', 1 + row % 28, "-Jan-",
                1990 + row / 28, ",s", row / 2, ",a", row, " b", row, " c", row, ',', row % 2, '\n');
  }
  RunConfig config = fresh();
  config.quiet = false;
  const std::string log =
      log_of([&] { DnnClassifier({.label = "y"}, config).train(table(text), {.steps = 1}); });
  EXPECT_TRUE(mentions(
      log, {"numeric, key: dose", "numeric, key: year",
            "key: mass, standardize: true, lenient: true, min_count: 5}", "numeric, key: 'Reynolds number'",
            "numeric, key: departs", "{type: date, key: clock, min_count: 5}",
            "{type: date, key: day, min_count: 5}", "left out 'subject', in which no value occurs in 5 rows",
            "left out 'name', in which no word occurs in 5 rows"}));
  EXPECT_EQ(log.find("identifier"), std::string::npos);
}

TEST_F(Choosing, AWarmStartKeepsTheVocabulariesAndClassesThatItsWeightsSuit) {
  const Dataset first = table("c,x,y\na,1,p\na,2,p\na,3,p\nb,1,q\nb,2,q\nc,3,r\n");
  const Dataset second = table("c,x,y\nc,1,r\nc,1,r\nc,2,r\nb,2,q\n");
  for (const std::vector<FeatureColumn>& given : {std::vector<FeatureColumn>(), {columns::indicator("c")}}) {
    DnnClassifierOptions options{
        .optimizer = optimizers::sgd({.learning_rate = 1}), .feature_columns = given, .label = "y"};
    const DnnClassifier base(options, fresh());
    base.train(first, {.steps = 20});
    options.optimizer = optimizers::sgd({.learning_rate = 1e-9});
    options.warm_start_from = {base.config().model_dir};
    on_ranks(2, fresh(),
             [&](const RunConfig& config) { DnnClassifier(options, config).train(second, {.steps = 1}); });
    EXPECT_TRUE(
        near(numbers(Predictor(latest()).predict(first)["logits"]), numbers(base.predict(first)["logits"])));
  }
}

TEST_F(Choosing, TheOrderAndCaseOfTheColumnsChangeNothing) {
  const auto train = [&](const char* text, const char* label) {
    DnnClassifier({.hidden_units = {3}, .label = label}, fresh()).train(table(text), {.steps = 2});
    return stored_variables(latest().model_dir, 2);
  };
  EXPECT_EQ(train("B,a,y\n1.5,u,p\n2,v,q\n7,u,q\n", "y"), train("Y,A,b\np,u,1.5\nq,v,2\nq,u,7\n", "Y"));
}

TEST_F(Choosing, ATableWithNothingToLearnFromIsRefused) {
  const auto train = [&] {
    DnnClassifier({.label = "y"}, fresh()).train(table("k,y\n1,a\n1,b\n"), {.steps = 1});
  };
  EXPECT_TRUE(rejects(train, {"no column to learn from", "constant: 'k'"}));
}

TEST_F(Choosing, AQuantityIsNoLabelForAClassifier) {
  const auto train = [&] {
    DnnClassifier({.label = "income"}, fresh()).train(table(customers(80)), {.steps = 1});
  };
  EXPECT_TRUE(rejects(train, {"'income'", "regressor"}));
}

}  // namespace
}  // namespace lockstep::test
