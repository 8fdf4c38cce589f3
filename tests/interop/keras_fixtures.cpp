#include "interop/keras_fixtures.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "support/scratch_dir.h"

namespace lockstep::test {

std::filesystem::path keras_fixture(const std::string& name) {
  return std::filesystem::path(FIXTURES "/keras") / name;
}

std::vector<std::string> keras_fixtures() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(FIXTURES "/keras")) {
    if (entry.path().extension() == ".json") names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

std::vector<Array> recorded(const std::string& name, const char* part) {
  const auto record = nlohmann::json::parse(read_text(keras_fixture(name + ".json")));
  std::vector<Array> arrays;
  for (const auto& array : record[part])
    arrays.emplace_back(array["shape"].get<Dims>(), array["values"].get<std::vector<float>>());
  return arrays;
}

Dataset as_dataset(const std::vector<Array>& features) {
  std::vector<data::NamedArray> columns;
  columns.reserve(features.size());
  for (const Array& feature : features) columns.push_back({"x" + std::to_string(columns.size()), feature});
  return data::from_arrays(std::move(columns));
}

testing::AssertionResult matches(const Predictions& actual, const std::vector<Array>& expected) {
  if (actual.arrays.size() != expected.size())
    return testing::AssertionFailure() << actual.arrays.size() << " outputs";
  std::string faults;
  for (std::size_t index = 0; index < expected.size(); ++index) {
    const auto& [name, found] = actual.arrays[index];
    const Array& wanted = expected[index];
    if (found.dims() != wanted.dims())
      return testing::AssertionFailure() << name << " is " << to_string(found.dims());
    for (std::int64_t at = 0; at < wanted.size(); ++at) {
      if (std::abs(found.at(at) - wanted.at(at)) <= 2e-5 * (1 + std::abs(wanted.at(at)))) continue;
      faults += (testing::Message() << name << '[' << at << "] is " << found.at(at) << ", not "
                                    << wanted.at(at) << "; ")
                    .GetString();
      break;
    }
  }
  return faults.empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << faults;
}

}  // namespace lockstep::test
