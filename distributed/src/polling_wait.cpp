#include "polling_wait.h"

#include <thread>

#include "async_collectives.h"
#include "mpi_handles.h"

namespace lockstep::detail::inline libdistributed {
namespace {

using namespace std::chrono_literals;

constexpr auto kSpinning = 30us;
/// A sleep can take 0.1 ms, which is negligible only after yielding this long.
constexpr auto kYielding = 3ms;
constexpr auto kYieldingWhenOversubscribed = 200us;
constexpr auto kSleep = 50us;

}  // namespace

void PollingWait::until_complete(MPI_Request& request, const std::vector<int>& other_members) {
  until([&] { return is_complete(request); }, [&] { return only_rank(other_members); });
}

void PollingWait::pause() {
  const auto now = std::chrono::steady_clock::now();
  const bool moved = collectives_ != nullptr && collectives_->advance();
  if (polls_++ == 0 || moved) idle_since_ = now;
  const auto idle = now - idle_since_;
  if (idle > (oversubscribed_ ? kYieldingWhenOversubscribed : kYielding)) {
    std::this_thread::sleep_for(kSleep);
  } else if (oversubscribed_ || idle > kSpinning) {
    std::this_thread::yield();
  }
}

}  // namespace lockstep::detail::inline libdistributed
