// The golden layer files of nntrainer, from the folder nntrainer/ of $LOCKSTEP_TEST_DATA.

#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/parse.h"
#include "lockstep/detail/layer_graph.h"
#include "support/harness.h"
#include "support/scratch_dir.h"

namespace lockstep::test {
namespace {

using Json = nlohmann::json;

constexpr double kTolerance = 1e-5;
constexpr int kForwardCalls = 5;
constexpr double kIncomingGradient = 2;

/// The tensors of one file in Keras's layouts, by role and then in order.
using Golden = std::map<std::string, std::vector<std::pair<std::string, Array>>>;

Golden read_golden(const std::filesystem::path& file, const Json& tensors) {
  const std::string bytes = read_text(file);
  std::size_t at = 0;
  Golden golden;
  for (const Json& tensor : tensors) {
    Array values(DType::float32, tensor["shape"].get<Dims>());
    at += sizeof(std::uint32_t);  // the count of elements
    const std::string part = bytes.substr(at, values.bytes().size());
    std::memcpy(values.bytes().data(), part.data(), part.size());
    at += values.bytes().size();
    if (tensor.contains("to_keras"))
      values =
          run(Graph({transpose(constant(values), tensor["to_keras"].get<Axes>())}), {}, judge()).outputs[0];
    golden[tensor["role"]].emplace_back(tensor["name"], std::move(values));
  }
  EXPECT_EQ(at, bytes.size());
  return golden;
}

void expect_near(const Array& actual, const Array& expected, const std::string& what) {
  ASSERT_EQ(actual.dims(), expected.dims()) << what;
  for (std::int64_t at = 0; at < actual.size(); ++at)
    ASSERT_NEAR(actual.at(at), expected.at(at), kTolerance * (1 + std::abs(expected.at(at))))
        << what << " at " << at;
}

/// The mask cannot be drawn again. So each element must be kept and scaled, or dropped, in the output and the
/// gradient alike, and where both runs keep it they must agree.
void expect_dropout_rule(const Arrays& actual, Golden& golden, double rate) {
  const Array& x = golden["input"][0].second;
  std::int64_t kept = 0;
  for (std::int64_t at = 0; at < x.size(); ++at) {
    const bool is_kept = actual[1].at(at) != 0;
    kept += is_kept ? 1 : 0;
    EXPECT_NEAR(actual[0].at(at), is_kept ? x.at(at) / (1 - rate) : 0, kTolerance * (1 + std::abs(x.at(at))));
    if (!is_kept || golden["input_gradient"][0].second.at(at) == 0) continue;
    EXPECT_NEAR(actual[0].at(at), golden["output"][0].second.at(at), kTolerance * (1 + std::abs(x.at(at))));
    EXPECT_NEAR(actual[1].at(at), golden["input_gradient"][0].second.at(at), kTolerance);
  }
  EXPECT_NEAR(static_cast<double>(kept) / static_cast<double>(x.size()), 1 - rate, 0.2);
}

Setting model_of(const Json& entry, Golden& golden) {
  Json layer = entry["keras_args"];
  std::string type =
      entry["layer"] == "BatchNormalization" ? "batch_normalization" : entry["layer"].get<std::string>();
  std::ranges::transform(type, type.begin(), [](char letter) { return std::tolower(letter); });
  layer["type"] = type;
  layer["name"] = "layer";
  for (const auto& [name, value] : golden["input"]) layer["inputs"].push_back(name);
  return Setting::map({{"layers", Setting::list({layer_schema().check(parse(layer.dump()))})}});
}

void check_case(const std::filesystem::path& folder, const Json& entry, const Machine& machine) {
  Golden golden = read_golden(folder / entry["file"].get<std::string>(), entry["tensors"]);
  const auto trace = std::make_shared<Trace>(entry.value("training", true) ? Mode::train : Mode::predict);
  Feed feed{.batch = golden["input"][0].second.dims()[0]};
  std::vector<ModelInputValue> inputs;
  Tensors sources;
  for (const auto& [name, value] : golden["input"]) {
    Shape shape = shape_of(value.dims());
    shape[0] = kB;
    inputs.push_back({name, {sources.emplace_back(float_input(name, shape))}});
    feed.inputs[name] = value;
  }
  const Tensor y = build_model(trace->root(), model_of(entry, golden), inputs).front().tensor;
  for (const auto& [name, value] : golden["initial_weight"]) feed.variables["layer/" + name] = value;
  for (const auto& [name, value] : golden["weight_gradient"])
    sources.push_back(trace->root().in("layer", Reuse::yes).variable(name, shape_of(value.dims())).value());
  Tensors results = gradients(y * kIncomingGradient, sources);
  results.insert(results.begin(), y);

  const Outcome outcome = run(Graph(results, trace->updates()), feed, machine, kForwardCalls);
  if (entry.value("random_mask", false))
    return expect_dropout_rule(outcome.outputs, golden, entry["keras_args"]["rate"]);
  std::size_t next = 0;
  for (const char* role : {"output", "input_gradient", "weight_gradient"}) {
    for (const auto& [name, value] : golden[role])
      expect_near(outcome.outputs.at(next++), value, cat(role, ' ', name));
  }
  EXPECT_EQ(next, results.size());
  for (const auto& [name, value] : golden["final_weight"])
    expect_near(outcome.variables.at("layer/" + name), value, name);
}

TEST(Nntrainer, EveryGoldenFileIsReproduced) {
  const char* data = std::getenv("LOCKSTEP_TEST_DATA");
  if (data == nullptr) GTEST_SKIP() << "set LOCKSTEP_TEST_DATA to a folder that holds nntrainer/cases.json";
  const std::filesystem::path folder = std::filesystem::path(data) / "nntrainer";
  const Json cases = Json::parse(read_text(folder / "cases.json"))["cases"];
  EXPECT_EQ(cases.size(), 47U);
  for (const Json& entry : cases) {
    for (const Machine& machine : {Machine(), judge()}) {
      SCOPED_TRACE(entry["name"].get<std::string>() + " on " + machine.device);
      check_case(folder, entry, machine);
    }
  }
}

}  // namespace
}  // namespace lockstep::test
