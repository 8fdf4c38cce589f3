#include <cstdio>
#include <system_error>

#include "commands.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/assigned_plugins.h"
#include "lockstep/detail/keras_import.h"
#include "lockstep/detail/rows_to_predict.h"
#include "lockstep/detail/text.h"
#include "lockstep/distributed.h"

namespace lockstep::cli {

bool is_job_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return !std::filesystem::is_directory(path, ignored) && path.extension() != ".lockstep" &&
         !detail::looks_like_keras_file(path);
}

RunConfig config_for(const Subject& model) {
  constexpr std::string_view kDevice = "device=";
  RunConfig config{.model_dir = model.path};
  for (const std::string& assignment : model.overrides) {
    if (assignment == "compiler.winograd=false") {
      config.compiler.winograd = false;
      continue;
    }
    if (assignment.starts_with("input_range=")) {
      config.input_range = detail::assigned_input_range(assignment);
      continue;
    }
    if (assignment.starts_with("plugins=")) {
      detail::together(*world(), [&] { detail::load_assigned_plugins(assignment); });
      continue;
    }
    if (!assignment.starts_with(kDevice)) {
      detail::reject(
          "command line: found '", assignment,
          "', but a trained model takes only device=NAME, plugins=FILE, input_range=[BLACK,WHITE] and "
          "compiler.winograd=false, and predict also pixel_range and the keys of a CSV file",
          assignment.find('=') == std::string::npos ? "; put quotes around a value that has spaces" : "");
    }
    config.device = assignment.substr(kDevice.size());
  }
  on_first_rank([&] {
    if (std::error_code ignored; !std::filesystem::exists(model.path, ignored) || is_job_file(model.path)) {
      detail::reject(model.path, " is not a model directory, a .lockstep file or a Keras file");
    }
  });
  return config;
}

void on_first_rank(const std::function<void()>& work) { detail::on_first_rank(*world(), work); }

void print(const std::string& text) {
  on_first_rank([&] {
    if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
      detail::fail("cannot write the result: ", std::generic_category().message(errno));
    }
  });
}

}  // namespace lockstep::cli
