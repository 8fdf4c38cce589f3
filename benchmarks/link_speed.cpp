// Measures the network as training uses it. Launch it with one rank on each of two hosts.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

#include "lockstep/detail/exchange.h"
#include "lockstep/detail/text.h"
#include "lockstep/distributed.h"

namespace lockstep::detail {
namespace {

double median_seconds(int repeats, const std::function<void()>& work) {
  std::vector<double> times;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    work();
    times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void measure() {
  Communicator& ranks = *world();
  Exchange* const exchange = ranks.exchange();
  if (size_of(ranks) != 2 || exchange->placement().host.count != 2)
    reject("expected one rank on each of two hosts");

  std::vector<float> values(4'000'000);
  const double latency = median_seconds(501, [&] {
    ranks.all_reduce(reinterpret_cast<std::byte*>(values.data()), 1, DType::float32, Combiner::sum, {});
  });
  // Between two hosts, each sends as many bytes as it sums.
  const double transfer = median_seconds(5, [&] {
    exchange->start_sum(values.data(), std::ssize(values), {2}, false, {});
    exchange->finish({});
  });
  const double megabytes = static_cast<double>(values.size() * sizeof(float)) / 1e6;
  if (rank_of(ranks) != 0) return;
  std::puts(cat("--latency-us ", rounded_text(latency * 1e6, 3), " --megabytes-per-second ",
                rounded_text(megabytes / transfer, 3))
                .c_str());
}

}  // namespace
}  // namespace lockstep::detail

int main() { return lockstep::run_main(lockstep::detail::measure); }
