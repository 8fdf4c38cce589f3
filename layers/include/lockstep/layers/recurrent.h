#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "lockstep/activation.h"
#include "lockstep/initializers.h"
#include "lockstep/ops.h"
#include "lockstep/scope.h"

namespace lockstep::layers {

struct RecurrentOptions {
  std::int64_t units = 0;
  Activation activation = "tanh";
  Activation recurrent_activation = "sigmoid";  ///< for the gates of an LSTM or a GRU
  bool use_bias = true;
  Initializer kernel_initializer = initializers::glorot_uniform();
  Initializer recurrent_initializer = initializers::orthogonal();
  Initializer bias_initializer = initializers::zeros();
  Regularizer kernel_regularizer = {};
  Regularizer recurrent_regularizer = {};
  Regularizer bias_regularizer = {};
  bool unit_forget_bias = true;  ///< an LSTM's forget gate starts with a bias of one
  bool reset_after = true;       ///< a GRU's reset gate acts after the product with the state
  double dropout = 0;            ///< on the input, with the same mask at every step
  double recurrent_dropout = 0;  ///< on the state, with the same mask at every step
  bool return_sequences = false;
  bool go_backwards = false;  ///< the sequence that is returned is then backwards too
  /// A masked step keeps the state. Its output is zero if this is set, and otherwise the previous output.
  bool zero_output_for_mask = false;
  Tensors initial_state = {};  ///< zeros, unless given
  Tensor mask = {};
  std::string name = {};
};

struct Recurrence {
  Tensor output;  ///< the last step's output, or every step's with return_sequences
  Tensors state;  ///< after the last step; an LSTM has h and c
};

// `x` is [batch, time, features]. A recurrent layer's compile time does not depend on the sequence length.

Recurrence simple_rnn(const Scope& scope, const Tensor& x, const RecurrentOptions& options);
Recurrence lstm(const Scope& scope, const Tensor& x, const RecurrentOptions& options);
Recurrence gru(const Scope& scope, const Tensor& x, const RecurrentOptions& options);

using RecurrentLayer = std::function<Recurrence(const Scope&, const Tensor&, const RecurrentOptions&)>;

enum class MergeMode : std::uint8_t { concat, sum, mul, ave };

/// Runs `layer` in both directions, in the scopes `forward` and `backward`, and merges the outputs. Initial
/// and final states list the forward states first. Masked steps give zeros.
Recurrence bidirectional(const Scope& scope, const Tensor& x, const RecurrentLayer& layer,
                         const RecurrentOptions& options, MergeMode merge_mode = MergeMode::concat);

}  // namespace lockstep::layers
