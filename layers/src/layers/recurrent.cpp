#include "layers/recurrent.h"

#include "layers/layer.h"
#include "lockstep/scan.h"

namespace lockstep {
namespace {

using detail::reject;
using layers::Recurrence;
using layers::RecurrentOptions;

/// What one step of a cell is given.
struct Step {
  const RecurrentOptions& options;
  Tensor input;  ///< already multiplied by the kernel, and with its bias
  Tensors state;
  Tensor recurrent_input;  ///< the first state, after dropout
  Tensor recurrent_kernel;
  Tensor recurrent_bias;  ///< only a GRU with reset_after has one

  Tensor gates(const Tensor& x, std::int64_t first, std::int64_t count = 1) const {
    return slice(x, -1, first * options.units, count * options.units);
  }
};

Tensors simple_step(const Step& step) {
  return {step.options.activation(step.input + matmul(step.recurrent_input, step.recurrent_kernel))};
}

Tensors lstm_step(const Step& step) {
  const Activation& activation = step.options.activation;
  const Tensor all = step.input + matmul(step.recurrent_input, step.recurrent_kernel);
  // Slicing first lets all that follows fuse into one loop.
  const std::array parts = {step.gates(all, 0), step.gates(all, 1), step.gates(all, 2), step.gates(all, 3)};
  const auto gate = [&](int index) { return step.options.recurrent_activation(parts[index]); };
  const Tensor kept = gate(1) * step.state[1];
  const Tensor input_gate = gate(0);
  const Tensor cell = kept + input_gate * activation(parts[2]);
  const Tensor output_gate = gate(3);
  return {output_gate * activation(cell), cell};
}

Tensors gru_step(const Step& step) {
  const bool reset_after = step.options.reset_after;
  const Tensor& kernel = step.recurrent_kernel;
  Tensor recurrent_product = matmul(step.recurrent_input, reset_after ? kernel : step.gates(kernel, 0, 2));
  if (step.recurrent_bias) recurrent_product = recurrent_product + step.recurrent_bias;
  const Tensor both_gates = step.gates(step.input, 0, 2) + step.gates(recurrent_product, 0, 2);
  const Tensor update = step.options.recurrent_activation(step.gates(both_gates, 0));
  const Tensor reset = step.options.recurrent_activation(step.gates(both_gates, 1));
  const Tensor memory = reset_after ? reset * step.gates(recurrent_product, 2)
                                    : matmul(reset * step.recurrent_input, step.gates(kernel, 2));
  const Tensor candidate = step.options.activation(step.gates(step.input, 2) + memory);
  const Tensor kept = update * step.state[0];
  return {kept + (1 - update) * candidate};
}

struct Cell {
  const char* type;
  std::int64_t gates, states;
  Tensors (*step)(const Step&);
  Initializer bias_initializer;
  bool has_recurrent_bias = false;
};

Tensors first_state(const Scope& scope, const Tensor& x, const Cell& cell, const RecurrentOptions& options) {
  const Shape shape = {x.dim(0), options.units};
  if (options.initial_state.empty()) return Tensors(cell.states, full(shape, 0, scope.float_type()));
  if (std::ssize(options.initial_state) != cell.states)
    reject("expected ", detail::counted(cell.states, "initial state"), ", found ",
           options.initial_state.size());
  Tensors state;
  for (const Tensor& given : options.initial_state) {
    if (given.shape() != shape) reject("expected an initial state of ", shape, ", found ", given.shape());
    state.push_back(cast(given, scope.float_type()));
  }
  return state;
}

/// `step` has the weights, and the input of all steps.
Recurrence unroll(const Scope& scope, const Cell& cell, Step step, Tensors state) {
  const RecurrentOptions& options = step.options;
  Tensors sequences = {step.input};
  const Tensor zeros = full(state[0].shape(), 0, state[0].dtype());
  if (options.mask) {
    sequences.push_back(detail::aligned_mask(options.mask, step.input));
    state.push_back(zeros);  // the latest output, which before the first step is not the state
  }
  const Tensor keep = scope.training() && options.recurrent_dropout > 0
                          ? detail::training_dropout(scope, zeros + 1, options.recurrent_dropout)
                          : Tensor();
  const auto body = [&](const Tensors& before, const Tensors& slices) {
    step.input = slices[0];
    step.state = before;
    step.recurrent_input = keep ? before[0] * keep : before[0];
    Tensors after = cell.step(step);
    if (!options.mask) return ScanResult{after, {after[0]}};
    after.push_back(select(slices[1], after[0], options.zero_output_for_mask ? zeros : before.back()));
    for (std::int64_t index = 0; index < cell.states; ++index)
      after[index] = select(slices[1], after[index], before[index]);
    return ScanResult{after, {after.back()}};
  };
  const ScanResult all = scan(state, sequences, body, options.go_backwards);
  const Tensor last = options.mask ? all.state.back() : all.state.front();
  const Tensor sequence = options.go_backwards ? flip(all.outputs[0], 1) : all.outputs[0];
  return {options.return_sequences ? sequence : last, {all.state.begin(), all.state.begin() + cell.states}};
}

Recurrence recurrent(const Scope& scope, const Tensor& x, const Cell& cell, const RecurrentOptions& options) {
  return detail::layer(scope, cell.type, options.name, [&](const Scope& own) {
    detail::require_positive("units", options.units);
    detail::require_rank(x, 3, "[batch, time, features]");
    const Tensors state = first_state(own, x, cell, options);
    const std::int64_t width = cell.gates * options.units;
    const Tensor kernel = detail::weight(own, "kernel", {x.dim(-1), width}, options.kernel_initializer,
                                         options.kernel_regularizer);
    Step step{
        .options = options,
        .input = detail::project(
            detail::training_dropout(own, cast(x, own.float_type()), options.dropout, {1}), kernel),
        .recurrent_kernel = detail::weight(own, "recurrent_kernel", {options.units, width},
                                           options.recurrent_initializer, options.recurrent_regularizer)};
    if (options.use_bias) {
      const Shape shape = cell.has_recurrent_bias ? Shape{2, width} : Shape{width};
      const Tensor bias = detail::weight(own, "bias", shape, cell.bias_initializer, options.bias_regularizer);
      const auto row = [&](std::int64_t index) { return reshape(slice(bias, 0, index, 1), {width}); };
      step.input = step.input + (cell.has_recurrent_bias ? row(0) : bias);
      if (cell.has_recurrent_bias) step.recurrent_bias = row(1);
    }
    return unroll(own, cell, step, state);
  });
}

}  // namespace

Recurrence layers::simple_rnn(const Scope& scope, const Tensor& x, const RecurrentOptions& options) {
  return recurrent(scope, x, {"simple_rnn", 1, 1, simple_step, options.bias_initializer}, options);
}

Recurrence layers::lstm(const Scope& scope, const Tensor& x, const RecurrentOptions& options) {
  const auto bias = [&](const RandomKey& key, const Shape& shape, DType dtype) {
    const std::int64_t units = options.units;
    Tensor drawn = options.bias_initializer(key, shape, dtype);
    if (!options.unit_forget_bias) return drawn;
    return concat({slice(drawn, 0, 0, units), full({units}, 1, dtype), slice(drawn, 0, 2 * units, 2 * units)},
                  0);
  };
  return recurrent(scope, x, {"lstm", 4, 2, lstm_step, bias}, options);
}

Recurrence layers::gru(const Scope& scope, const Tensor& x, const RecurrentOptions& options) {
  return recurrent(scope, x, {"gru", 3, 1, gru_step, options.bias_initializer, options.reset_after}, options);
}

detail::BidirectionalOutputs detail::run_bidirectional(const Scope& scope, const Tensor& x, Direction forward,
                                                       Direction backward) {
  const RecurrentOptions given = forward.options;
  if (given.go_backwards == backward.options.go_backwards)
    reject("the two layers must differ in go_backwards");
  if (given.return_sequences != backward.options.return_sequences)
    reject("the two layers must agree in return_sequences");
  const auto middle = given.initial_state.begin() + std::ssize(given.initial_state) / 2;
  const auto run = [&](Direction& direction, const char* name, Tensors state) {
    direction.options.name = name;
    direction.options.mask = given.mask;
    direction.options.initial_state = std::move(state);
    direction.options.zero_output_for_mask = given.return_sequences;
    return direction.layer(scope, x, direction.options);
  };
  Recurrence ahead = run(forward, "forward", {given.initial_state.begin(), middle});
  const Recurrence back = run(backward, "backward", {middle, given.initial_state.end()});
  ahead.state.insert(ahead.state.end(), back.state.begin(), back.state.end());
  return {ahead.output, given.return_sequences ? flip(back.output, 1) : back.output, ahead.state};
}

Tensor detail::merge_directions(const BidirectionalOutputs& both, layers::MergeMode mode) {
  switch (mode) {
    case layers::MergeMode::sum: return both.output + both.backward_output;
    case layers::MergeMode::mul: return both.output * both.backward_output;
    case layers::MergeMode::ave: return (both.output + both.backward_output) / 2;
    case layers::MergeMode::concat: break;
  }
  return concat({both.output, both.backward_output}, -1);
}

Recurrence layers::bidirectional(const Scope& scope, const Tensor& x, const RecurrentLayer& layer,
                                 const RecurrentOptions& options, MergeMode merge_mode) {
  return detail::layer(scope, "bidirectional", options.name, [&](const Scope& own) {
    detail::Direction backward{layer, options};
    backward.options.go_backwards = !options.go_backwards;
    const detail::BidirectionalOutputs both = detail::run_bidirectional(own, x, {layer, options}, backward);
    return Recurrence{detail::merge_directions(both, merge_mode), both.state};
  });
}

}  // namespace lockstep
