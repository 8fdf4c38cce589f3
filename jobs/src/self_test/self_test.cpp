// Under mpirun, rank 0 checks the ops and all ranks train together, which checks the collectives.

#include "self_test/self_test.h"

#include <algorithm>
#include <cmath>

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/devices.h"
#include "lockstep/detail/op_check.h"
#include "lockstep/detail/text.h"
#include "lockstep/distributed.h"
#include "self_test/training_check.h"

namespace lockstep::detail::inline libjobs {
namespace {

constexpr double kTimedSeconds = 1, kLongestStepSeconds = 5;
/// Its square is just above 2^31.
constexpr std::int64_t kLargeSide = 46'400;
constexpr double kDnnGigaflops = 0.135, kSmallGanGigaflops = 3.53, kFullGanGigaflops = 255;

constexpr GanSizes kSmallGan{32, 16, 16, 64}, kFullGan{64, 128, 64, 64};

using NamedPrecision = std::pair<std::string_view, Precision>;
constexpr std::array<NamedPrecision, 3> kPrecisions = {{{"float32", Precision::float32},
                                                        {"tf32", Precision::tf32},
                                                        {"mixed_bfloat16", Precision::mixed_bfloat16}}};

struct Part {
  enum class Kind : std::uint8_t { ops, indices, training, timing };

  std::string name;
  Kind kind;
  Workload workload = {};
  double gigaflops = 0;  ///< of a step, if a slow device should leave the part out
};

Workload timed_dnn() { return classifier_workload({256, 128, 64}, 28, 128, optimizers::adam()); }

Workload timed_gan(GanSizes sizes) {
  return gan_workload(sizes, optimizers::adam({.learning_rate = 2e-4, .beta_1 = 0.5}));
}

/// A fast device spends the small classifier's step mostly waiting, so it gets a larger model too.
double seconds_per_gigaflop_on(const std::string& device) {
  const auto rate_of = [&](const Workload& workload, double gigaflops) {
    return seconds_of_step(workload, device, Precision::float32, kTimedSeconds / 10) / gigaflops;
  };
  const double rate = rate_of(timed_dnn(), kDnnGigaflops);
  return agree(*world(), [&] { return rate * kSmallGanGigaflops > 1; })
             ? rate
             : rate_of(timed_gan(kSmallGan), kSmallGanGigaflops);
}

std::vector<Part> all_parts() {
  using enum Part::Kind;
  // With plain SGD, an update is the gradient itself.
  const Optimizer sgd = optimizers::sgd({.learning_rate = 0.0123});
  return {{"ops", ops},
          {"classifier", training, classifier_workload({128, 16}, 12, 24, sgd)},
          // Ranks exchange the rows of a small batch, and the gradients of a large one.
          {"large_batch", training, classifier_workload({128, 16}, 12, 96, sgd)},
          {"gan", training, gan_workload({32, 2, 2, 8}, sgd)},
          {"resnet", training, resnet_workload({16, 8, 1, 10, 8}, sgd)},
          {"transformer", training, transformer_workload({12, 2, 8, 19, 4}, sgd)},
          {"gan_full", training, gan_workload(kFullGan, sgd), kFullGanGigaflops},
          {"resnet_full", training, resnet_workload({224, 64, 4, 1000, 32}, sgd), 400},
          {"transformer_full", training, transformer_workload({1024, 12, 64, 50257, 2}, sgd), 700},
          {"indices", indices, {}, kFullGanGigaflops},
          {"dnn_speed", timing, timed_dnn()},
          {"gan_small_speed", timing, timed_gan(kSmallGan), kSmallGanGigaflops},
          {"gan_full_speed", timing, timed_gan(kFullGan), kFullGanGigaflops}};
}

std::span<const NamedPrecision> precisions_of(const Part& part) {
  return std::span(kPrecisions).first(part.kind == Part::Kind::indices ? 1 : kPrecisions.size());
}

/// Each case runs a launch at a time, so that an error names its kernel, and then often enough to be
/// replayed.
Finding check_ops(const std::string& device, Precision precision) {
  const double tolerance = precision == Precision::float32 ? 1e-4
                           : precision == Precision::tf32  ? 1e-2
                                                           : 5e-2;
  std::string text;
  for (const bool in_graphs : {false, true}) {
    OpCheck check(make_target(device, world()->thread_share(), {},
                              {.switches = {.cuda_graphs = in_graphs}, .precision = precision}));
    const OpCheck::Result result = check.run(tolerance, in_graphs ? 3 : 1);
    text = cat(counted(std::ssize(check.plans()), "case"), " against the float64 reference, largest error ",
               rounded_text(result.largest_error, 2));
    if (!result.faults.empty()) return {false, cat(text, "\n    ", join(result.faults, "\n    "))};
  }
  return {true, text};
}

Finding check_indices(const std::string& device) {
  const std::int64_t wrong = wrong_rows_of_square(make_target(device, world()->thread_share()), kLargeSide);
  return {wrong == 0,
          cat(counted(wrong, "wrong row"), " in a tensor of ", kLargeSide * kLargeSide, " elements")};
}

class SelfTest {
 public:
  SelfTest(std::string device, std::vector<std::string> only, std::function<void(const std::string&)> print)
      : device_(std::move(device)),
        trusted_(device_ == "cpu" ? "reference" : "cpu"),
        only_(std::move(only)),
        print_(std::move(print)) {}

