// Descriptions of job files, made from the schema that checks them.
#pragma once

#include <string>

namespace lockstep::detail::inline libjobs {

/// JSON Schema, draft 7, for editors.
std::string job_json_schema();
/// Markdown: a table of the keys that every job may have.
std::string job_key_table();
/// As settings::catalogue().
std::string job_catalogue();

}  // namespace lockstep::detail::inline libjobs
