#include "views/dashboards.h"

#include "lockstep/detail/files.h"
#include "lockstep/detail/log.h"
#include "storage/model_directory.h"
#include "views/report.h"

namespace lockstep::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kReportPeriod(30);

}  // namespace

// A step's samples are drawn after its checkpoint, so those of `step` may not have been added yet.
Dashboards::Dashboards(fs::path model_dir, std::int64_t step)
    : model_dir_(std::move(model_dir)), first_step_(step), next_sample_(step) {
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

Dashboards::~Dashboards() {
  with_events([&] { add_new_samples(); });
  write_report();
}

void Dashboards::add(std::string_view mode, std::int64_t step, const Metrics& metrics) {
  if (report_is_due_) write_report();
  if (step < first_step_) return;  // an earlier checkpoint scored again; TensorBoard would draw a line back
  with_events([&] {
    for (const auto& [name, value] : metrics) {
      if (name != "global_step") (mode == "eval" ? runs_->eval : runs_->train).add_scalar(step, name, value);
    }
    add_new_samples();
  });
}

void Dashboards::add(std::int64_t step, const SummaryValues& summaries) {
  with_events([&] {
    for (const auto& [name, value] : summaries.scalars)
      runs_->train.add_scalar(step, "summary/" + name, value);
    for (const auto& [name, histogram] : summaries.histograms)
      runs_->train.add_histogram(step, "summary/" + name, histogram);
  });
}

void Dashboards::sync() {
  with_events([&] {
    add_new_samples();
    for (EventWriter* run : {&runs_->train, &runs_->eval, &runs_->samples}) run->sync();
  });
  report_is_due_ = Clock::now() - reported_ >= kReportPeriod;
}

void Dashboards::with_events(const std::function<void()>& work) {
  try {
    if (runs_) work();
  } catch (const std::exception& error) {
    runs_.reset();
    warn("training goes on without TensorBoard's events: ", error.what());
  }
}

void Dashboards::add_new_samples() {
  for (const auto& [step, file] : sample_files(model_dir_)) {
    if (step < next_sample_) continue;
    runs_->samples.add_png(step, "samples", read_file(file));
    next_sample_ = step + 1;
  }
}

void Dashboards::write_report() {
  try {
    const fs::path file = model_dir_ / "report.html";
    if (!is_replaceable(file)) fail("Lockstep did not write ", file, ", and leaves it alone");
    write_file(file, report_of(model_dir_));
  } catch (const std::exception& error) {
    warn("report.html is not up to date: ", error.what());
  }
  reported_ = Clock::now();
  report_is_due_ = false;
}

}  // namespace lockstep::detail
