#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <optional>

#include "inputs/resizing.h"
#include "lockstep/detail/import.h"
#include "lockstep/detail/runner.h"
#include "lockstep/estimator.h"
#include "lockstep/predictor.h"

namespace lockstep {

/// The variables are loaded once. Each call borrows a worker, which has plans and memory of its own.
struct Predictor::State {
  /// Before a layer's path, in the name of the column that takes its place.
  static constexpr std::string_view kFedPrefix = "layers/";

  /// What a worker is compiled for.
  struct Request {
    std::vector<data::Column>
        features;  ///< of an imported file, which may take several shapes; otherwise none
    std::vector<std::string> layers;
    std::vector<std::string> fed_layers = {};  ///< those whose outputs the data gives
    std::vector<std::string> outputs = {};     ///< empty for all
    detail::Resizing resizing = {};

    bool operator==(const Request& other) const;
    /// The model with the outputs and inputs that the request asks for.
    detail::SavedModel applied_to(detail::SavedModel whole) const;
  };

  struct Worker {
    Worker(const detail::Session& session, Request compiled_for, detail::SavedModel whole);

    Request request;
    detail::SavedModel model;                  ///< with the layers among its outputs
    std::vector<detail::ModelInput> features;  ///< those that the graph reads
    detail::Runner runner;
  };

  /// Runs the stored graph if `function` is empty.
  State(const RunConfig& config, ModelFn function);
  /// For a model in memory. The updates of `values` give the variables that `traced` reads.
  State(const RunConfig& config, ModelFn function, const detail::SavedModel& traced,
        const detail::Graph& values);
  State(const RunConfig& config, const std::filesystem::path& imported_file);

  using Consumer = std::function<void(const detail::SavedModel& model, Predictions batch)>;
  /// Predicts batch by batch, counting the rows from `first_row`. A failure of `consume` on one rank is
  /// thrown on all.
  void run(const Dataset& dataset, const PredictOptions& options, const Consumer& consume,
           std::int64_t first_row = 0);
  /// The inputs that a request reads at the trained size.
  std::vector<detail::ModelInput> features_for(const Request& request);

  /// All ranks call it alike.
  std::unique_ptr<Worker> borrow(Request request);
  void give_back(std::unique_ptr<Worker> worker);
  /// The inputs of the imported file as it declares them.
  std::vector<data::Column> declared_inputs() const;

  detail::Session session;
  detail::ImportPtr imported;                ///< set for a Keras or ONNX file
  ModelFn model_fn;                          ///< empty for a model that is stored without its code
  detail::SavedModel model;                  ///< for an imported file, only its output names
  std::vector<detail::ModelInput> features;  ///< those that the stored graph reads
  std::mutex in_turn;                        ///< held by a call on several ranks

 private:
  detail::SavedModel load_model();
  detail::SavedModel trace_resized(const Request& request) const;
  detail::SavedModel trace_imported(const std::vector<data::Column>& columns);

  std::mutex mutex_;
  std::list<std::unique_ptr<Worker>> idle_;  ///< the latest used first
  bool has_variables_ = false;
};

}  // namespace lockstep
