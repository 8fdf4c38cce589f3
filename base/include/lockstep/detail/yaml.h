// Settings to and from YAML. Every fault is an InputError that gives its place.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "lockstep/detail/setting.h"

namespace lockstep::detail::inline libbase {

/// The one document of a file, with aliases and `<<` expanded. Its paths are relative to the file's folder.
Setting load_yaml(const std::filesystem::path& file);

/// Parses `text` as load_yaml() parses a file. Messages call it `name`.
Setting parse_yaml(std::string_view text, std::string_view name, const std::filesystem::path& base_dir);

/// Applies one `key=value` of the command line to a job that has not been checked yet. The key is dotted, and
/// picks from a list as `layers.1.units` or `layers[1].units`. The value is YAML and replaces the old one
/// whole; `null` removes it. Returns the key as messages spell it: "estimator.layers[1].units".
std::string apply_override(Setting& job, std::string_view assignment);

/// A document that parse_yaml reads back as an equal tree.
std::string to_yaml(const Setting& setting);

}  // namespace lockstep::detail::inline libbase
