// Counts the collectives of a job's step at several rank counts, with a fixed batch per rank, and projects
// its efficiency. Nothing is launched: it compiles rank 0's plan and plays that against a model of the
// network.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <deque>
#include <nlohmann/json.hpp>

#include "lockstep/detail/text.h"
#include "lockstep/distributed.h"
#include "lockstep/job.h"

namespace lockstep::detail {
namespace {

using nlohmann::json;

struct Options {
  std::string job;
  std::vector<std::string> overrides;
  std::vector<int> ranks = {2, 8, 64, 512};
  int ranks_per_host = 8;
  std::int64_t rows = 64;
  double step_ms = 0, latency_us = 0, link_megabytes = 0, memory_megabytes = 5000;
};

/// One step on a rank. A kernel takes time by its arithmetic, and the ranks of a host share one full-duplex
/// link.
class Timeline {
 public:
  Timeline(const Options& options, int ranks, int hosts, bool overlap)
      : ranks_(ranks),
        hosts_(hosts),
        overlap_(overlap),
        latency_(options.latency_us / 1e6),
        per_link_byte_(1e-6 / options.link_megabytes),
        per_memory_byte_(1e-6 / options.memory_megabytes) {}

  double seconds(const json& plan, double seconds_per_flop) {
    for (const json& kernel : plan.at("kernels")) {
      now_ += kernel.at("flops").get<double>() * seconds_per_flop;
      play(kernel.at("name"), kernel.at("bytes"));
    }
    return now_;
  }

 private:
  void play(const std::string& name, double bytes) {
    const double on_host = ranks_ / hosts_;
    const double gathered = bytes * on_host * (ranks_ - on_host);
    if (name == "sum_on_host" || name == "publish") {
      now_ += bytes * per_memory_byte_;
    } else if (name == "gather_on_host") {
      now_ += bytes * on_host * per_memory_byte_;
    } else if (name == "start_sum") {
      start(bytes * on_host * 2 * (1 - 1 / hosts_));
    } else if (name == "start_gather") {
      start(gathered);
    } else if (name == "finish") {
      now_ = std::max(now_, arrivals_.front());
      arrivals_.pop_front();
    } else if (name == "all_reduce") {
      now_ += 2 * bytes * per_memory_byte_;
      wait_for(2 * std::ceil(std::log2(hosts_)), bytes);  // up a tree and down again
    } else if (name == "all_gather") {
      wait_for(1, gathered);
    } else if (name == "all_to_all") {
      wait_for(1, bytes);  // an upper bound for a roll, in which most rows stay
    }
  }

  void start(double bytes) {
    link_free_ = std::max(link_free_, now_) + bytes * per_link_byte_;
    arrivals_.push_back(link_free_ + 2 * latency_);
    if (!overlap_) now_ = arrivals_.back();
  }

  void wait_for(double hops, double bytes) {
    if (hosts_ == 1) return;
    if (link_free_ > now_) link_free_ += hops * bytes * per_link_byte_;
    now_ += hops * (latency_ + bytes * per_link_byte_);
  }

  double ranks_, hosts_;
  bool overlap_;
  double latency_, per_link_byte_, per_memory_byte_;
  double now_ = 0, link_free_ = 0;
  std::deque<double> arrivals_;
};

json plan_for(const Options& options, int ranks, int hosts) {
  std::vector<std::string> overrides = options.overrides;
  overrides.push_back(cat("train.batch_size=", options.rows * ranks));
  json plan = json::parse(
      Job(options.job, overrides, single_process()).explain({.ranks = ranks, .hosts = hosts}).json());
  if (const std::int64_t batch = plan.at("batch_size"); batch != options.rows * ranks) {
    reject(counted(ranks, "rank"), " need a batch of ", options.rows * ranks, " rows, but the data has only ",
           batch);
  }
  return plan;
}

void report(const Options& options) {
  const bool projects = options.step_ms > 0;
  const double step = options.step_ms / 1e3;
  const double seconds_per_flop = projects ? step / plan_for(options, 1, 1).at("flops").get<double>() : 0;
  std::puts(projects ? "| Ranks | Hosts | Collectives | Given to them by a rank | Of that, between hosts in "
                       "the background | "
                       "Projected efficiency | The same with no overlap |\n|---|---|---|---|---|---|---|"
                     : "| Ranks | Hosts | Collectives | Given to them by a rank | Of that, between hosts in "
                       "the background |\n|---|---|---|---|---|");
  for (const int ranks : options.ranks) {
    const int hosts = std::max(1, ranks / options.ranks_per_host);
    if (hosts > 1 && ranks % options.ranks_per_host != 0)
      reject(ranks, " ranks do not fill hosts of ", options.ranks_per_host);
    const json plan = plan_for(options, ranks, hosts);
    std::int64_t bytes = 0;
    std::int64_t background = 0;
    for (const json& call : plan.at("collectives")) {
      bytes += call.at("bytes").get<std::int64_t>();
      if (call.at("name").get<std::string>().starts_with("start_"))
        background += call.at("bytes").get<std::int64_t>();
    }
    std::string line = cat("| ", ranks, " | ", hosts, " | ", plan.at("collectives").size(), " | ",
                           bytes_text(bytes), " | ", bytes_text(background), " |");
    for (const bool overlap : {true, false}) {
      if (projects)
        line += cat(' ',
                    std::lround(100 * step /
                                Timeline(options, ranks, hosts, overlap).seconds(plan, seconds_per_flop)),
                    "% |");
    }
    std::puts(line.c_str());
  }
}

void describe(CLI::App& app, Options& options) {
  const CLI::Validator& positive = CLI::PositiveNumber;
  app.option_defaults()->always_capture_default();
  app.add_option("job", options.job, "A job file")->required();
  app.add_option("overrides", options.overrides, "key=value");
  app.add_option("--ranks", options.ranks, "Rank counts")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(positive);
  app.add_option("--ranks-per-host", options.ranks_per_host)->check(positive);
  app.add_option("--rows", options.rows, "The batch of each rank")->check(positive);
  app.add_option("--memory-megabytes-per-second", options.memory_megabytes,
                 "Of a rank, through the shared window")
      ->check(positive);
  CLI::Option* latency =
      app.add_option("--latency-us", options.latency_us, "From link_speed")->check(positive);
  CLI::Option* link =
      app.add_option("--megabytes-per-second", options.link_megabytes, "From link_speed")->check(positive);
  app.add_option("--step-ms", options.step_ms, "One rank's step on that batch, for a projection")
      ->check(positive)
      ->needs(latency, link);
}

}  // namespace
}  // namespace lockstep::detail

int main(int argc, char** argv) {
  int usage_code = 0;
  const int code = lockstep::run_main([&] {
    lockstep::detail::Options options;
    CLI::App app("Counts a step's collectives and projects its efficiency on many ranks");
    describe(app, options);
    try {
      app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      usage_code = app.exit(error) == 0 ? 0 : 2;
      return;
    }
    report(options);
  });
  return std::max(code, usage_code);
}
