// Activations, optimizers, losses and the like by their Keras names. A schema checks what its builder reads.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lockstep/detail/schema.h"
#include "lockstep/optimizers.h"
#include "lockstep/regularizers.h"
#include "lockstep/scope.h"

namespace lockstep::detail::inline liblayers {

std::vector<std::string> activation_names();

// An initializer, regularizer or loss is written as a name, or as a map with a `type` and Keras's arguments.
// Its builder checks the settings and fills in the defaults.

Schema initializer_schema();
Initializer make_initializer(const Setting& settings);

Schema regularizer_schema();
/// Empty if `settings` is null.
Regularizer make_regularizer(const Setting& settings);

struct Loss {
  std::string name;
  bool from_logits = false;
  std::function<Tensor(const Tensor& labels, const Tensor& predictions)> function;  ///< per example
};
Schema loss_schema();
/// `from_logits` says that the predictions are logits, even if the settings do not.
Loss make_loss(const Setting& settings, bool from_logits = false);

// make_learning_rate() and make_optimizer() take settings that are already checked.

/// A number, or a map with the `type` of a schedule.
Schema learning_rate_schema();
LearningRate make_learning_rate(const Setting& settings);

Schema optimizer_schema();
Optimizer make_optimizer(const Setting& settings);

/// `labels` in the dtype and shape of `predictions`. Only a last axis of 1 may be added or dropped: anything
/// else would broadcast to a wrong result in silence.
Tensor labels_like(const Tensor& labels, const Tensor& predictions);

}  // namespace lockstep::detail::inline liblayers
