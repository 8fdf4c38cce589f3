#include <bit>
#include <cmath>

#include "lockstep/detail/encoding_checks.h"
#include "support/table_bench.h"

namespace lockstep::test {
namespace {

using detail::ColumnEncoding;
using Kind = detail::EncodingRule::Kind;
using StoredEncodings = TableBench;

TEST_F(StoredEncodings, AnExportOfChosenColumnsHoldsNoValueOfOneRow) {
  const Array random = noise({200, 3});
  Numbers values;
  std::string text = "doctor,income,bonus,mass,born,tags,note,ward,y\n";
  for (int row = 0; row < 200; ++row) {
    const double income =
        row == 3 ? 9876543.21 : std::round(100 * std::exp(14 * random.at(3 * row))) / 100 + 7;
    const double y = 1000 * random.at(3 * row + 1);
    values.insert(values.end(), {income, y});
    text += cat(row < 4        ? "Rarename"
                : row % 2 == 0 ? "Annabel"
                               : "Robert",
                ',', income, ',', row == 9 ? 4321.5 : 0, ',', row + 0.25, row == 7 ? " Oddunit," : ",",
                row == 0 ? 1901 : 1950 + row % 40, "-03-14,t", row % 7, "|u", row % 5,
                row < 4 ? "|Raretag," : ",", "call ", row, " was fine",
                row == 2 ? " smith smith smith smith smith," : ",", row == 1 ? 86421 : row % 3, ',', y, '\n');
  }
  values.insert(values.end(), {4321.5, 86421, 199.25, -25130});  // the last is 1901-03-14, in days since 1970
  DnnRegressor({.label = {"y"}}, fresh()).train(table(text), {.steps = 1});
  for (const char* name : {"m.lockstep", "m.onnx"}) {
    Predictor(latest()).export_model(dir_ / name);
    const std::string bytes = read_text(dir_ / name);
    EXPECT_TRUE(mentions(bytes, {"Annabel", "fine"}));
    for (const char* word : {"Rarename", "Raretag", "Oddunit", "smith", "86421", "9876543"})
      EXPECT_EQ(bytes.find(word), std::string::npos) << word << " in " << name;
    for (const double value : values) {
      const auto raw = std::bit_cast<std::array<char, 8>>(value);
      EXPECT_EQ(bytes.find(std::string_view(raw.data(), raw.size())), std::string::npos) << value;
      EXPECT_EQ(bytes.find(cat(value, ',')), std::string::npos) << value;
    }
  }
}

TEST_F(StoredEncodings, AWarmStartDoesNotPassOnTheRareNamesOfVersion2) {
  const std::filesystem::path folder = SOURCE_DIR "/tests/fixtures/v2_chosen";
  const auto exported = [&](const std::filesystem::path& source) {
    DnnRegressor({.hidden_units = {2}, .label = {"y"}, .warm_start_from = {source}}, fresh())
        .train(data::csv(folder / "table.csv").batch(4), {.steps = 1});
    Predictor(latest()).export_model(dir_ / "m.onnx");
    return read_text(dir_ / "m.onnx");
  };
  EXPECT_TRUE(rejects([&] { exported(folder / "step-1"); }, {"'doctor'", "without warm_start_from"}));
  EXPECT_EQ(exported({}).find("Rarename"), std::string::npos);
  EXPECT_TRUE(mentions(exported(latest().model_dir), {"Ann"}));
}

TEST_F(StoredEncodings, AMinimumCountHardlyChangesTheInputs) {
  const Array random = noise({2000});
  std::string text = "x\n";
  for (const double value : numbers(random)) text += cat(std::exp(8 * value), '\n');
  for (columns::NumericOptions options : {columns::NumericOptions{.standardize = true, .clip = true},
                                          columns::NumericOptions{.quantiles = true}}) {
    const Numbers exact = encoded({columns::numeric("x", options)}, text);
    options.min_count = 5;
    EXPECT_TRUE(near(encoded({columns::numeric("x", options)}, text), exact, 0.05));
  }
}

TEST_F(StoredEncodings, OneThatContradictsItselfIsRefused) {
  const std::vector<data::Column> sources = {{.name = "c"}};
  const ColumnEncoding category{.name = "c",
                                .rule = {.kind = Kind::vocabulary, .keys = {"c"}},
                                .sources = sources,
                                .vocabulary = detail::CategoryList({"a", "b"})};
  const ColumnEncoding number{.name = "c", .rule = {.keys = {"c"}}, .sources = sources, .scales = {{}}};
  const std::vector<std::function<void(ColumnEncoding&)>> damages = {
      [](ColumnEncoding& e) { e.rule.keys.clear(); },
      [](ColumnEncoding& e) { e.sources.clear(); },
      [](ColumnEncoding& e) { e.rule.default_id = 2; },
      [](ColumnEncoding& e) { e.rule.oov_buckets = -1; },
      [](ColumnEncoding& e) { e.rule.form = detail::EncodingRule::Form::ids; },
      [](ColumnEncoding& e) { e.rule.parts = {e.rule, e.rule}; },
      [](ColumnEncoding& e) { e.scales.emplace_back(); },
      [](ColumnEncoding& e) { e.scales = {{.spread = 0}}; },
      [](ColumnEncoding& e) { e.scales = {{.knots = {2, 1}}}; },
      [](ColumnEncoding& e) { e.periods = {7}; },
      [](ColumnEncoding& e) { e.vocabulary = detail::CategoryList({"a", "b", "c"}); }};
  for (const ColumnEncoding& sound : {category, number}) {
    check_encoding(sound, sound.column());
    for (const auto& damage : damages) {
      ColumnEncoding damaged = sound;
      damage(damaged);
      EXPECT_TRUE(rejects([&] { check_encoding(damaged, sound.column()); }, {"'c' is damaged"}));
    }
  }
  for (int kind = 0; kind <= static_cast<int>(Kind::weight); ++kind) {
    ColumnEncoding damaged = category;
    damaged.rule.kind = static_cast<Kind>(kind);
    damaged.chosen = true;
    EXPECT_EQ(failure_of([&] { check_encoding(damaged, category.column()); }).empty(),
              damaged.rule.kind == Kind::vocabulary);
  }
}

TEST_F(StoredEncodings, AModelOfVersion2KeepsItsReadingOfCells) {
  const std::filesystem::path folder = SOURCE_DIR "/tests/fixtures/v2_readings";
  const Predictions predictions =
      Predictor::load(folder / "model.lockstep").predict(data::csv(folder / "rows.csv"));
  EXPECT_TRUE(near(numbers(predictions["predictions"]),
                   jsonl_numbers(folder / "predictions.jsonl").at("predictions")));
}

}  // namespace
}  // namespace lockstep::test
