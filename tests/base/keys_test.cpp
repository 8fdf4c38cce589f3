#include "lockstep/detail/keys.h"

#include "base/parse.h"
#include "support/rejects.h"

namespace lockstep::detail {
namespace {

enum class Speed : std::uint8_t { slow, fast };

struct Options {
  std::int64_t size = 0;
  Speed speed = Speed::fast;
  bool quiet = true;
  std::optional<double> limit;
  std::vector<std::string> names = {"usual"};
  std::map<std::string, double> weights;
};

void bind_options(Keys& keys, Options& options) {
  keys.required("size", options.size, schema::positive(), "");
  keys.defaulted("speed", options.speed, schema::choice({"slow", "fast"}), "");
  keys.defaulted("quiet", options.quiet, schema::boolean(), "");
  keys.optional("limit", options.limit, schema::number(), "");
  keys.optional("names", options.names, schema::one_or_more(schema::text()), "");
  keys.optional("weights", options.weights, schema::map_of(schema::number()), "");
}

Setting checked(std::string_view yaml) { return schema::record(fields_of(bind_options)).check(parse(yaml)); }

TEST(Keys, TheDefaultsAreThoseOfTheStruct) {
  EXPECT_EQ(checked("size: 2"), parse("{size: 2, speed: fast, quiet: true}"));
  const Options options = read_keys(checked("size: 2"), bind_options);
  EXPECT_EQ(options.limit, std::nullopt);
  EXPECT_EQ(options.names, std::vector<std::string>{"usual"});
  EXPECT_TRUE(test::rejects([] { checked("speed: slow"); }, {"size"}));
}

TEST(Keys, EachKeySetsItsMember) {
  const Options options = read_keys(
      checked("{size: 3, speed: slow, quiet: false, limit: 0.5, names: one, weights: {a: 2}}"), bind_options);
  EXPECT_EQ(options.size, 3);
  EXPECT_EQ(options.speed, Speed::slow);
  EXPECT_FALSE(options.quiet);
  EXPECT_EQ(options.limit, 0.5);
  EXPECT_EQ(options.names, std::vector<std::string>{"one"});
  EXPECT_EQ(options.weights, (std::map<std::string, double>{{"a", 2}}));
}

}  // namespace
}  // namespace lockstep::detail
