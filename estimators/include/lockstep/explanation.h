#pragma once

#include <memory>
#include <string>
#include <utility>

namespace lockstep {

namespace detail {
struct ExplainedStep;
}

struct ExplainOptions {
  int ranks = 0;  ///< the rank count to compile for, without launching it; 0 for that of this run
  int rank = 0;   ///< the rank whose kernels are listed
  int hosts = 0;  ///< those that the ranks fill in turn; 0 for one, or for those of this run if `ranks` is 0
};

/// A model's layers, and the kernels, collectives, memory and fallbacks of its compiled step.
class Explanation {
 public:
  explicit Explanation(std::shared_ptr<const detail::ExplainedStep> step) : step_(std::move(step)) {}

  std::string text() const;
  std::string json() const;

 private:
  std::shared_ptr<const detail::ExplainedStep> step_;
};

}  // namespace lockstep
