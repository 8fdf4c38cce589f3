// The status that a job reports. mpirun's exit code cannot be trusted: it is 0 after losing a host.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace lockstep::detail::inline libstore {

/// The status.json of a model directory, in the format "lockstep.status".
struct RunStatus {
  enum class State : std::uint8_t { starting, training, finished, stopped, refused, diverged, failed };

  State state = State::starting;
  std::int64_t step = 0;
  std::optional<std::int64_t> checkpoint;  ///< the step of the newest checkpoint
  int ranks = 1;
  double deadline = 0;
  std::string reason;     ///< why it ended: the name of an Ending, or the error's message
  std::string hash = {};  ///< of that checkpoint's variables, if it is known

  bool operator==(const RunStatus&) const = default;
  bool has_ended() const { return state != State::starting && state != State::training; }
};

/// Checksums of what must stay the same over a restart. An empty one is unknown.
struct JobIdentity {
  std::string settings;
  std::string build;
};

/// What rank 0 repeats to a supervisor.
struct Heartbeat {
  RunStatus status;
  std::int64_t progress = 0;  ///< changes unless the job hangs
  JobIdentity identity;
};

/// How many deadlines a job may go without progress. Rank 0's work in the model directory can take long.
constexpr int kMaxStalledDeadlines = 20;

/// Formats the status as one line of JSON.
std::string to_json(const RunStatus& status);
std::string to_json(const Heartbeat& heartbeat);
/// Empty unless the text is a whole record of a version that this Lockstep knows.
std::optional<RunStatus> parse_status(std::string_view text);
std::optional<Heartbeat> parse_heartbeat(std::string_view text);

/// What `lockstep launch` tells a job through its environment. Rank 0 then repeats a Heartbeat on stdout, in
/// lines that start with kMark, which reach the supervisor whether or not it sees the model directory.
struct Supervision {
  static constexpr const char* kVariable = "LOCKSTEP_SUPERVISION";
  static constexpr char kMark = '\x1e';

  int restarts = 0;
  std::optional<std::int64_t> checkpoint;  ///< the newest checkpoint that an earlier attempt reported
  double seconds_used = 0;                 ///< the part of train.max_time that is spent
  JobIdentity identity;                    ///< as first reported

  std::string text() const;
  static std::optional<Supervision> from_environment();
};

}  // namespace lockstep::detail::inline libstore
