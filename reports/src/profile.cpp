#include "lockstep/detail/profile.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "lockstep/detail/files.h"
#include "lockstep/detail/model_directory.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/text_table.h"

namespace lockstep::detail::inline libreports {
namespace {

constexpr std::size_t kLoggedLines = 22;

std::string figure(double value) {
  if (value == 0 || !std::isfinite(value)) return "-";
  return value < 100 ? rounded_text(value, 3) : cat(std::llround(value));
}

/// The launches of a step that differ in nothing that the table shows.
struct Line {
  double launches = 0, nanoseconds = 0, flops = 0, bytes = 0;
};

std::string first_lines(const std::string& text, std::size_t count) {
  const auto end = std::ranges::find_if(text, [&](char c) { return c == '\n' && --count == 0; });
  return end == text.end() ? text : std::string(text.begin(), end + 1);
}

std::string profile_table(const Profile& profile) {
  const auto& [plan, totals] =
      *std::ranges::max_element(profile.by_plan, {}, [](const auto& entry) { return entry.second.steps; });
  const std::int64_t batch = plan.first;
  const std::int64_t steps = std::max<std::int64_t>(totals.steps - 1, 1);
  const auto per_step = [&](std::int64_t total) {
    return static_cast<double>(total) / static_cast<double>(steps);
  };
  const double step_time = per_step(totals.step_nanoseconds);

  std::map<TableRow, Line> lines;
  double outside = step_time;
  for (std::size_t index = 0; index < totals.nanoseconds.size(); ++index) {
    const KernelReport& kernel = totals.plan.kernels[index];
    Line& line =
        lines[{kernel.name, kernel.layer + (kernel.backward ? " (gradient)" : ""), kernel.implementation}];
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

}  // namespace

std::string trace_events(const Profile& profile, int rank, std::int64_t clock_shift) {
  std::string text;
  const auto add = [&](nlohmann::json event) {
    event["pid"] = 0;
    event["tid"] = rank;
    text += json_line(event) + ",\n";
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
  for (const Profile::Step& step : profile.latest) {
    add_span(cat("step ", step.number), step.start, step.end, {{"batch", step.plan.first}});
    for (const KernelTime& launch : step.launches) {
      const KernelReport& kernel = profile.by_plan.at(step.plan).plan.kernels[launch.kernel];
      add_span(kernel.name, launch.start, launch.end,
               {{"layer", kernel.layer},
                {"ops", join(kernel.ops)},
                {"flops", kernel.flops},
                {"bytes", kernel.bytes}});
    }
  }
  return text;
}

std::string write_profile(const std::filesystem::path& model_dir, const Profile& profile,
                          const std::string& events) {
  const std::filesystem::path table_file = model_dir / "profile.txt", trace_file = model_dir / "profile.json";
  for (const auto& file : {table_file, trace_file}) require_replaceable(file);
  const std::string table = profile_table(profile);
  write_file(table_file, table);
  write_file(trace_file, cat(R"({"traceEvents": [)", '\n', events.substr(0, events.rfind(',')), "\n]}\n"));
  return cat(first_lines(table, kLoggedLines), "the whole table is ", table_file, ", and the trace ",
             trace_file);
}

}  // namespace lockstep::detail::inline libreports
