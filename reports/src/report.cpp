#include "report.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>

#include "chart.h"
#include "lockstep/detail/checkpoints.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/model_directory.h"
#include "lockstep/detail/stored_job.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/yaml.h"

namespace lockstep::detail::inline libreports {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr std::size_t kMaxClasses = 50, kMaxSamples = 4;

constexpr const char* kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 1.6em; border-bottom: 1px solid #8884 }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(330px, 100%), 1fr)); gap: 1em 1.5em }
.samples { display: flex; flex-wrap: wrap; gap: 1em 1.5em }
figure { margin: 0 } figcaption { font-size: 13px; font-weight: 600; overflow-wrap: anywhere } figcaption span { display: inline-block; font-weight: 400; margin-left: .8em }
img { max-width: 100% } svg text { font-size: 13px; fill: currentColor; opacity: .7 } .grid { stroke: #8883 }
polyline { fill: none; stroke: currentColor; stroke-width: 1.6 } circle { fill: currentColor }
.train { color: #2b7bd6 } .eval { color: #e0701a } .summary { color: #2a9d6a }
code { overflow-wrap: anywhere } .wide, pre { overflow-x: auto } pre { background: #8882; padding: 1em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15em .7em; text-align: right } tr > th:first-child { text-align: left } td { border-top: 1px solid #8882 }
</style>
)";

struct LoggedEvaluation {
  Json metrics = Json::object();
  std::optional<std::int64_t> step;
};

std::optional<std::int64_t> served_step(const fs::path& model_dir) {
  const std::optional<Manifest> newest = newest_manifest(model_dir);
  if (!newest) return std::nullopt;
  const std::optional<EarlyStoppingState::Score>& best = newest->progress.early_stopping.best;
  return best ? best->step : newest->progress.step;
}

/// The last evaluation of the served step, or else of any.
LoggedEvaluation evaluation_to_show(const fs::path& model_dir, const LogSummary& log,
                                    std::optional<std::int64_t> served) {
  const auto found = served ? log.evaluations.find(*served) : log.evaluations.end();
  std::string line;
  std::getline(std::ifstream(model_dir / kLogFile)
                   .seekg(found != log.evaluations.end() ? found->second : log.last_evaluation),
               line);
  Json row = Json::parse(line, nullptr, false);
  if (!row.is_object() || !row["step"].is_number_integer()) return {};
  const std::int64_t step = row["step"];
  for (const char* key : {"mode", "step", "global_step"}) row.erase(key);
  return {row, step};
}

/// Text for an element or an attribute of HTML, which can be nothing but text there.
std::string escaped(std::string_view text) {
  return absl::StrReplaceAll(
      {text.data(), text.size()},
      {{"&", "&#38;"}, {"<", "&#60;"}, {">", "&#62;"}, {"\"", "&#34;"}, {"'", "&#39;"}});
}

std::string cell_text(const Json& value) {
  if (value.is_number_float()) return rounded_text(value, 4);
  return escaped(value.is_string() ? value.get<std::string>() : value.is_null() ? "undefined" : value.dump());
}

std::string section(std::string_view title, const std::string& contents) {
  return contents.empty() ? "" : cat("<h2>", escaped(title), "</h2>\n", contents, '\n');
}
std::string table(const std::string& rows) {
  return rows.empty() ? "" : cat("<div class='wide'><table>", rows, "</table></div>");
}
std::string figures(const std::string& items) {
  return items.empty() ? "" : cat("<div class='figures'>", items, "</div>");
}

std::string figures_table(const Json& evaluation) {
  std::string rows;
  for (const auto& [name, value] : evaluation.items()) {
    if (value.is_primitive()) rows += cat("<tr><th>", escaped(name), "<td>", cell_text(value));
  }
  return table(rows);
}

std::string evaluation_section(const LoggedEvaluation& evaluation, std::optional<std::int64_t> served) {
  if (!evaluation.step) return "";
  std::string note = "<p>This is the model that predict and export use.";
  if (evaluation.step != served)
    note = served ? cat("<p>predict and export use step ", *served, ", which has not been evaluated.") : "";
  return section(cat("Evaluation of step ", *evaluation.step), note + figures_table(evaluation.metrics));
}

std::string hash_note(const fs::path& model_dir, std::optional<std::int64_t> served) {
  const std::string hash = served ? checkpoint_hash(model_dir, *served) : "";
  return hash.empty() ? ""
                      : cat("<p>The variables of step ", *served, " have the hash <code>", escaped(hash),
                            "</code>.\n");
}

/// Those of training come first. A figure that was measured once is in the table.
std::string charts(const LogSummary& log) {
  std::string of_training;
  std::string others;
  for (const auto& [name, logged] : log.curves) {
    Curves curves;
    for (const auto& [mode, curve] : logged) curves[mode] = curve.points;
    if (curves.size() == 1 && curves.contains("eval") && curves.at("eval").size() == 1) continue;
    std::string legend;
    for (const auto& [mode, points] : curves) legend += cat("<span class='", mode, "'>", mode, "</span>");
    (curves.contains("train") ? of_training : others) += cat(
        "<figure><figcaption>", escaped(name), legend, "</figcaption>", line_chart(curves), "</figure>\n");
  }
  return figures(of_training + others);
}

std::string name_at(const Json& names, std::size_t id) {
  return id < names.size() ? cell_text(names[id]) : cat(id);
}

/// A cell is darker for a greater share of its row's sum, or of `whole` if that is given.
std::string matrix_table(const Json& matrix, const Json& names, std::string_view corner,
                         std::optional<double> whole = {}) {
  if (matrix.size() > kMaxClasses) return cat("<p>It has ", matrix.size(), " rows; see metrics.jsonl.");
  std::string rows = cat("<tr><th>", corner);
  for (std::size_t id = 0; id < matrix.size(); ++id) rows += "<th>" + name_at(names, id);
  for (std::size_t id = 0; id < matrix.size(); ++id) {
    rows += "<tr><th>" + name_at(names, id);
    double total = 0;
    for (const Json& count : matrix[id]) total += count.get<double>();
    total = whole.value_or(total);
    for (const Json& count : matrix[id]) {
      const std::int64_t shade = total > 0 ? std::llround(60 * std::sqrt(count.get<double>() / total)) : 0;
      rows += cat("<td style='background: rgb(43 123 214 / ", shade, "%)'>", cell_text(count));
    }
  }
  return table(rows);
}

std::string per_class_table(const Json& evaluation, const std::string& head) {
  constexpr std::size_t kMaxListed = 1000;
  constexpr std::array kFigures = {"precision", "recall", "f1_score", "support"};
  const Json names = evaluation.value("classes" + head, Json::array());
  if (names.size() > kMaxListed) return cat("<p>It has ", names.size(), " classes; see metrics.jsonl.");
  std::string rows = "<tr><th>class";
  std::vector<Json> columns;
  for (const char* figure : kFigures) {
    rows += cat("<th>", figure);
    columns.push_back(evaluation.value(cat("per_class_", figure, head), Json::array()));
  }
  for (std::size_t id = 0; id < names.size(); ++id) {
    rows += "<tr><th>" + cell_text(names[id]);
    for (const Json& column : columns) rows += "<td>" + (id < column.size() ? cell_text(column[id]) : "");
  }
  return names.empty() ? "" : table(rows);
}

std::string roc_figure(const Json& curve, const Json& positive_class) {
  std::vector<Point> points;
  for (const Json& point : curve) {
    if (point.is_array() && point.size() == 2) points.push_back({point[0], point[1]});
  }
  if (points.empty()) return "";
  return figures(cat("<figure><figcaption>true against false positive rate",
                     positive_class.is_string() ? ", for " + cell_text(positive_class) : "", "</figcaption>",
                     roc_chart(points), "</figure>"));
}

/// A model with several heads has "confusion_matrix/HEAD", "classes/HEAD" and so on.
std::string array_sections(const Json& evaluation) {
  std::string sections;
  for (const auto& [name, array] : evaluation.items()) {
    if (!array.is_array()) continue;
    const std::string kind = name.substr(0, name.find('/')), head = name.substr(kind.size());
    const std::string of_head = head.empty() ? "" : " of " + head.substr(1);
    if (kind == "confusion_matrix") {
      sections += section(
          "Confusion matrix" + of_head,
          matrix_table(array, evaluation.value("classes" + head, Json::array()), "true \\ predicted"));
    }
    if (kind == "per_class_support")
      sections += section("Classes" + of_head, per_class_table(evaluation, head));
    if (kind == "roc_curve")
      sections += section("ROC curve" + of_head,
                          roc_figure(array, evaluation.value("positive_class" + head, Json())));
    if (kind == "pair_distances")
      sections += section("Distances of pairs",
                          matrix_table(array, evaluation.value("columns", Json::array()), "", 1));
  }
  return sections;
}

/// The latest, and a few at even distances back to the first.
std::string sample_grids(const fs::path& model_dir) {
  const auto files = sample_files(model_dir);
  const std::size_t shown = std::min(files.size(), kMaxSamples);
  std::string items;
  for (std::size_t index = 0; index < shown; ++index) {
    const std::size_t back = index * (files.size() - 1) / std::max<std::size_t>(shown - 1, 1);
    const auto& [step, file] = *std::next(files.rbegin(), static_cast<std::ptrdiff_t>(back));
    items += cat("<figure><figcaption>step ", step,
                 "</figcaption><img alt='generated samples' src='data:image/png;base64,",
                 absl::Base64Escape(read_file(file)), "'></figure>\n");
  }
  return items.empty() ? "" : cat("<div class='samples'>", items, "</div>");
}

std::string job_section(const fs::path& model_dir) {
  const std::optional<std::string> text = stored_job_text(model_dir);
  if (!text) return "";
  const Setting job = without_folders(parse_yaml(*text, "job.yaml", model_dir));
  return section("Job", cat("<pre>", escaped(to_yaml(job)), "</pre>"));
}

}  // namespace

std::map<std::int64_t, fs::path> sample_files(const fs::path& model_dir) {
  std::map<std::int64_t, fs::path> files;
  for (std::error_code absent;
       const fs::directory_entry& entry : fs::directory_iterator(model_dir / "samples", absent)) {
    if (const auto step = number_in_name(entry, "step-", ".png")) files[*step] = entry.path();
  }
  return files;
}

std::string report_of(const fs::path& model_dir, const LogSummary& log) {
  const std::optional<std::int64_t> served = served_step(model_dir);
  const LoggedEvaluation evaluation = evaluation_to_show(model_dir, log, served);
  const std::string name = escaped(fs::canonical(model_dir).filename().string());
  return cat(kHead, "<title>", name, "</title>\n<h1>", name, "</h1>\n<p>",
             log.curves.empty() ? "No step has been logged yet" : cat("Logged up to step ", log.last_step),
             ".\n", hash_note(model_dir, served), section("Curves, by step", charts(log)),
             evaluation_section(evaluation, served), array_sections(evaluation.metrics),
             section("Samples", sample_grids(model_dir)), job_section(model_dir), "</html>\n");
}

}  // namespace lockstep::detail::inline libreports
