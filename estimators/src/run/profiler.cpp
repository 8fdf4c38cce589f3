#include "run/profiler.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "lockstep/detail/files.h"
#include "lockstep/detail/log.h"
#include "storage/model_directory.h"
#include "text_table.h"

namespace lockstep::detail {
namespace {

constexpr std::size_t kTracedSteps = 10;
constexpr std::size_t kLoggedLines = 22;

std::string figure(double value) {
  if (value == 0 || !std::isfinite(value)) return "-";
  return value < 100 ? rounded_text(value, 3) : cat(std::llround(value));
}

/// The launches of a step that differ in nothing that the table shows.
struct Line {
  double launches = 0, nanoseconds = 0, flops = 0, bytes = 0;
};

TableRow label_of(const KernelReport& kernel) {
  return {kernel.name, kernel.layer + (kernel.backward ? " (gradient)" : ""), kernel.implementation};
}

/// Every rank's text, in order.
std::string concatenated(Communicator& communicator, const std::string& own) {
  const std::int64_t size = std::ssize(own);
  Dims sizes(communicator.rank().count);
  communicator.all_gather(reinterpret_cast<const std::byte*>(&size),
                          reinterpret_cast<std::byte*>(sizes.data()), Dims(sizes.size(), sizeof size), {});
  Dims sent(sizes.size());
  sent.front() = size;
  if (communicator.rank().index != 0) std::ranges::fill(sizes, 0);
  std::string all(std::reduce(sizes.begin(), sizes.end()), ' ');
  communicator.all_to_all(reinterpret_cast<const std::byte*>(own.data()), sent,
                          reinterpret_cast<std::byte*>(all.data()), sizes, {});
  return all;
}

/// What turns this rank's clock into rank 0's, within the latency of a collective.
std::int64_t shift_to_first_clock(Communicator& communicator) {
  std::int64_t first = 0;
  communicator.all_reduce(reinterpret_cast<std::byte*>(&first), 1, DType::int64, Combiner::sum, {});
  const std::int64_t own = first = KernelTime::now();
  communicator.broadcast(std::as_writable_bytes(std::span(&first, 1)), 0, {});
  return first - own;
}

std::string first_lines(const std::string& text, std::size_t count) {
  const auto end = std::ranges::find_if(text, [&](char c) { return c == '\n' && --count == 0; });
  return end == text.end() ? text : std::string(text.begin(), end + 1);
}

}  // namespace

std::vector<KernelTime>& Profiler::begin_step(std::int64_t number, std::int64_t batch) {
  if (const auto [totals, fresh] = by_batch_.try_emplace(batch); fresh)
    totals->second.plan = program_.compile(batch);
  if (latest_.size() == kTracedSteps) latest_.pop_front();
  return latest_.emplace_back(number, batch, KernelTime::now()).launches;
}

void Profiler::end_step() {
  TimedStep& step = latest_.back();
  step.end = KernelTime::now();
  Totals& totals = by_batch_.at(step.batch);
  // A plan's first step touches its memory for the first time, so the second replaces it.
  if (totals.steps++ < 2) {
    totals.nanoseconds.assign(totals.plan.kernels.size(), 0);
    totals.step_nanoseconds = 0;
  }
  for (const KernelTime& launch : step.launches)
    totals.nanoseconds[launch.kernel] += launch.end - launch.start;
  totals.step_nanoseconds += step.end - step.start;
}

std::string Profiler::table_text() const {
  const auto& [batch, totals] =
      *std::ranges::max_element(by_batch_, {}, [](const auto& entry) { return entry.second.steps; });
  const std::int64_t steps = std::max<std::int64_t>(totals.steps - 1, 1);
  const auto per_step = [&](std::int64_t total) {
    return static_cast<double>(total) / static_cast<double>(steps);
  };
  const double step_time = per_step(totals.step_nanoseconds);

  std::map<TableRow, Line> lines;
  double outside = step_time;
  for (std::size_t index = 0; index < totals.nanoseconds.size(); ++index) {
    const KernelReport& kernel = totals.plan.kernels[index];
    Line& line = lines[label_of(kernel)];
    line.launches += 1;
    line.nanoseconds += per_step(totals.nanoseconds[index]);
    line.flops += kernel.flops;
    line.bytes += static_cast<double>(kernel.bytes);
    outside -= per_step(totals.nanoseconds[index]);
  }
  lines[{"between kernels", "waiting for input, hooks, agreement", "-"}].nanoseconds = outside;

  std::vector<std::pair<TableRow, Line>> sorted(lines.begin(), lines.end());
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const auto& entry) { return entry.second.nanoseconds; });
  std::vector<TableRow> rows = {
      {"ms", "%", "launches", "GFLOP/s", "GB/s", "kernel", "layer", "implementation"}};
  for (const auto& [label, line] : sorted) {
    rows.push_back({figure(line.nanoseconds / 1e6), figure(100 * line.nanoseconds / step_time),
                    figure(line.launches), figure(line.flops / line.nanoseconds),
                    figure(line.bytes / line.nanoseconds)});
    rows.back().insert(rows.back().end(), label.begin(), label.end());
  }
  return cat("a step of ", counted(batch, "row"), " takes ", figure(step_time / 1e6),
             " ms on rank 0, as the mean of ", counted(steps, "step"),
             ", without checkpoints and evaluations\n", text_table(rows));
}

// Chrome's trace format, in microseconds. Each event ends in a comma.
std::string Profiler::trace_events(int rank, std::int64_t clock_shift) const {
  std::string text;
  const auto add = [&](nlohmann::json event) {
    event["pid"] = 0;
    event["tid"] = rank;
    text += event.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + ",\n";
  };
  const auto add_span = [&](const std::string& name, std::int64_t start, std::int64_t end,
                            nlohmann::json notes) {
    add({{"ph", "X"},
         {"name", name},
         {"ts", static_cast<double>(start + clock_shift) / 1e3},
         {"dur", static_cast<double>(end - start) / 1e3},
         {"args", std::move(notes)}});
  };
  add({{"ph", "M"}, {"name", "thread_name"}, {"args", {{"name", cat("rank ", rank)}}}});
  for (const TimedStep& step : latest_) {
    add_span(cat("step ", step.number), step.start, step.end, {{"batch", step.batch}});
    for (const KernelTime& launch : step.launches) {
      const KernelReport& kernel = by_batch_.at(step.batch).plan.kernels[launch.kernel];
      add_span(kernel.name, launch.start, launch.end,
               {{"layer", kernel.layer},
                {"ops", join(kernel.ops)},
                {"flops", kernel.flops},
                {"bytes", kernel.bytes}});
    }
  }
  return text;
}

void Profiler::report(const Session& session) const {
  if (latest_.empty()) return;
  Communicator& ranks = session.communicator();
  const std::string events =
      concatenated(ranks, trace_events(ranks.rank().index, shift_to_first_clock(ranks)));
  session.on_first_rank([&] {
    const std::filesystem::path& folder = session.config().model_dir;
    const std::string table = table_text();
    for (const char* name : {"profile.txt", "profile.json"}) require_replaceable(folder / name);
    write_file(folder / "profile.txt", table);
    write_file(folder / "profile.json",
               cat(R"({"traceEvents": [)", '\n', events.substr(0, events.rfind(',')), "\n]}\n"));
    if (session.speaks())
      log_line(first_lines(table, kLoggedLines), "the whole table is ", folder / "profile.txt",
               ", and the trace ", folder / "profile.json");
  });
}

}  // namespace lockstep::detail
