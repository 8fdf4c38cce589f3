// Models written as settings: a job's `layers`, and what a Keras file is translated into.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lockstep/detail/freezing.h"
#include "lockstep/detail/schema.h"
#include "lockstep/scope.h"

namespace lockstep::detail::inline liblayers {

/// Departures from the default handling of masks and penalties. An importer sets them, so that a model
/// behaves as it did when it was trained.
struct Dialect {
  bool merges_intersect_masks = false;  ///< a step that is padding in any input is padding in the result
  bool batch_norm_ignores_mask = false;
  bool group_norm_ignores_mask = false;
  bool initial_state_disables_mask = false;  ///< a recurrent layer that is given one ignores its input's mask
  bool sequence_layers_drop_mask = false;    ///< recurrent and time-distributed layers do not pass a mask on
  bool attention_consumes_masks = false;     ///< multi-head attention removes the masks of its inputs
  bool masked_queries_always_average = false;  ///< in multi-head attention, see blind_queries_average
  bool activity_is_summed = false;             ///< an activity penalty is not divided by the batch size
};

struct Masked {
  Tensor tensor;
  Tensor mask = {};  ///< covers the tensor's first axes, false on padding; may be empty
};

struct ModelInputValue {
  std::string name;
  Masked value;
};

/// Builds a `pretrained` layer in its own scope.
using PretrainedBuilder =
    std::function<std::vector<Masked>(const Scope& own, const Setting& layer, const Tensors& inputs)>;

struct ModelOptions {
  Dialect dialect = {};
  Freezing* freezing = nullptr;  ///< without it, the layers' own flags decide
  PretrainedBuilder pretrained = {};
};

Schema layer_schema();

/// Builds `model["layers"]`, which layer_schema() has checked. Each takes the one before it unless it names
/// its inputs. Gives the values that `model["outputs"]` names, or else the last layer's first.
std::vector<Masked> build_model(const Scope& scope, const Setting& model,
                                const std::vector<ModelInputValue>& inputs, const ModelOptions& options = {});
/// Builds one such layer, and gives all its outputs. Without a name it gets the next one of the scope.
std::vector<Masked> build_layer(const Scope& scope, Setting layer,
                                const std::vector<ModelInputValue>& inputs);

}  // namespace lockstep::detail::inline liblayers
