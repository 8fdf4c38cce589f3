#include <cstdio>
#include <system_error>

#include "commands.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/text.h"
#include "lockstep/distributed.h"

namespace lockstep::cli {

RunConfig config_for(const Subject& model) {
  constexpr std::string_view kDevice = "device=";
  RunConfig config{.model_dir = model.path};
  for (const std::string& assignment : model.overrides) {
    if (!assignment.starts_with(kDevice)) {
      detail::reject(
          "command line: found '", assignment, "', but a trained model takes only device=NAME",
          assignment.find('=') == std::string::npos ? "; put quotes around a value that has spaces" : "");
    }
    config.device = assignment.substr(kDevice.size());
  }
  on_first_rank([&] {
    if (std::error_code ignored; !std::filesystem::is_directory(model.path, ignored)) {
      detail::reject(model.path, " is not a model directory");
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
