#include "loop/divergence.h"

#include <algorithm>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libtrain {
namespace {

constexpr std::size_t kWindowBytes = 256;

}  // namespace

void throw_divergence(const std::string& what, std::int64_t step) {
  throw DivergenceError(cat(what, " at step ", step,
                            ", which is not saved; check the scale of the data, or lower the learning rate"));
}

void throw_non_finite_variable(const std::string& variable, std::int64_t step) {
  throw_divergence(cat("after its update, the variable '", variable, "' is not finite"), step);
}

FiniteCheck::FiniteCheck(const Session& session, const Graph& step) : window_(kWindowBytes) {
  const VariableStore& variables = *session.variables();
  for (const Update& update : step.updates()) {
    const TensorType& type = variables.type(update.variable);
    const std::size_t bytes = variables.held_bytes(update.variable);
    if (is_floating(type.dtype) && !is_half(type.dtype) && bytes > 0)
      watched_.push_back({update.variable,
                          type.dtype,
                          {variables.address(update.variable), bytes},
                          &variables.device_of(update.variable)});
  }
}

void FiniteCheck::check(std::int64_t step) {
  std::int64_t turn = step;
  std::span<const Watched> due = watched_;
  // On a stream every read is a round trip, so the variables take turns, with a wider window.
  if (!due.empty() && due.front().device->stream().device != nullptr) {
    window_.resize(kWindowBytes * watched_.size());
    due = due.subspan(step % watched_.size(), 1);
    turn /= std::ssize(watched_);
  }
  for (const auto& [name, dtype, memory, device] : due) {
    const std::size_t windows = (memory.size() + window_.size() - 1) / window_.size();
    const std::size_t offset = turn % windows * window_.size();
    const std::span window = std::span(window_).first(std::min(window_.size(), memory.size() - offset));
    device->download(memory.data() + offset, window);
    if (!is_finite(dtype, window)) throw_non_finite_variable(name, step);
  }
}

}  // namespace lockstep::detail::inline libtrain
