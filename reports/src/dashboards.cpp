#include "lockstep/detail/dashboards.h"

#include <chrono>
#include <optional>
#include <utility>

#include "lockstep/detail/files.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/model_directory.h"
#include "report.h"
#include "tensorboard.h"

namespace lockstep::detail::inline libreports {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kReportPeriod(30);

class Dashboards final : public LogListener {
 public:
  // A step's samples are drawn after its checkpoint, so those of `step` may not have been added yet.
  Dashboards(fs::path model_dir, std::int64_t step, const LogSummary& log)
      : model_dir_(std::move(model_dir)), log_(log), first_step_(step), next_sample_(step) {
    try {
      const fs::path folder = model_dir_ / "tensorboard";
      for (const auto& [at, file] : sample_files(model_dir_)) {
        if (at > step) fs::remove(file);  // as the log's lines of those steps are
      }
      runs_.emplace(Runs{{folder / "train", step}, {folder / "eval", step}, {folder / "samples", step - 1}});
    } catch (const std::exception& error) {
      warn("training goes on without TensorBoard's events: ", error.what());
    }
  }
  /// Writes the last report, however the run has ended.
  ~Dashboards() override {
    with_events([&] { add_new_samples(); });
    write_report();
  }

  void add(std::string_view mode, std::int64_t step, const Metrics& metrics) override {
    if (report_is_due_) write_report();
    if (step < first_step_) return;  // an earlier checkpoint scored again; TensorBoard would draw a line back
    with_events([&] {
      for (const auto& [name, value] : metrics) {
        if (name != "global_step")
          (mode == "eval" ? runs_->eval : runs_->train).add_scalar(step, name, value);
      }
      // A long run has many samples, so they are listed only when their folder has changed.
      std::error_code absent;
      const fs::file_time_type changed = fs::last_write_time(model_dir_ / "samples", absent);
      if (std::exchange(samples_changed_, changed) != changed) add_new_samples();
    });
  }

  void add(std::int64_t step, const SummaryValues& summaries) override {
    with_events([&] {
      for (const auto& [name, value] : summaries.scalars)
        runs_->train.add_scalar(step, "summary/" + name, value);
      for (const auto& [name, histogram] : summaries.histograms)
        runs_->train.add_histogram(step, "summary/" + name, histogram);
    });
  }

  /// The report waits for the log's next line, since it shows the checkpoint that follows this call.
  void sync() override {
    with_events([&] {
      add_new_samples();
      for (EventWriter* run : {&runs_->train, &runs_->eval, &runs_->samples}) run->sync();
    });
    report_is_due_ = Clock::now() - reported_ >= kReportPeriod;
  }

 private:
  using Clock = std::chrono::steady_clock;
  struct Runs {
    EventWriter train, eval, samples;
  };

  void with_events(const std::function<void()>& work) {
    try {
      if (runs_) work();
    } catch (const std::exception& error) {
      runs_.reset();
      warn("training goes on without TensorBoard's events: ", error.what());
    }
  }

  void add_new_samples() {
    for (const auto& [step, file] : sample_files(model_dir_)) {
      if (step < next_sample_) continue;
      runs_->samples.add_png(step, "samples", read_file(file));
      next_sample_ = step + 1;
    }
  }

  void write_report() {
    try {
      const fs::path file = model_dir_ / "report.html";
      if (!is_replaceable(file)) fail("Lockstep did not write ", file, ", and leaves it alone");
      write_file(file, report_of(model_dir_, log_));
    } catch (const std::exception& error) {
      warn("report.html is not up to date: ", error.what());
    }
    reported_ = Clock::now();
    report_is_due_ = false;
  }

  fs::path model_dir_;
  const LogSummary& log_;
  std::optional<Runs> runs_;  ///< empty after a failure
  std::int64_t first_step_, next_sample_;
  fs::file_time_type samples_changed_;
  bool report_is_due_ = false;
  Clock::time_point reported_ = Clock::now();
};

}  // namespace

std::unique_ptr<LogListener> make_dashboards(const fs::path& model_dir, std::int64_t step,
                                             const LogSummary& log) {
  return std::make_unique<Dashboards>(model_dir, step, log);
}

}  // namespace lockstep::detail::inline libreports
