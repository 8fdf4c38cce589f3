#include "lockstep/detail/yaml.h"
#include "schema/job_schema.h"
#include "targets.h"

namespace lockstep::fuzz {

// Resolving a job opens none of the files that it names.
bool job(std::string_view bytes) {
  // What follows this line is an override from the command line.
  constexpr std::string_view kOverride = "\n#set ";
  std::vector<std::string> overrides;
  if (const std::size_t at = bytes.rfind(kOverride); at != std::string_view::npos) {
    overrides.emplace_back(bytes.substr(at + kOverride.size()));
  }
  detail::Setting resolved;
  try {
    resolved = detail::resolve_job(detail::parse_yaml(bytes, "job.yaml", "/jobs"), overrides);
  } catch (const InputError&) {
    return false;
  }
  // A model directory stores the resolved job, and must read it back as the same.
  const std::string stored = detail::to_yaml(resolved);
  if (detail::resolve_job(detail::parse_yaml(stored, "stored.yaml", "/model"), {}) != resolved) {
    detail::fail("the job changes when it is stored as:\n", stored);
  }
  return true;
}

}  // namespace lockstep::fuzz
