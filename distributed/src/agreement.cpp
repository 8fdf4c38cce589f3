#include "lockstep/detail/agreement.h"

#include <array>
#include <chrono>
#include <future>

#include "failure.h"
#include "lockstep/detail/deadline.h"
#include "lockstep/detail/text.h"
#include "watchdog.h"

namespace lockstep::detail::inline libdistributed {
namespace {

constexpr int kDeadlinesForFirstRank = 20;
constexpr double kLongestHeartbeat = 5;  // seconds

template <class T>
void share(Communicator& communicator, T& value, int root) {
  communicator.broadcast(std::as_writable_bytes(std::span(&value, 1)), root, {});
}

void share(Communicator& communicator, std::string& text, int root) {
  std::size_t size = text.size();
  share(communicator, size, root);
  text.resize(size);
  communicator.broadcast(std::as_writable_bytes(std::span(text)), root, {});
}

[[noreturn]] void throw_everywhere(Communicator& communicator, Failure failure, int root) {
  share(communicator, failure.kind, root);
  share(communicator, failure.message, root);
  failure.rethrow(root == 0 ? "" : cat("rank ", communicator.number_of(root), ": "));
}

}  // namespace

bool agree(Communicator& communicator, const std::function<bool()>& work) {
  bool answer = false;
  const std::optional<Failure> failure = attempt([&] { answer = work(); });

  // Ranks are counted from the end, so that the maximum picks the lowest and 0 is free to mean none.
  const Rank rank = communicator.rank();
  std::array<std::int32_t, 2> votes{failure ? rank.count - rank.index : 0, answer ? 1 : 0};
  communicator.all_reduce(reinterpret_cast<std::byte*>(votes.data()), 2, DType::int32, Combiner::max, {});
  const auto [failed, any_true] = votes;

  if (failed != 0) throw_everywhere(communicator, failure.value_or(Failure{}), rank.count - failed);
  return any_true != 0;
}

void on_all_ranks(Communicator& communicator, const std::function<void()>& work) {
  agree(communicator, [&] {
    work();
    return false;
  });
}

void on_first_rank(Communicator& communicator, const std::function<void()>& work) {
  if (communicator.rank().count == 1) {
    on_all_ranks(communicator, work);
    return;
  }
  std::future<void> result;
  const auto beat = std::chrono::duration<double>(std::min(deadline() / 4, kLongestHeartbeat));
  const std::function<bool()> is_at_work = [&] {
    if (communicator.rank().index != 0) return false;
    if (!result.valid()) result = std::async(std::launch::async, work);
    if (result.wait_for(beat) != std::future_status::ready) return true;
    result.get();
    return false;
  };
  const DeadlineGuard watch("the work of rank 0", kDeadlinesForFirstRank);
  while (agree(communicator, is_at_work)) {
  }
}

std::string from_first_rank(Communicator& communicator, const std::function<std::string()>& work) {
  std::string result;
  on_first_rank(communicator, [&] { result = work(); });
  share(communicator, result, 0);
  return result;
}

}  // namespace lockstep::detail::inline libdistributed
