#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "lockstep/shape.h"

namespace lockstep {

namespace detail::inline libreports {
struct ExplainedStep;
}

struct ExplainOptions {
  int ranks = 0;  ///< the rank count to compile for, without launching it; 0 for that of this run
  int rank = 0;   ///< the rank whose kernels are listed
  int hosts = 0;  ///< those that the ranks fill in turn; 0 for one, or for those of this run if `ranks` is 0
};

/// A model's layers, and the kernels, collectives, memory and fallbacks of its compiled step. Which kernels
/// a step has is the compiler's choice, and may differ in another version.
class Explanation {
 public:
  struct Layer {
    std::string path, type;
    Shape output;
    std::int64_t trainable_parameters = 0, other_parameters = 0;
  };

  /// One launch in the step.
  struct Kernel {
    std::string name, device, implementation;
    std::string layer;             ///< the one that does most of its work
    std::vector<std::string> ops;  ///< all that are fused into it
    /// Equal for launches of the same ops on the same shapes and device.
    int signature = 0;
    double flops = 0;
    std::int64_t bytes = 0;  ///< read and written; for a collective, given by this rank
    bool gradient = false;
    bool collective = false;
    bool once = false;  ///< it works on the weights alone, before the first batch
  };

  struct Fallback {
    /// "host" for an op that its device lacks, or "gather" for one that needs other ranks' rows.
    std::string kind;
    std::string op, layer;
  };

  explicit Explanation(std::shared_ptr<const detail::ExplainedStep> step) : step_(std::move(step)) {}

  std::vector<Layer> layers() const;
  /// In the order in which they run.
  std::vector<Kernel> kernels() const;
  std::vector<Fallback> fallbacks() const;
  std::int64_t arena_bytes() const;

  std::string text() const;
  std::string json() const;
  /// The layers with their shapes, nested in their scopes, in Graphviz's language.
  std::string dot() const;

 private:
  std::shared_ptr<const detail::ExplainedStep> step_;
};

}  // namespace lockstep
