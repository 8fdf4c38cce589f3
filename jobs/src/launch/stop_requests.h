// The signals by which a user or a scheduler asks the supervisor to stop.
#pragma once

namespace lockstep::detail::inline libjobs {

/// From now on SIGINT, SIGTERM, SIGUSR1 and SIGHUP are noted instead of ending the process.
void listen_for_stop_requests();
bool stop_is_requested();
/// After a second Ctrl-C.
bool must_end_at_once();

}  // namespace lockstep::detail::inline libjobs
