#include "commands/common.h"
#include "launch/child_process.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/temporary_folder.h"
#include "lockstep/job.h"
#include "lockstep/predictor.h"

namespace lockstep::commands {
namespace {

namespace fs = std::filesystem;

void check_plot_path(const fs::path& file) {
  for (const char* extension : {".svg", ".png", ".pdf", ".dot"}) {
    if (file.extension() == extension) return;
  }
  reject("--plot '", file, "': expected a name ending in .svg, .png, .pdf or .dot");
}

std::string drawn(const fs::path& source, const std::string& format) {
  std::optional<ChildProcess> graphviz;
  located("--plot needs Graphviz, unless it names a .dot file", [&] {
    graphviz.emplace(std::vector<std::string>{"dot", "-T" + format, source}, ChildProcess::Errors::shown);
  });
  std::string image;
  while (!graphviz->exit_code()) image += graphviz->read(std::chrono::milliseconds(50));
  for (std::string rest; !(rest = graphviz->read({})).empty();) image += rest;
  if (graphviz->exit_code() != 0) fail("Graphviz's dot ended with exit code ", *graphviz->exit_code());
  return image;
}

void write_plot(const fs::path& file, const std::string& dot) {
  if (file.extension() == ".dot") return write_file(file, dot);
  const TemporaryFolder folder;
  write_file(folder.path() / "model.dot", dot);
  write_file(file, drawn(folder.path() / "model.dot", file.extension().string().substr(1)));
}

}  // namespace

void explain(Subject subject, const ExplainArguments& arguments) {
  guard(subject, arguments.plot);
  if (!arguments.plot.empty()) check_plot_path(arguments.plot);
  const bool is_model = agree(*world(), [&] { return !is_job_file(subject.path); });
  if (!is_model && arguments.batch_size)
    subject.overrides.push_back(cat("train.batch_size=", *arguments.batch_size));
  const Explanation explanation =
      is_model ? Predictor::load(subject.path, config_for(subject))
                     .explain(arguments.batch_size.value_or(PredictArguments().batch_size), arguments.options)
               : Job(subject.path, subject.overrides).explain(arguments.options);
  print(arguments.json ? explanation.json() + '\n' : explanation.text());
  if (!arguments.plot.empty())
    on_first_rank(*world(), [&] { write_plot(arguments.plot, explanation.dot()); });
}

}  // namespace lockstep::commands
