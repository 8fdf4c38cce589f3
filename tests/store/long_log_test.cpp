// That a resume and the report read only the end of a long log.

#include "lockstep/detail/dashboards.h"
#include "support/command.h"
#include "support/model_files.h"
#include "support/scratch_dir.h"

namespace lockstep::test {
namespace {

namespace fs = std::filesystem;
using detail::MetricsLog;

Metrics loss_of(double value) {
  Metrics metrics;
  metrics["loss"] = value;
  return metrics;
}

/// How many steps a log or an event file has.
int steps_in(const fs::path& file) { return occurrences(read_text(file), "loss"); }

class LongLog : public testing::Test {
 protected:
  /// The log has 6,000 steps whose loss is the step, and is long enough for a summary at step 5,000.
  LongLog() {
    MetricsLog log(dir_.path(), 0);
    log.add_listener(detail::make_dashboards(dir_.path(), 0, log.summary()));
    for (int step = 1; step <= 6000; ++step) {
      log.append("train", step, loss_of(step));
      log.append(step, {.scalars = {{std::string(2000, 'x'), 0}}});
      if (step == 5000) log.checkpointed(step);
    }
  }
  std::vector<detail::LoggedCurve::Point> curve_after_resume(std::int64_t step) const {
    return MetricsLog(dir_.path(), step).summary().curves.at("loss").at("train").points;
  }
  /// Changes the first line's loss in place, which only reading that line would notice.
  void forge_first_line() const {
    std::fstream(dir_ / "metrics.jsonl").seekp(read_text(dir_ / "metrics.jsonl").find("1.0")) << "9.0";
  }

  ScratchDir dir_;
};

TEST_F(LongLog, AResumeReadsOnFromTheSummary) {
  forge_first_line();
  const auto curve = curve_after_resume(5600);
  ASSERT_EQ(curve.size(), 700);
  for (int point = 0; point < 700; ++point) {
    ASSERT_EQ(curve[point].step, 8 * (point + 1));
    ASSERT_NEAR(curve[point].value, 8 * point + 4.5, 1e-9);
  }
  EXPECT_EQ(training_log(dir_.path())["step"].size(), 5600);
}

TEST_F(LongLog, ASummaryThatDoesNotFitIsMadeAgain) {
  forge_first_line();
  const std::string summary = read_text(dir_ / ".log-summary");
  std::string flipped = summary;
  for (const std::size_t at : {999, 1000, 1001}) flipped[at] ^= 1;
  for (const std::string& damaged : {summary.substr(0, 999), flipped, std::string()}) {
    dir_.write(".log-summary", damaged);
    EXPECT_EQ(curve_after_resume(5600).front().value, 5.5);
  }
  dir_.write(".log-summary", summary);
  dir_.write("metrics.jsonl", "my note\n" + read_text(dir_ / "metrics.jsonl"));
  EXPECT_EQ(curve_after_resume(5600).front().value, 5.5);
}

TEST_F(LongLog, AResumeBeforeTheSummaryDropsLaterLinesAndEventsButNotThoseOfACopy) {
  const fs::path events = dir_ / "tensorboard/train";
  ASSERT_EQ(names_in(events).size(), 2);
  fs::create_hard_link(dir_ / "metrics.jsonl", dir_ / "copy");
  EXPECT_EQ(curve_after_resume(100).size(), 100);
  EXPECT_EQ(steps_in(dir_ / "metrics.jsonl"), 100);
  EXPECT_EQ(steps_in(dir_ / "copy"), 6000);
  detail::make_dashboards(dir_.path(), 100, {});
  int kept = 0;
  for (const std::string& name : names_in(events)) kept += steps_in(events / name);
  EXPECT_EQ(kept, 100);
}

TEST(LogSummaries, OneOfVersion1StillOpens) {
  const detail::LogSummary summary = detail::LogSummary::load(fs::path(FIXTURES) / "log_summary");
  EXPECT_EQ(summary.last_step, 2);
  EXPECT_EQ(summary.curves.at("loss").at("eval").points.at(0).value, 0.5);
}

}  // namespace
}  // namespace lockstep::test
