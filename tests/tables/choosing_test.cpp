#include <cmath>

#include "tables/bench.h"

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
      log, {"left out as identifier-like: 'CustomerId', 'ref', 'row'\n", "left out as constant: 'country'\n",
            "left out as empty: 'blank'\n", "{type: date, key: joined}", "key: income, quantiles: true}",
            "{type: numeric, key: plan, standardize: true}", "{type: indicator, key: plan}",
            "{type: indicator, key: zip}", "key: note, words: true", "mark_missing: true, lenient: true}",
            "warning: column 'height'", "'n.k.'", "line 7"}));
  EXPECT_EQ(log.find("numeric, key: zip"), std::string::npos);
  EXPECT_GT(model.evaluate(rows).at("accuracy"), 0.97);
  const Dataset later = table("note,height,zip,plan,income,joined\nvery angry,170,1001,0,5,2021-05-05\n");
  EXPECT_EQ(Predictor(latest()).predict(later).classes(), Names{"left"});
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
