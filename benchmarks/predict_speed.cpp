// The median time of Predictor::predict on one batch, as a line of JSON for compare.py and runtimes.py.

#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>

#include "lockstep/distributed.h"
#include "lockstep/predictor.h"

namespace lockstep {
namespace {

/// Integers are all 1, which is a valid id and masks nothing.
Dataset random_batch(const Predictor& predictor, std::int64_t rows, std::int64_t length) {
  std::mt19937 engine(0);  // NOLINT(bugprone-random-generator-seed): the same input every time
  std::vector<data::NamedArray> features;
  for (const data::Column& input : predictor.inputs()) {
    Dims dims = input.dims;
    dims.insert(dims.begin(), rows);
    std::ranges::replace(dims, -1, length);
    Array values(DType::float32, dims);
    for (float& value : values.values<float>())
      value = is_floating(input.dtype) ? std::uniform_real_distribution<float>()(engine) : 1;
    features.push_back({input.name, values.cast(input.dtype)});
  }
  return data::from_arrays(std::move(features)).batch(rows);
}

void measure(const std::string& model, std::int64_t rows, std::int64_t length, double seconds) {
  using Clock = std::chrono::steady_clock;
  const Predictor predictor = Predictor::load(model);
  const Dataset batch = random_batch(predictor, rows, length);
  predictor.predict(batch);
  std::vector<double> times;
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  while (Clock::now() < end || times.size() < 3) {
    const Clock::time_point start = Clock::now();
    predictor.predict(batch);
    times.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("{\"peer\": \"Lockstep\", \"step_ms\": %g, \"peak_mb\": %ld}\n", times[times.size() / 2] * 1e3,
              usage.ru_maxrss / 1024);
}

}  // namespace
}  // namespace lockstep

int main(int argc, char** argv) {
  std::string model;
  std::int64_t rows = 1, length = 128;
  double seconds = 3;
  CLI::App app("Times the predictions of a model.");
  app.add_option("model", model, "A Keras or ONNX file, or a model directory")->required();
  app.add_option("batch", rows)->check(CLI::PositiveNumber);
  app.add_option("--length", length, "Of each axis that the model leaves open");
  app.add_option("--seconds", seconds);
  CLI11_PARSE(app, argc, argv);
  return lockstep::run_main([&] { lockstep::measure(model, rows, length, seconds); });
}
