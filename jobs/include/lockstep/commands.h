// The commands of the `lockstep` program as functions; docs/commands.md describes their arguments. All ranks
// of world() call them. Rank 0 writes the output files, and prints the results on stdout.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/distributed.h"
#include "lockstep/explanation.h"

namespace lockstep::commands {

/// The job file or model directory that a command works on, and the `key=value` arguments after it.
struct Subject {
  std::filesystem::path path;
  std::vector<std::string> overrides;
};

struct InitArguments {
  std::filesystem::path data;
  std::string type;  ///< an `estimator.type`; empty lets the data decide
  std::filesystem::path output = "job.yaml";
  std::string label = {};  ///< the column of a table to predict
};
void init(const InitArguments& arguments);

void train(const Subject& job, bool fresh);
void evaluate(const Subject& job, bool with_importance = false);
void print_schema(bool markdown);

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
/// Runs this very program under mpirun as `PROGRAM train JOB KEY=VALUE...`, and restarts it after a failure.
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
  std::vector<std::string> keep;
  std::int64_t seed = 0;
  std::vector<std::string> predictions = {};  ///< empty for all
  bool own_size = false;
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
  std::vector<std::string> fixed = {};  ///< each is COLUMN=VALUE, for a table GAN
};
void generate(const Subject& model, const GenerateArguments& arguments,
              const std::shared_ptr<Communicator>& ranks = world());

struct DevicesArguments {
  std::vector<std::string> names;  ///< empty for all
  bool self_test = false;
  std::vector<std::string> only = {};  ///< parts of the self-test; empty for all
};
void devices(const DevicesArguments& arguments);

struct ExportArguments {
  std::filesystem::path output;
  std::vector<std::string> input_shapes;
  bool noise_as_input = false;
  std::vector<std::string> predictions = {};  ///< empty for all
  std::string layer = {};
  bool encoded_inputs = false;
};
void export_model(const Subject& model, const ExportArguments& arguments);

// For a program that parses a command line.

/// Reads an integer as a job does: 010 is 10, and 1e3 is 1000. Throws InputError outside the bounds.
std::int64_t parse_integer(const std::string& text, std::optional<std::int64_t> least = {},
                           std::optional<std::int64_t> most = {});
/// Throws an InputError that suggests the nearest of `names`, unless `word` is one of them.
void require_known_command(const std::string& word, const std::vector<std::string>& names);
/// Writes to rank 0's stdout. A failure to write is thrown on all ranks.
void print(const std::string& text);

}  // namespace lockstep::commands
