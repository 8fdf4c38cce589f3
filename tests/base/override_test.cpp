#include "base/parse.h"
#include "support/rejects.h"

namespace lockstep::detail {
namespace {

Setting overridden(std::string_view text, std::initializer_list<std::string_view> assignments) {
  Setting job = parse(text);
  for (const std::string_view assignment : assignments) apply_override(job, assignment);
  return job;
}

testing::AssertionResult refused(std::string_view assignment,
                                 std::initializer_list<std::string_view> fragments) {
  return test::rejects([&] { overridden("{seed: 1, units: [8, 4]}", {assignment}); }, fragments);
}

TEST(Override, ReplacesWholeValuesFromLeftToRight) {
  EXPECT_EQ(overridden("a: {x: 1, y: 2}", {"a={z: 3}", "a.w=[4]", "b.c.d=k=v"}),
            parse("{a: {z: 3, w: [4]}, b: {c: {d: k=v}}}"));
}

TEST(Override, NullRemovesWhatIsPresent) {
  EXPECT_EQ(overridden("{a: {x: 1, y: 2}, l: [1, 2]}",
                       {"a.x=null", "b.c=null", "a.y.z=null", "l.0=null", "l.5=null"}),
            parse("{a: {y: 2}, l: [2]}"));
}

TEST(Override, ReachesIntoLists) {
  for (const char* assignment : {"layers.1.units=9", "layers[1].units=9"}) {
    Setting job = parse("layers: [{units: 1}, {units: 2}]");
    EXPECT_EQ(apply_override(job, assignment), "layers[1].units");
    EXPECT_EQ(job, parse("layers: [{units: 1}, {units: 9}]"));
    EXPECT_EQ(job["layers"].items()[1]["units"].where(), "command line: layers[1].units");
  }
  EXPECT_EQ(overridden("weights: {1: a}", {"weights.1=b"}), parse("weights: {1: b}"));
}

TEST(Override, LeavesAnAliasedTwinAlone) {
  EXPECT_EQ(overridden("{g: &a {rate: 1}, d: *a}", {"g.rate=2"}), parse("{g: {rate: 2}, d: {rate: 1}}"));
}

TEST(Override, RefusesWhatItCannotApply) {
  EXPECT_TRUE(refused("seed", {"command line: found 'seed', expected key=value"}));
  EXPECT_TRUE(refused("seed=", {"command line: seed: the value is empty", "null"}));
  EXPECT_TRUE(refused("seed={a: 1", {"command line: seed: ", "'}'"}));
  EXPECT_TRUE(refused("seed.x=1", {"command line: seed.x: found '1' at seed, expected a map"}));
  EXPECT_TRUE(refused("units.2=1", {"units[2]: found a list of 2 items", "from 0"}));
  EXPECT_TRUE(refused("units.x=1", {"expected an index"}));
  EXPECT_TRUE(refused("other[0]=1", {"found nothing at other"}));
  for (const char* assignment :
       {"=1", ".a=1", "a.=1", "a..b=1", "a[=1", "a[x]=1", "a[-1]=1", "a[0]b=1", "a]=1", "[0]=1"}) {
    EXPECT_TRUE(refused(assignment, {"found the key"})) << assignment;
  }
}

}  // namespace
}  // namespace lockstep::detail
