#include <cstring>

#include "lockstep/distributed.h"
#include "staging.h"
#include "this_process.h"

namespace lockstep::detail::inline libdistributed {
namespace {

int threads_when_alone() {
  const CpuSet cpus = bound_cpus();
  return threads_to_use(thread_share({.ranks = {cpus}, .quota = cpu_allowance()}, cpus));
}

void copy(const std::byte* from, std::byte* to, std::size_t bytes) {
  if (bytes > 0) std::memmove(to, from, bytes);
}

class SingleProcess final : public Communicator {
 public:
  Rank rank() const override { return {}; }
  int thread_share() const override { return threads_; }
  std::byte* staging(std::size_t bytes) override { return staging_.reserve(bytes); }

  void all_reduce_tree(std::byte*, std::int64_t, Item, SumTree, Stream) override {}
  void all_gather(const std::byte* send, std::byte* receive, Counts sizes, Stream) override {
    copy(send, receive, sizes[0]);
  }
  void all_to_all(const std::byte* send, Counts send_sizes, std::byte* receive, Counts, Stream) override {
    copy(send, receive, send_sizes[0]);
  }
  void broadcast(std::span<std::byte>, int, Stream) override {}

 private:
  int threads_ = threads_when_alone();
  Staging staging_;
};

}  // namespace
}  // namespace lockstep::detail::inline libdistributed

namespace lockstep {

std::shared_ptr<Communicator> single_process() { return std::make_shared<detail::SingleProcess>(); }

}  // namespace lockstep
