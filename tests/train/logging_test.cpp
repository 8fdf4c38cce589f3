#include "support/models.h"

namespace lockstep::test {
namespace {

class Logging : public testing::Test {
 protected:
  Logging() {
    set_log_handler([this](LogLevel level, std::string_view text) { (logged_[level] += text) += '\n'; });
    testing::internal::CaptureStderr();
  }
  ~Logging() override {
    set_log_handler({});
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  }

  /// Trains on a table that has a title, which is noted, and a row without a label, which is warned of.
  void train(bool quiet) {
    dir_.write("t.csv", "Sales\nx,z,y\n1,5,a\n2,6,b\n3,7,\n4,8,a\n");
    RunConfig config = config_in(dir_ / "m");
    config.quiet = quiet;
    DnnClassifier({.hidden_units = {2}, .label = "y"}, config)
        .train(data::csv(dir_ / "t.csv").batch(2), {.steps = 2});
  }

  ScratchDir dir_;
  std::map<LogLevel, std::string> logged_;
};

TEST_F(Logging, TheHandlerGetsProgressAndWarningsApart) {
  train(false);
  EXPECT_TRUE(mentions(logged_[LogLevel::info], {"above the table", "training to step 2", "reached step 2"}));
  EXPECT_TRUE(
      logged_[LogLevel::warning].starts_with("column 'y' of 4 rows: 1 of 4 (25%) labels are missing"));
}

TEST_F(Logging, AQuietRunOnlyWarns) {
  train(true);
  EXPECT_EQ(logged_[LogLevel::info], "");
  EXPECT_TRUE(mentions(logged_[LogLevel::warning], {"labels are missing"}));
}

TEST_F(Logging, RunMainLogsItsFailure) {
  EXPECT_EQ(run_main([] { throw InputError("no such file"); }), 2);
  EXPECT_EQ(logged_[LogLevel::error], "no such file\n");
}

}  // namespace
}  // namespace lockstep::test
