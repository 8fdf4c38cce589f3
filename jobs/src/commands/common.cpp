#include "commands/common.h"

#include <algorithm>
#include <cstdio>
#include <system_error>

#include "guards.h"
#include "keys/run_keys.h"
#include "lockstep/detail/import.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/yaml.h"
#include "lockstep/op_library.h"

namespace lockstep {
namespace detail::inline libjobs {
namespace {

/// The value of a `key=value`, read as it is for a job.
Setting assigned_value(std::string_view assignment, const Schema& schema) {
  Setting given = Setting::map();
  const std::string key = apply_override(given, assignment);
  return given[key] ? schema.check(given[key]) : Setting();
}

}  // namespace

bool is_job_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return !std::filesystem::is_directory(path, ignored) && path.extension() != ".lockstep" &&
         !is_foreign_model(path);
}

RunConfig config_for(const commands::Subject& model, const std::shared_ptr<Communicator>& ranks) {
  constexpr std::string_view kDevice = "device=";
  RunConfig config{.model_dir = model.path, .communicator = ranks};
  Setting switches = Setting::map();
  for (const std::string& assignment : model.overrides) {
    if (assignment.starts_with("compiler.")) {
      apply_override(switches, assignment);
      continue;
    }
    if (assignment.starts_with("input_range=")) {
      if (const Setting range = assigned_value(assignment, pixel_range_schema()))
        config.input_range = pixel_range_of(range);
      continue;
    }
    if (assignment.starts_with("plugins=")) {
      on_all_ranks(*ranks, [&] {
        const Setting files = assigned_value(assignment, plugins_schema());
        for (const std::string& file : files.texts()) load_op_library(file);
      });
      continue;
    }
    if (!assignment.starts_with(kDevice)) {
      reject("command line: found '", assignment,
             "', but a trained model takes only device=NAME, plugins=FILE, input_range=[BLACK,WHITE] and "
             "compiler.KEY=VALUE, and predict also pixel_range, output_range and the keys of a CSV file",
             assignment.find('=') == std::string::npos ? "; put quotes around a value that has spaces" : "");
    }
    config.device = assignment.substr(kDevice.size());
  }
  if (const Setting section = switches["compiler"]) config.compiler = compiler_config_of(section);
  if (!config.compiler.dump_dir.empty()) reject("command line: only a job takes compiler.dump_dir");
  on_first_rank(*ranks, [&] {
    if (std::error_code ignored; !std::filesystem::exists(model.path, ignored) || is_job_file(model.path)) {
      reject(model.path, " is not a model directory, or a .lockstep, Keras or .onnx file");
    }
  });
  return config;
}

void guard(const commands::Subject& subject, const std::filesystem::path& output,
           const std::vector<std::filesystem::path>& inputs, Communicator& ranks) {
  on_first_rank(ranks, [&] { guard_output(output, subject.path, subject.overrides, inputs); });
}

void guard_file_or_folder(const commands::Subject& subject, const std::filesystem::path& output,
                          const std::vector<std::filesystem::path>& inputs, Communicator& ranks) {
  guard(subject, is_folder_output(output) ? output / "00000.png" : output, inputs, ranks);
}

}  // namespace detail::inline libjobs

namespace commands {

std::int64_t parse_integer(const std::string& text, std::optional<std::int64_t> least,
                           std::optional<std::int64_t> most) {
  Schema integer = schema::integer();
  if (least) integer = integer.at_least(static_cast<double>(*least));
  if (most) integer = integer.at_most(static_cast<double>(*most));
  return integer.check(Setting::scalar(text)).integer();
}

void require_known_command(const std::string& word, const std::vector<std::string>& names) {
  if (std::ranges::count(names, word) == 0)
    reject("command line: unknown command '", word, "'; ", suggest(word, names));
}

void print(const std::string& text) {
  on_first_rank(*world(), [&] {
    if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
      fail("cannot write the result: ", std::generic_category().message(errno));
    }
  });
}

}  // namespace commands
}  // namespace lockstep
