// The files that tests/fixtures/keras/make.py wrote.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <vector>

#include "lockstep/predictor.h"

namespace lockstep::test {

std::filesystem::path keras_fixture(const std::string& name);
/// The names of those that come with results.
std::vector<std::string> keras_fixtures();

/// `part` is "inputs", "outputs", "labels" or "trained".
std::vector<Array> recorded(const std::string& name, const char* part);
Dataset as_dataset(const std::vector<Array>& features);

testing::AssertionResult matches(const Predictions& actual, const std::vector<Array>& expected);

}  // namespace lockstep::test
