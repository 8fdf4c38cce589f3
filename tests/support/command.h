#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::test {

struct CommandResult {
  int exit_code = 0;  ///< 128 + N after signal N
  std::string out, err;
};

/// Runs a program to its end, under mpirun if `ranks` is positive. Leading NAME=VALUE arguments set its
/// environment, as in a shell. A program that outlasts `timeout` is ended, and its output thrown as an error.
CommandResult run_command(std::vector<std::string> args, int ranks = 0,
                          const std::filesystem::path& working_dir = ".",
                          std::chrono::seconds timeout = std::chrono::minutes(4));

/// How often `fragment` occurs in `text`.
int occurrences(std::string_view text, std::string_view fragment);

}  // namespace lockstep::test
