#include "lockstep/detail/schema.h"

#include <cstdlib>

#include "base/parse.h"
#include "support/rejects.h"

namespace lockstep::detail::schema {
namespace {

Schema job_schema() {
  const Schema optimizer = tagged(
      "type",
      {{"adam", {defaulted("beta_1", number().at_least(0).below(1), "0.9", "")}},
       {"sgd", {defaulted("learning_rate", number(), "1e-2", ""), optional("nesterov", boolean(), "")}}},
      {defaulted("learning_rate", number().above(0), "1e-3", "")});
  const Schema pair =
      record({required("generator", optimizer, ""), required("discriminator", optimizer, "")});
  const Schema train =
      record({optional("steps", integer().at_least(1), ""), defaulted("log_every", integer(), "100", "")});
  return record({
      optional("optimizer", either({pair, optimizer}), ""),
      optional("features", either({path(), list(path()).sized(1), map_of(path())}), ""),
      optional("labels", list(text()).sized(2, 3), ""),
      optional("ranks", either({integer().at_most(8), choice({"auto"})}), ""),
      optional("device", choice({"cpu", "cuda"}), ""),
      defaulted("train", train, "{}", ""),
  });
}

Setting check(std::string_view text) { return job_schema().check(parse(text)); }

testing::AssertionResult refused(std::string_view text, std::initializer_list<std::string_view> fragments) {
  return test::rejects([&] { check(text); }, fragments);
}

TEST(Schema, FillsDefaultsAndTreatsNullAsAbsent) {
  for (const char* text : {"{}", "train:", "{device: null, train: {steps: ~, log_every: null}}"}) {
    EXPECT_EQ(check(text), parse("train: {log_every: 100}")) << text;
  }
  const Schema lists = record(
      {defaulted("strides", list(integer()), "[1, 2]", ""), defaulted("metrics", list(text()), "[]", "")});
  EXPECT_EQ(lists.check(parse("{}")), parse("{strides: [1, 2], metrics: []}"));
}

TEST(Schema, DecidesEachType) {
  EXPECT_EQ(check("{train: {steps: 1e5, log_every: 010}, labels: [yes, no, 010], optimizer: {type: sgd, "
                  "nesterov: True}}"),
            parse("{train: {steps: 100000, log_every: 10}, labels: [yes, no, 010],"
                  " optimizer: {type: sgd, nesterov: true, learning_rate: 0.01}}"));
}

TEST(Schema, SaysWhereWhatWasFoundAndWhatWasExpected) {
  EXPECT_TRUE(refused("train:\n  steps: 1.5",
                      {"job.yaml:2:3: train.steps: found '1.5', expected an integer of at least 1"}));
  EXPECT_TRUE(refused("train: {steps: 1e19}", {"fits in 64 bits"}));
  EXPECT_TRUE(
      refused("train: [1]", {"found a list of 1 item, expected a map with keys from: steps, log_every"}));
  EXPECT_TRUE(refused("optimizer: {type: sgd, nesterov: yes}", {"found 'yes', expected true or false"}));
  EXPECT_TRUE(refused("optimizer: {type: sgd, learning_rate: .nan}", {"found '.nan', expected a number"}));
  EXPECT_TRUE(refused("labels: [a, null]", {"job.yaml:1:13: labels[1]: found nothing, expected text"}));
  EXPECT_TRUE(refused("optimizer: {generator: {type: sgd}}",
                      {"job.yaml:1:1: optimizer.discriminator: missing", "adam, sgd"}));
}

TEST(Schema, KeepsBounds) {
  EXPECT_EQ(check("optimizer: {type: adam, beta_1: 0}")["optimizer"]["beta_1"].number(), 0);
  EXPECT_TRUE(refused("optimizer: {type: adam, beta_1: 1}", {"a number of at least 0 and below 1"}));
  EXPECT_TRUE(refused("optimizer: {type: adam, learning_rate: 0}", {"a number above 0"}));
  EXPECT_TRUE(refused("train: {steps: 0}", {"at least 1"}));
  EXPECT_TRUE(refused("labels: [a]", {"expected a list of 2 to 3 items"}));
  EXPECT_TRUE(refused("labels: [a, b, c, d]", {"found a list of 4 items"}));
}

TEST(Schema, NamesTheNearestWord) {
  EXPECT_TRUE(refused("trian: {}", {"job.yaml:1:1: trian: unknown key 'trian'; did you mean 'train'?"}));
  EXPECT_TRUE(refused("device: cdua", {"did you mean 'cuda'?"}));
  EXPECT_TRUE(refused("optimizer: {type: adm}", {"optimizer.type", "did you mean 'adam'?"}));
  EXPECT_TRUE(refused("optimizer: {tpye: adam}", {"did you mean 'type'?"}));
  EXPECT_TRUE(refused("optimizer: {type: adam, learning_rat: 1}",
                      {"for type adam", "did you mean 'learning_rate'?"}));
  EXPECT_TRUE(refused("optimizer: {generater: {type: sgd}}", {"did you mean 'generator'?"}));
  EXPECT_TRUE(refused("train: {steps:3}", {"a space after the colon"}));
}

TEST(Schema, EitherPicksByForm) {
  EXPECT_EQ(check("ranks: 08")["ranks"].text(), "8");
  EXPECT_EQ(check("ranks: auto")["ranks"].text(), "auto");
  EXPECT_TRUE(refused("ranks: 9", {"expected an integer of at most 8; or one of: auto"}));
  EXPECT_TRUE(refused("optimizer: adam", {"found 'adam'", "generator", "'type'"}));
  EXPECT_TRUE(refused("optimizer: {}", {"optimizer.type: missing"}));
  EXPECT_TRUE(refused("optimizer: {beta_1: 0.5}", {"optimizer.type: missing"}));
  const Setting pair = check("optimizer: {generator: {type: adam}, discriminator: {type: sgd}}")["optimizer"];
  EXPECT_EQ(pair["generator"]["learning_rate"].number(), 0.001);
  EXPECT_EQ(pair["discriminator"]["learning_rate"].number(), 0.01);
}

TEST(Schema, ResolvesPathsFromWhereTheyWereWritten) {
  EXPECT_EQ(check("features: ../data/./x/")["features"].text(), "/data/x");
  EXPECT_EQ(check("features: [a, /b]")["features"], parse("[/jobs/a, /b]"));
  EXPECT_TRUE(refused("features: ''", {"expected a path"}));

  Setting job = parse("features: {image: a, unused: null}");
  apply_override(job, "features.caption=b");
  const Setting features = job_schema().check(job)["features"];
  EXPECT_EQ(features.entries().size(), 2U);
  EXPECT_EQ(features["image"].text(), "/jobs/a");
  EXPECT_EQ(features["caption"].text(), std::filesystem::current_path() / "b");
}

TEST(Schema, ExpandsTheHomeFolder) {
  const char* home = std::getenv("HOME");
  if (home == nullptr) GTEST_SKIP() << "HOME is not set";
  EXPECT_EQ(check("features: ~/x")["features"].text(),
            (std::filesystem::path(home) / "x").lexically_normal());
}

TEST(Schema, AResolvedJobRoundTripsFromAnyFolder) {
  const Setting job =
      check("{features: a b.npy, labels: ['null', '<=50K'], optimizer: {type: adam, learning_rate: 1e-7}}");
  EXPECT_EQ(job_schema().check(parse_yaml(to_yaml(job), "stored.yaml", "/elsewhere")), job);
}

}  // namespace
}  // namespace lockstep::detail::schema
