#include "cpu/onednn_threads.h"

#include <algorithm>

#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_THREADPOOL
#include <dnnl_threadpool.hpp>
#elif DNNL_CPU_RUNTIME == DNNL_RUNTIME_OMP
#include <omp.h>
#else
#error "Lockstep needs the threadpool or OpenMP build of oneDNN"
#endif

#include "cpu/thread_team.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_THREADPOOL
constexpr bool kRunsOnOurThreads = true;

int planned_threads() {
  int threads = 1;
  dnnl_threadpool_interop_get_max_concurrency(&threads);
  return threads;
}
void plan_for(int threads) { dnnl_threadpool_interop_set_max_concurrency(threads); }

class TeamAsPool final : public dnnl::threadpool_interop::threadpool_iface {
 public:
  int get_num_threads() const override { return threads_; }
  bool get_in_parallel() const override { return is_in_part(); }
  std::uint64_t get_flags() const override { return 0; }
  void wait() override {}
  void parallel_for(int tasks, const std::function<void(int, int)>& task) override {
    if (tasks == 1) return task(0, 1);
    const int parts = std::min(tasks, threads_);
    run_parts(parts, [&](int part) {
      for (int index = part; index < tasks; index += parts) task(index, tasks);
    });
  }

 private:
  int threads_ = planned_threads();
};

dnnl::stream stream_on(const dnnl::engine& engine, std::shared_ptr<void>& pool) {
  const auto team = std::make_shared<TeamAsPool>();
  pool = team;
  return dnnl::threadpool_interop::make_stream(engine, team.get());
}
#else
constexpr bool kRunsOnOurThreads = false;

int planned_threads() { return omp_get_max_threads(); }
void plan_for(int threads) { omp_set_num_threads(threads); }
dnnl::stream stream_on(const dnnl::engine& engine, std::shared_ptr<void>& /*pool*/) {
  return dnnl::stream(engine);
}
#endif

}  // namespace

PrimitiveThreads::PrimitiveThreads(int threads) : previous_(planned_threads()) {
  plan_for(kRunsOnOurThreads ? threads : 1);
}
PrimitiveThreads::~PrimitiveThreads() { plan_for(previous_); }

PrimitiveStream::PrimitiveStream(const dnnl::engine& engine)
    : threads_(planned_threads()), stream_(stream_on(engine, pool_)) {}

// The C call takes the arguments as they are; the C++ one would build a map for every launch.
void PrimitiveStream::execute(const dnnl::primitive& primitive,
                              std::span<const dnnl_exec_arg_t> arguments) const {
  const PrimitiveThreads as_planned(threads_);
  dnnl::error::wrap_c_api(dnnl_primitive_execute(primitive.get(), stream_.get(),
                                                 static_cast<int>(arguments.size()), arguments.data()),
                          "a oneDNN primitive failed");
}

}  // namespace lockstep::detail::inline libaccel::cpu
