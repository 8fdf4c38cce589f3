#include "support/model_files.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>
#include <random>
#include <sstream>

#include "support/scratch_dir.h"

namespace lockstep::test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

void collect(const Json& value, const std::string& path, Table& table) {
  if (value.is_number()) {
    table[path].push_back(value.get<double>());
  } else if (value.is_array()) {
    for (const Json& item : value) collect(item, path, table);
  } else if (value.is_object()) {
    const std::string prefix = path.empty() ? "" : path + '/';
    for (const auto& entry : value.items()) collect(entry.value(), prefix + entry.key(), table);
  }
}

}  // namespace

Array noise(Dims dims, std::uint32_t seed) {
  Array array(DType::float32, std::move(dims));
  std::mt19937 engine(seed);
  for (float& value : array.values<float>()) value = static_cast<float>(engine() % 4096) / 4096;
  return array;
}

Array cycle(std::int64_t rows, int classes) {
  Array labels(DType::int32, {rows});
  for (std::int64_t row = 0; row < rows; ++row) labels.set(row, row % classes);
  return labels;
}

Numbers numbers(const Array& array) {
  Numbers values(array.size());
  for (std::int64_t at = 0; at < array.size(); ++at) values[at] = array.at(at);
  return values;
}

Table json_numbers(const std::string& text) {
  Table table;
  collect(Json::parse(text), "", table);
  return table;
}

Table jsonl_numbers(const fs::path& file, const std::string& fragment) {
  Table table;
  std::istringstream lines(read_text(file));
  for (std::string line; std::getline(lines, line);) {
    if (line.find(fragment) != std::string::npos) collect(Json::parse(line), "", table);
  }
  return table;
}

Table training_log(const fs::path& model_dir) {
  return jsonl_numbers(model_dir / "metrics.jsonl", R"("mode": "train")");
}

std::string hash_in_status(const fs::path& model_dir) {
  return nlohmann::json::parse(std::ifstream(model_dir / "status.json")).at("hash");
}

Table stored_variables(const fs::path& model_dir, int step) {
  const std::string bytes =
      read_text(model_dir / "checkpoints" / ("step-" + std::to_string(step)) / "variables.safetensors");
  std::uint64_t header_size = 0;
  std::memcpy(&header_size, bytes.data(), sizeof header_size);
  const Json header = Json::parse(bytes.substr(8, header_size));
  const std::map<std::string, DType> dtypes = {{"F32", DType::float32},
                                               {"F64", DType::float64},
                                               {"I64", DType::int64},
                                               {"I32", DType::int32},
                                               {"BOOL", DType::boolean}};
  Table table;
  for (const auto& entry : header.items()) {
    const Json& about = entry.value();
    Array value(dtypes.at(about.at("dtype").get<std::string>()), about.at("shape").get<Dims>());
    const std::size_t start = 8 + header_size + about.at("data_offsets").at(0).get<std::size_t>();
    bytes.copy(reinterpret_cast<char*>(value.bytes().data()), value.bytes().size(), start);
    table[entry.key()] = numbers(value);
  }
  return table;
}

Names names_in(const fs::path& folder) {
  Names names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

std::map<std::string, std::string> snapshot(const fs::path& folder) {
  std::map<std::string, std::string> state;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    const std::string contents = entry.is_directory() ? "" : read_text(entry.path());
    state[entry.path()] = std::to_string(entry.last_write_time().time_since_epoch().count()) + ' ' +
                          std::to_string(std::hash<std::string>()(contents));
  }
  return state;
}

testing::AssertionResult near(const Numbers& actual, const Numbers& expected, double tolerance) {
  if (expected.empty() || actual.size() != expected.size()) {
    return testing::AssertionFailure()
           << "found " << actual.size() << " values, expected " << expected.size();
  }
  for (std::size_t at = 0; at < actual.size(); ++at) {
    if (std::abs(actual[at] - expected[at]) <= tolerance * (1 + std::abs(expected[at]))) continue;
    return testing::AssertionFailure()
           << "element " << at << " is " << actual[at] << ", expected " << expected[at];
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult near(const Table& actual, const Table& expected, double tolerance) {
  if (expected.empty() || actual.size() != expected.size()) {
    return testing::AssertionFailure() << "found " << actual.size() << " names, expected " << expected.size();
  }
  for (const auto& [name, values] : expected) {
    if (!actual.contains(name)) return testing::AssertionFailure() << name << " is missing";
    if (auto result = near(actual.at(name), values, tolerance); !result) return result << " in " << name;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult same_run(const fs::path& actual, const fs::path& expected, int step,
                                  double tolerance) {
  if (auto result = near(training_log(actual), training_log(expected), tolerance); !result) return result;
  return near(stored_variables(actual, step), stored_variables(expected, step), tolerance);
}

}  // namespace lockstep::test
