// What the commands share.
#pragma once

#include "lockstep/commands.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/distributed.h"
#include "lockstep/run_config.h"

namespace lockstep::detail::inline libjobs {

/// Whether it is neither a folder, an exported model nor a Keras file.
bool is_job_file(const std::filesystem::path& path);
/// The config for loading a trained model, which takes few overrides. It loads the plug-ins that they name.
RunConfig config_for(const commands::Subject& model, const std::shared_ptr<Communicator>& ranks = world());
/// guard_output() for all ranks. A command calls it before its work, so that a refusal costs no time.
void guard(const commands::Subject& subject, const std::filesystem::path& output,
           const std::vector<std::filesystem::path>& inputs = {}, Communicator& ranks = *world());
/// The same for an output that may be a folder to fill with images.
void guard_file_or_folder(const commands::Subject& subject, const std::filesystem::path& output,
                          const std::vector<std::filesystem::path>& inputs, Communicator& ranks = *world());

}  // namespace lockstep::detail::inline libjobs

namespace lockstep::commands {
using namespace detail;
}
