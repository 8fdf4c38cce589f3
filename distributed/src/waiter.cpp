#include "waiter.h"

#include <thread>

#include "courier.h"
#include "mpi_handles.h"

namespace lockstep::detail::inline libdistributed {
namespace {

using namespace std::chrono_literals;

constexpr auto kSpinning = 30us;
/// A sleep can take 0.1 ms, which is negligible only after yielding this long.
constexpr auto kYielding = 3ms;
constexpr auto kYieldingWhenCrowded = 200us;
constexpr auto kNap = 50us;

}  // namespace

void Waiter::until_complete(MPI_Request& request, const std::vector<int>& other_members) {
  until([&] { return is_complete(request); }, [&] { return sole(other_members); });
}

void Waiter::pause() {
  const auto now = std::chrono::steady_clock::now();
  const bool moved = courier_ != nullptr && courier_->advance();
  if (polls_++ == 0 || moved) idle_since_ = now;
  const auto idle = now - idle_since_;
  if (idle > (crowded_ ? kYieldingWhenCrowded : kYielding)) {
    std::this_thread::sleep_for(kNap);
  } else if (crowded_ || idle > kSpinning) {
    std::this_thread::yield();
  }
}

}  // namespace lockstep::detail::inline libdistributed
