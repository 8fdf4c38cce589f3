// Small models and data sets, and running them on ranks that are threads.
#pragma once

#include "lockstep/lockstep.h"
#include "support/model_files.h"
#include "support/rejects.h"
#include "support/scratch_dir.h"
#include "support/thread_communicator.h"

namespace lockstep::test {

inline RunConfig config_in(const std::filesystem::path& model_dir) {
  return {.model_dir = model_dir, .seed = 3, .log_every = 1, .quiet = true, .communicator = single_process()};
}

inline void on_ranks(int ranks, const RunConfig& config, const std::function<void(const RunConfig&)>& work) {
  on_thread_ranks(ranks, [&](Communicator& communicator) {
    RunConfig own = config;
    own.communicator = {std::shared_ptr<void>(), &communicator};
    work(own);
  });
}

inline Dataset labelled_rows(std::int64_t rows, int classes = 3) {
  return data::from_arrays({{"x", noise({rows, 4})}}, {{"label", cycle(rows, classes)}});
}

inline DnnClassifier classifier(const RunConfig& config, const Optimizer& optimizer = optimizers::sgd()) {
  return {{.hidden_units = {6, 5},
           .n_classes = 3,
           .optimizer = optimizer,
           .activation_fn = "tanh",
           .dropout = 0.25,
           .batch_norm = true},
          config};
}

/// Calls a function after each step.
class AfterStep final : public Hook {
 public:
  explicit AfterStep(std::function<void(TrainContext&)> action) : action_(std::move(action)) {}
  void after_step(TrainContext& context) override { action_(context); }

 private:
  std::function<void(TrainContext&)> action_;
};

inline std::shared_ptr<Hook> after_step(std::function<void(TrainContext&)> action) {
  return std::make_shared<AfterStep>(std::move(action));
}

/// The message of the Error that `work` throws, or nothing.
inline std::string failure_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace lockstep::test
