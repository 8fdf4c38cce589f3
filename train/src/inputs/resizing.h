// Running a model on rows of another size than it was trained on.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lockstep/detail/manifest.h"

namespace lockstep::detail::inline libtrain {

/// All inputs of a model, some of them at another size. It is empty if no size differs.
struct Resizing {
  std::vector<ModelInput> inputs = {};
  std::string reason = {};  ///< what differs, as the start of a message

  explicit operator bool() const { return !reason.empty(); }
};

/// Gives the inputs of `wanted`'s keys its sizes. Any other array that had the same sizes on the changed axes
/// follows, as the target of an image-to-image model must.
std::vector<ModelInput> with_sizes(std::vector<ModelInput> inputs, const std::vector<ModelInput>& wanted);

/// `inputs`, with each array among `read` at the size that it has in `dataset`. Data that differs in more
/// than its sizes is left for conform() to refuse.
Resizing resizing_for(const Dataset& dataset, const std::vector<ModelInput>& inputs,
                      const std::vector<ModelInput>& read);

using GraphTracer = std::function<Graph(const std::vector<ModelInput>& inputs)>;
/// Rejects a resizing that the model function refuses, or at which it needs other variables.
void require_resizable(const GraphTracer& trace, const std::vector<ModelInput>& trained,
                       const Resizing& resizing);

}  // namespace lockstep::detail::inline libtrain