  bool run() {
    std::vector<std::string> not_run;
    for (const Part& part : all_parts()) {
      training_.reset();
      for (const auto& [precision_name, precision] : precisions_of(part)) {
        const std::string name = cat(part.name, ':', precision_name);
        if (!only_.empty() && std::ranges::count(only_, part.name) + std::ranges::count(only_, name) == 0)
          continue;
        is_broken_ ? not_run.push_back(name) : report(name, part, precision);
      }
    }
    if (!not_run.empty())
      print_(cat("  the device needs a new process for the rest: --only=", join(not_run, ","), '\n'));
    return passed_;
  }

 private:
  void report(const std::string& name, const Part& part, Precision precision) {
    Finding finding;
    try {
      if (const double seconds = only_.empty() ? expected_seconds(part) : 0;
          agree(*world(), [&] { return seconds > kLongestStepSeconds; }))
        return print_(
            cat("  ", name, ": skipped, since a step would take about ", std::lround(seconds), " s\n"));
      finding = check(part, precision);
    } catch (const Error& error) {
      if (world()->rank().count > 1) throw;  // the others may be waiting in a collective
      finding = {false, error.what()};
    }
    const bool passed = !agree(*world(), [&] { return !finding.passed; });
    print_(cat("  ", name, ": ", passed ? "ok" : "FAILED", ", ", finding.text, '\n'));
    passed_ &= passed;
    if (!passed) is_broken_ = agree(*world(), [&] { return !answers(); });
  }

  Finding check(const Part& part, Precision precision) {
    if (part.kind == Part::Kind::timing)
      return {true,
              cat(rounded_text(seconds_of_step(part.workload, device_, precision, kTimedSeconds) * 1e3, 3),
                  " ms a step")};
    if (part.kind == Part::Kind::training) {
      if (!training_) training_.emplace(part.workload, trusted_);
      return training_->run(device_, precision);
    }
    Finding finding{true, ""};
    on_first_rank(*world(), [&] {
      finding = part.kind == Part::Kind::ops ? check_ops(device_, precision) : check_indices(device_);
    });
    return finding;
  }

  double expected_seconds(const Part& part) {
    if (part.gigaflops == 0) return 0;
    const std::string& slowest = part.kind == Part::Kind::training && device_ == "cpu" ? trusted_ : device_;
    if (!seconds_per_gigaflop_.contains(slowest))
      seconds_per_gigaflop_[slowest] = seconds_per_gigaflop_on(slowest);
    return seconds_per_gigaflop_.at(slowest) * part.gigaflops;
  }

  /// After some errors, a GPU fails every call until the process ends.
  bool answers() const {
    try {
      return make_target(device_, 1).device->allocate(1) != nullptr;
    } catch (const Error&) {
      return false;
    }
  }

  std::string device_, trusted_;
  std::vector<std::string> only_;
  std::function<void(const std::string&)> print_;
  std::optional<TrainingCheck> training_;  ///< of the current part
  std::map<std::string, double> seconds_per_gigaflop_;
  bool passed_ = true, is_broken_ = false;
};

}  // namespace

void require_self_test_parts(const std::vector<std::string>& parts) {
  const std::vector<Part> all = all_parts();
  for (const std::string& given : parts) {
    const std::string name = given.substr(0, given.find(':'));
    const auto part = std::ranges::find(all, name, &Part::name);
    if (part == all.end()) reject("the self-test has no part '", name, "'; ", suggest(name, names_of(all)));
    std::vector<std::string> known;
    for (const NamedPrecision& precision : precisions_of(*part))
      known.push_back(cat(name, ':', precision.first));
    if (given != name && std::ranges::count(known, given) == 0)
      reject("the self-test has no part '", given, "'; ", suggest(given, known));
  }
}

bool self_test(const std::string& device, const std::vector<std::string>& only,
               const std::function<void(const std::string&)>& print) {
  return SelfTest(device, only, print).run();
}

}  // namespace lockstep::detail::inline libjobs
