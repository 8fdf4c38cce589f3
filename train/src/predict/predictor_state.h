#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <optional>

#include "lockstep/detail/runner.h"
#include "lockstep/keras.h"
#include "lockstep/predictor.h"

namespace lockstep {

/// The variables are loaded once. Each call borrows a worker, which has plans and memory of its own.
struct Predictor::State {
  /// Before a layer's path, in the name of the column that takes its place.
  static constexpr std::string_view kFedPrefix = "layers/";

  /// What a worker is compiled for.
  struct Request {
    std::vector<data::Column> features;  ///< of a Keras file, which may take several shapes; otherwise none
    std::vector<std::string> layers;
    std::vector<std::string> fed_layers = {};  ///< those whose outputs the data gives

    bool operator==(const Request& other) const;
  };

  struct Worker {
    Worker(const detail::Session& session, Request compiled_for, detail::SavedModel whole);

    Request request;
    detail::SavedModel model;                  ///< with the layers among its outputs
    std::vector<detail::ModelInput> features;  ///< those that the graph reads
    detail::Runner runner;
  };

  /// `adapt` turns the stored model into the one to run.
  State(const RunConfig& config, const std::function<detail::SavedModel(detail::SavedModel)>& adapt);
  State(const RunConfig& config, const std::filesystem::path& keras_file);

  using Consumer = std::function<void(const detail::SavedModel& model, Predictions batch)>;
  /// Predicts batch by batch. A failure of `consume` on one rank is thrown on all.
  void run(const Dataset& dataset, const std::vector<std::string>& layers, const Consumer& consume);

  /// All ranks call it alike.
  std::unique_ptr<Worker> borrow(Request request);
  void give_back(std::unique_ptr<Worker> worker);
  /// The inputs of the Keras file as it declares them.
  std::vector<data::Column> declared_inputs() const;

  detail::Session session;
  std::optional<KerasModel> keras;
  detail::SavedModel model;                  ///< for a Keras file, only its output names
  std::vector<detail::ModelInput> features;  ///< those that the stored graph reads
  std::mutex in_turn;                        ///< held by a call on several ranks

 private:
  detail::SavedModel trace_keras(const std::vector<data::Column>& columns);

  std::mutex mutex_;
  std::list<std::unique_ptr<Worker>> idle_;  ///< the latest used first
  bool has_variables_ = false;
};

}  // namespace lockstep
