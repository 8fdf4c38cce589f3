#include "loop/profiler.h"

#include <algorithm>
#include <numeric>

namespace lockstep::detail::inline libtrain {
namespace {

constexpr std::size_t kTracedSteps = 10;

/// Every rank's text, in order.
std::string concatenated(Communicator& communicator, const std::string& own) {
  const std::int64_t size = std::ssize(own);
  Dims sizes(communicator.rank().count);
  communicator.all_gather(reinterpret_cast<const std::byte*>(&size),
                          reinterpret_cast<std::byte*>(sizes.data()), Dims(sizes.size(), sizeof size), {});
  Dims sent(sizes.size());
  sent.front() = size;
  if (communicator.rank().index != 0) std::ranges::fill(sizes, 0);
  std::string all(std::reduce(sizes.begin(), sizes.end()), ' ');
  communicator.all_to_all(reinterpret_cast<const std::byte*>(own.data()), sent,
                          reinterpret_cast<std::byte*>(all.data()), sizes, {});
  return all;
}

/// What turns this rank's clock into rank 0's, within the latency of a collective.
std::int64_t shift_to_first_clock(Communicator& communicator) {
  std::int64_t first = 0;
  communicator.all_reduce(reinterpret_cast<std::byte*>(&first), 1, DType::int64, Combiner::sum, {});
  const std::int64_t own = first = KernelTime::now();
  communicator.broadcast(std::as_writable_bytes(std::span(&first, 1)), 0, {});
  return first - own;
}

}  // namespace

std::vector<KernelTime>& Profiler::begin_step(std::int64_t number, const Profile::PlanKey& plan,
                                              Program& program) {
  if (const auto [totals, fresh] = profile_.by_plan.try_emplace(plan); fresh)
    totals->second.plan = program.compile(plan.first);
  if (profile_.latest.size() == kTracedSteps) profile_.latest.pop_front();
  return profile_.latest.emplace_back(number, plan, KernelTime::now()).launches;
}

void Profiler::end_step() {
  Profile::Step& step = profile_.latest.back();
  step.end = KernelTime::now();
  Profile::Totals& totals = profile_.by_plan.at(step.plan);
  // A plan's first step touches its memory for the first time, so the second replaces it.
  if (totals.steps++ < 2) {
    totals.nanoseconds.assign(totals.plan.kernels.size(), 0);
    totals.step_nanoseconds = 0;
  }
  for (const KernelTime& launch : step.launches)
    totals.nanoseconds[launch.kernel] += launch.end - launch.start;
  totals.step_nanoseconds += step.end - step.start;
}

void Profiler::report(const Session& session) const {
  if (profile_.latest.empty()) return;
  Communicator& ranks = session.communicator();
  const std::string events =
      concatenated(ranks, trace_events(profile_, ranks.rank().index, shift_to_first_clock(ranks)));
  session.on_first_rank([&] { session.log(write_profile(session.config().model_dir, profile_, events)); });
}

}  // namespace lockstep::detail::inline libtrain
