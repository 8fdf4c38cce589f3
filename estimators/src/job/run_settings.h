// The `train` and `eval` sections of a job, and what they mean to an Estimator.
#pragma once

#include "lockstep/detail/schema.h"
#include "lockstep/estimator.h"

namespace lockstep::detail {

Schema train_schema();
Schema eval_schema();

// Each takes a resolved job, and rejects what its schema cannot.
RunConfig config_of(const Setting& job, std::shared_ptr<Communicator> communicator);
TrainOptions train_options_of(const Setting& job);
EvalOptions eval_options_of(const Setting& job);

}  // namespace lockstep::detail
