#pragma once

#include <optional>

namespace lockstep::detail::inline libdistributed {

/// What the launcher that started this process says of the job in the environment.
struct Launcher {
  int rank = 0;
  std::optional<int> ranks;
  std::optional<int> ranks_on_host;

  bool single_host() const { return ranks && ranks == ranks_on_host; }
};

/// Nothing if the process was started directly.
std::optional<Launcher> find_launcher();

}  // namespace lockstep::detail::inline libdistributed
