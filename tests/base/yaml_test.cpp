#include "base/parse.h"
#include "support/rejects.h"
#include "support/scratch_dir.h"

namespace lockstep::detail {
namespace {

using test::rejects;

testing::AssertionResult refused(std::string_view text, std::initializer_list<std::string_view> fragments) {
  return rejects([&] { parse(text); }, fragments);
}

TEST(Yaml, EachValueKnowsItsPlace) {
  const Setting job = parse("model:\n  layers:\n    - &a {units: 1}\n    - units: 2\ntwin: *a\n");
  EXPECT_EQ(job["model"]["layers"].items()[1]["units"].where(), "job.yaml:4:7: model.layers[1].units");
  EXPECT_EQ(job["twin"].where(), "job.yaml:5:1: twin");
  EXPECT_EQ(job["twin"]["units"].where(), "job.yaml:3:11: twin.units");
}

TEST(Yaml, OwnKeysWinAMergeAndThenEarlierMaps) {
  const Setting job =
      parse("a: &a {x: 1, y: 1}\nb: &b {<<: *a, y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}\nd: {'<<': 4}");
  EXPECT_EQ(job["b"], parse("{x: 1, y: 2, z: 2}"));
  EXPECT_EQ(job["c"], parse("{x: 3, y: 1, z: 2}"));
  EXPECT_EQ(job["c"]["z"].place().key, "c.z");
  EXPECT_EQ(job["d"]["<<"].integer(), 4);
  EXPECT_TRUE(refused("a: {<<: 3}", {"job.yaml:1:5: a: found '3'", "expected a map"}));
}

TEST(Yaml, LocatesFaults) {
  EXPECT_TRUE(
      refused("t:\n  steps: 1\n  steps: 2\n", {"job.yaml:3:3: t.steps: repeated key", "job.yaml:2:3"}));
  EXPECT_TRUE(refused("a: 1\n---\nb: 2\n", {"job.yaml:2:1", "second document"}));
  EXPECT_TRUE(refused("", {"job.yaml: the file is empty"}));
  EXPECT_TRUE(refused("# a comment\n", {"job.yaml: the file is empty"}));
  EXPECT_TRUE(refused("a:\n\tb: 1\n", {"job.yaml:2:1: found a tab"}));
  EXPECT_TRUE(refused("a: 1\n  b: 2\n", {"job.yaml:2:", "indentation"}));
  EXPECT_TRUE(refused("a: 1\nb: [1, 2\n", {"job.yaml:2:4", "']'"}));
  EXPECT_TRUE(refused("a: 1\nb: \"open\nc: 2\n", {"job.yaml:2:", "never closed"}));
  EXPECT_TRUE(refused("a: 1\nb: *nowhere\n", {"job.yaml:2:4", "anchor"}));
  EXPECT_TRUE(refused("a: !include b.yaml", {"job.yaml:1:4", "'!include'"}));
  EXPECT_TRUE(refused("[a]: 1", {"job.yaml:1:1", "as a key"}));
  EXPECT_TRUE(refused("PK\x03\x04", {"job.yaml:1:3", "control character"}));
  EXPECT_TRUE(refused(",", {"job.yaml:1:1"}));
}

TEST(Yaml, ReadsOldMacLineEndsAndExplainsPastedText) {
  EXPECT_EQ(parse("a:\r  b: 1\r\nc: 2\r"), parse("{a: {b: 1}, c: 2}"));
  EXPECT_TRUE(refused("```yaml\na: 1\n```\n", {"job.yaml:1:1", "code fence"}));
  EXPECT_TRUE(refused("a:\u00A01\nb: 2\n", {"job.yaml:1:3", "no-break space"}));
  EXPECT_TRUE(refused("a:\n\u00A0 b: 2\n", {"job.yaml:2:1", "no-break space"}));
  EXPECT_EQ(parse("a: x:\u00A0y")["a"].text(), "x:\u00A0y");
}

TEST(Yaml, RefusesUnboundedExpansion) {
  EXPECT_TRUE(refused("a: &a [*a]", {"job.yaml:1:8", "alias inside"}));
  EXPECT_TRUE(refused("a: &a {<<: *a}", {"alias inside"}));
  EXPECT_TRUE(refused(std::string(5000, '[') + std::string(5000, ']'), {"nested too deeply"}));
  std::string lists = "a0: &a0 {x: 1}\n";
  std::string merges = lists;
  for (int i = 1; i < 22; ++i) {
    const std::string copies = cat('[', join(std::vector(9, cat("*a", i - 1))), ']');
    lists += cat('a', i, ": &a", i, ' ', copies, '\n');
    merges += cat('a', i, ": &a", i, " {<<: ", copies, "}\n");
  }
  EXPECT_TRUE(refused(lists, {"job.yaml:", "aliases expand"}));
  EXPECT_TRUE(refused(merges, {"job.yaml:", "aliases expand"}));
}

TEST(Yaml, ReadsWhatWindowsWrites) {
  const Setting expected = Setting::map({{"a", Setting::scalar("é€😀")}, {"b", Setting::scalar("2")}});
  const test::ScratchDir dir;
  const auto load = [&](const std::string& bytes) { return load_yaml(dir.write("job.yaml", bytes)); };
  EXPECT_EQ(load("\xEF\xBB\xBF---\r\na: é€😀\r\nb: 2\r\n"), expected);
  std::string little;
  std::string big;
  for (const char16_t unit : std::u16string_view(u"\uFEFFa: é€😀\r\nb: 2\r\n")) {
    little += {static_cast<char>(unit), static_cast<char>(unit >> 8)};
    big += {static_cast<char>(unit >> 8), static_cast<char>(unit)};
  }
  EXPECT_EQ(load(little), expected);
  EXPECT_EQ(load(big), expected);
  EXPECT_TRUE(rejects([&] { load(little + 'x'); }, {"job.yaml:3", "not UTF-16LE"}));
  EXPECT_TRUE(rejects([&] { load("a: 1\nb: Pozna\xF1\n"); }, {"job.yaml:2", "save the file as UTF-8"}));
}

TEST(Yaml, LoadsFiles) {
  const test::ScratchDir dir;
  const auto file = dir.write("real/jobs/job.yaml", "seed: 3\n");
  std::filesystem::create_directory_symlink(file.parent_path(), dir / "link");
  const Setting seed = load_yaml(dir / "link/job.yaml")["seed"];
  EXPECT_EQ(seed.integer(), 3);
  EXPECT_EQ(seed.place().folder, canonical(file.parent_path()));
  EXPECT_TRUE(rejects([&] { load_yaml(dir / "real"); }, {"real: found a folder"}));
  EXPECT_TRUE(rejects([&] { load_yaml(dir / "none.yaml"); }, {"none.yaml", "No such file"}));
}

TEST(Yaml, WritesAsAPersonWould) {
  const std::string text = R"(seed: 0
estimator:
  layers:
    - {type: conv2d, strides: [2, 2]}
    - type: bidirectional
      layer: {type: gru}
  metrics: []
)";
  EXPECT_EQ(to_yaml(parse(text)), text);
}

TEST(Yaml, AwkwardTextRoundTrips) {
  const std::vector<std::string> texts = {"",
                                          "null",
                                          "~",
                                          "<<",
                                          "-",
                                          "-1",
                                          "---",
                                          "a: b",
                                          "a, b",
                                          " a ",
                                          "#",
                                          "*a",
                                          "[",
                                          "\"\\'",
                                          "a\n\tb\r\x01",
                                          "é",
                                          std::string(200, 'x')};
  for (const std::string& text : texts) {
    const Setting scalar = Setting::scalar(text);
    const Setting list = Setting::list({scalar, Setting(), scalar});
    const Setting tree =
        Setting::map({{text, Setting::list({scalar, list, Setting::map({{text, scalar}}), Setting::map()})}});
    EXPECT_EQ(parse(to_yaml(scalar)), scalar);
    EXPECT_EQ(parse(to_yaml(tree)), tree);
  }
}

}  // namespace
}  // namespace lockstep::detail
