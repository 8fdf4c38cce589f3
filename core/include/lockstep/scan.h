#pragma once

#include <functional>

#include "lockstep/tensor.h"

namespace lockstep {

/// The result of one step of a scan. For a whole scan: the last state, and the outputs of all steps.
struct ScanResult {
  Tensors state;
  Tensors outputs = {};
};

using ScanBody = std::function<ScanResult(const Tensors& state, const Tensors& slices)>;

/// Runs `body` once for each slice of the `sequences`, passing the state on. Time is the axis after the
/// first, as in [batch, time, features], or the only one. In reverse, an output still lies at the time of its
/// slice.
///
/// `body` is traced once, whatever the length. It may use any tensor from outside, and whatever in it depends
/// on neither the state nor the slices is computed once. It cannot assign a variable or draw random numbers:
/// draw those of all steps before, and pass them as a sequence.
ScanResult scan(const Tensors& state, const Tensors& sequences, const ScanBody& body, bool reverse = false);

}  // namespace lockstep
