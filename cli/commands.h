// The commands. All ranks run them, and rank 0 writes the results.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/explanation.h"
#include "lockstep/run_config.h"

namespace lockstep::cli {

/// The job file or model directory that a command works on, and the `key=value` arguments after it.
struct Subject {
  std::filesystem::path path;
  std::vector<std::string> overrides;
};

void train(const Subject& job, bool fresh);
void evaluate(const Subject& job);
void schema(bool markdown);

struct LaunchArguments {
  std::optional<int> ranks;
  std::filesystem::path hostfile;
  int max_restarts = 5;
  int min_hosts = 1;
  int host_timeout = 15;
  int start_timeout = 300;
  std::string mpirun;
  std::string mpirun_args;
  bool fresh = false;
};
/// Returns the exit code. The job has printed its own error.
int launch(const Subject& job, const LaunchArguments& arguments);

struct ExplainArguments {
  ExplainOptions options;
  bool json = false;
  std::filesystem::path plot;
  std::optional<std::int64_t> batch_size;
};
void explain(Subject subject, const ExplainArguments& arguments);

struct PredictArguments {
  std::vector<std::filesystem::path> inputs;
  std::filesystem::path output;
  std::int64_t batch_size = 128;
  std::vector<std::string> tensors;
};
void predict(const Subject& model, const PredictArguments& arguments);

struct GenerateArguments {
  std::vector<std::string> captions;
  std::filesystem::path captions_file;
  std::filesystem::path embeddings;
  std::vector<std::string> classes;
  std::int64_t interpolation_steps = 0;
  std::int64_t count = 1;
  std::int64_t seed = 0;
  std::filesystem::path output;
};
void generate(const Subject& model, const GenerateArguments& arguments);

struct DevicesArguments {
  std::vector<std::string> names;  ///< empty for all
  bool self_test = false;
};
void devices(const DevicesArguments& arguments);

struct ExportArguments {
  std::filesystem::path output;
  std::vector<std::string> input_shapes;
  bool noise_as_input = false;
};
void export_model(const Subject& model, const ExportArguments& arguments);

/// Whether it is neither a folder, an exported model nor a Keras file.
bool is_job_file(const std::filesystem::path& path);
/// The config for loading a trained model, which takes few overrides. It loads the plug-ins that they name.
RunConfig config_for(const Subject& model);

/// Runs `work` on rank 0. Its error is thrown on all.
void on_first_rank(const std::function<void()>& work);
void print(const std::string& text);

}  // namespace lockstep::cli
