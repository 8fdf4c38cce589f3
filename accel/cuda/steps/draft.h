#pragma once

#include "cuda/runtime/device.h"
#include "cuda/steps/code.h"

namespace lockstep::detail::inline libaccel::cuda {

/// Generated code, and the blocks that run it.
struct Part {
  Routine routine;
  std::int64_t blocks;
  std::vector<Argument> arguments;
};

/// A kernel of generated parts, a library's call, or with neither a copy.
struct Launch {
  std::vector<Part> parts = {};
  TaskPtr task = {};
  std::vector<Argument> arguments = {};  ///< of a call or a copy
};

/// A step whose kernels are not in the library yet, so that it can still share a launch with others.
struct Draft {
  Step step;
  std::vector<Launch> launches = {};
  bool is_complete = false;  ///< a view or a collective, which needs no launches of ours
  bool may_wait = false;     ///< whether it should run as late as it can

  bool is_view() const { return is_complete && !step.kernel; }
  /// Whether it is one launch of generated code.
  bool is_batchable() const { return launches.size() == 1 && !launches.front().parts.empty(); }
  const std::vector<Part>& parts() const { return launches.front().parts; }

  bool has_room_for(const Draft& other) const;
  /// Adds the parts of `other`, which must not depend on this draft. Both must be batchable.
  void absorb(Draft other);

  Step finish(const std::shared_ptr<Device>& device) &&;
};

inline constexpr std::int64_t kScratchAlignment = 256;

}  // namespace lockstep::detail::inline libaccel::cuda
