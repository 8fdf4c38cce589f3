// Reading what Lockstep writes without Lockstep's own readers, and comparing it.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "lockstep/array.h"

namespace lockstep::test {

using Numbers = std::vector<double>;
using Table = std::map<std::string, Numbers>;
using Names = std::vector<std::string>;

/// Values in [0, 1) that are the same on every platform.
Array noise(Dims dims, std::uint32_t seed = 1);
/// The int32 labels 0, 1, ..., classes - 1, 0, 1, ...
Array cycle(std::int64_t rows, int classes);
Numbers numbers(const Array& array);

/// The numbers of a JSON text by their path of keys, as "layers/flops". Those in lists are joined in order.
Table json_numbers(const std::string& text);
/// The same, joined over the lines of a file that contain `fragment`.
Table jsonl_numbers(const std::filesystem::path& file, const std::string& fragment = "");
/// The training lines of metrics.jsonl.
Table training_log(const std::filesystem::path& model_dir);
/// Throws if status.json has none.
std::string hash_in_status(const std::filesystem::path& model_dir);
Table stored_variables(const std::filesystem::path& model_dir, int step);

/// Sorted.
Names names_in(const std::filesystem::path& folder);
/// The time and a hash of the contents of everything below a folder.
std::map<std::string, std::string> snapshot(const std::filesystem::path& folder);

/// Whether each error is within `tolerance` of 1 + the expected value. Nothing is near an empty expectation.
testing::AssertionResult near(const Numbers& actual, const Numbers& expected, double tolerance = 1e-5);
testing::AssertionResult near(const Table& actual, const Table& expected, double tolerance = 1e-5);
/// Whether two model directories have the same training log, and variables at `step`.
testing::AssertionResult same_run(const std::filesystem::path& actual, const std::filesystem::path& expected,
                                  int step, double tolerance = 0);

}  // namespace lockstep::test
