// The driver's streams, events, graphs and copies.

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "driver.h"

using namespace stand_in;

namespace {

using Work = std::vector<std::function<void()>>;

void merge(Clock& into, const Clock& other) {
  std::ranges::transform(into, other, into.begin(), [](auto a, auto b) { return std::max(a, b); });
}

}  // namespace

// A capture has clocks of its own, which tell whether every stream has joined the first again.
struct CUstream_st {
  bool exists = false, capturing = false;
  Clock clock{}, captured{};
};

struct CUevent_st {
  Clock clock{}, captured{};
  int capture = 0;  ///< in which it was last recorded, or 0
};

struct CUgraph_st {
  Work work;
};

struct CUgraphExec_st {
  Work work;
  int serial;
};

namespace {

/// What the host may check or see only once it has waited for a copy.
struct Sequel {
  int slot;
  std::uint32_t tick;
  std::function<void()> action;
};

struct State {
  std::array<CUstream_st, std::tuple_size_v<Clock>> streams;
  Clock host{};
  std::vector<Sequel> sequels;
  std::optional<std::string> violation;
  std::unique_ptr<CUgraph_st> capture;
  int captures = 0, live_graphs = 0;
  std::optional<int> running_graph;
  bool stalled = false;
};

State& state() {
  static auto* const instance = new State;
  return *instance;
}

int slot_of(CUstream stream) { return static_cast<int>(stream - state().streams.data()); }

void guarded(const std::function<void()>& work) {
  try {
    work();
  } catch (const Violation& violation) {
    if (!state().violation) state().violation = violation.what();
  }
}

void submit(CUstream stream, std::function<void()> step) {
  if (!stream->capturing) return step();
  state().capture->work.push_back(std::move(step));
}

void after_wait(CUstream stream, std::function<void()> action) {
  state().sequels.push_back({slot_of(stream), stream->clock[slot_of(stream)], std::move(action)});
}

CUresult wait_for(CUstream stream) {
  if (stream->capturing) return refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a wait during a capture");
  if (state().stalled) return CUDA_ERROR_NOT_READY;
  merge(state().host, stream->clock);
  std::erase_if(state().sequels, [](const Sequel& sequel) {
    const bool due = sequel.tick <= state().host[sequel.slot];
    if (due) guarded(sequel.action);
    return due;
  });
  const std::optional<std::string> violation = std::exchange(state().violation, {});
  return violation ? refuse(CUDA_ERROR_ILLEGAL_ADDRESS, *violation) : CUDA_SUCCESS;
}

}  // namespace

namespace stand_in {

void enqueue(CUstream stream, const std::function<void()>& work) {
  if (stream->capturing) ++stream->captured[slot_of(stream)];
  submit(stream, [stream, work] {
    merge(stream->clock, state().host);
    ++stream->clock[slot_of(stream)];
    if (!state().violation && !state().stalled)
      guarded([&] { run_on_device(slot_of(stream), stream->clock, work); });
  });
}

std::optional<int> running_graph() { return state().running_graph; }
void set_stalled(bool stalled) { state().stalled = stalled; }
int live_graphs() { return state().live_graphs; }

}  // namespace stand_in

CUresult cuStreamCreate(CUstream* created, unsigned /*flags*/) {
  auto* const free = std::ranges::find(state().streams, false, &CUstream_st::exists);
  if (free == state().streams.end()) return refuse(CUDA_ERROR_OUT_OF_MEMORY, "too many streams");
  free->exists = true;
  *created = free;
  return in_context();
}

CUresult cuStreamDestroy(CUstream stream) {
  stream->exists = false;
  return in_context();
}

CUresult cuStreamQuery(CUstream stream) { return wait_for(stream); }

CUresult cuStreamSynchronize(CUstream stream) {
  return state().stalled ? refuse(CUDA_ERROR_TIMEOUT, "this wait would never end") : wait_for(stream);
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  *event = new CUevent_st;
  return in_context();
}

CUresult cuEventDestroy(CUevent event) {
  delete event;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  event->capture = stream->capturing ? state().captures : 0;
  event->captured = stream->captured;
  submit(stream, [event, stream] { event->clock = stream->clock; });
  return in_context();
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  const bool joins = state().capture && event->capture == state().captures;
  if (!joins && (stream->capturing || event->capture != 0))
    return refuse(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "a wait across the edge of a capture");
  stream->capturing = joins;
  merge(stream->captured, event->captured);
  submit(stream, [event, stream] { merge(stream->clock, event->clock); });
  return in_context();
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  if (state().capture) return refuse(CUDA_ERROR_ILLEGAL_STATE, "a capture within a capture");
  state().capture = std::make_unique<CUgraph_st>();
  ++state().captures;
  stream->capturing = true;
  return in_context();
}

CUresult cuStreamEndCapture(CUstream origin, CUgraph* graph) {
  std::unique_ptr<CUgraph_st> captured = std::move(state().capture);
  bool joined = true;
  for (CUstream_st& stream : state().streams) {
    const int slot = slot_of(&stream);
    if (std::exchange(stream.capturing, false) && stream.captured[slot] > origin->captured[slot])
      joined = false;
  }
  if (!joined)
    return refuse(CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "a captured stream has not joined the first");
  *graph = captured.release();
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* instance, CUgraph graph, unsigned long long /*flags*/) {
  *instance = new CUgraphExec_st{graph->work, state().captures};
  ++state().live_graphs;
  return in_context();
}

CUresult cuGraphLaunch(CUgraphExec instance, CUstream /*stream*/) {
  state().running_graph = instance->serial;
  for (const auto& step : instance->work) step();
  state().running_graph.reset();
  return in_context();
}

CUresult cuGraphDestroy(CUgraph graph) {
  delete graph;
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec instance) {
  delete instance;
  --state().live_graphs;
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr device, const void* host, std::size_t bytes, CUstream stream) {
  if (!is_pinned(host, bytes))
    return refuse(CUDA_ERROR_INVALID_VALUE, "a copy from memory that is not pinned");
  enqueue(stream, [=] {
    touch(pointer(device), bytes, Access::write);
    std::memcpy(pointer(device), host, bytes);
    after_wait(stream, [=, sent = std::string(static_cast<const char*>(host), bytes)] {
      if (std::memcmp(host, sent.data(), bytes) != 0)
        throw Violation("the host changed memory that was being copied");
    });
  });
  return in_context();
}

CUresult cuMemcpyDtoHAsync(void* host, CUdeviceptr device, std::size_t bytes, CUstream stream) {
  if (!is_pinned(host, bytes)) return refuse(CUDA_ERROR_INVALID_VALUE, "a copy to memory that is not pinned");
  enqueue(stream, [=] {
    touch(pointer(device), bytes, Access::read);
    after_wait(stream, [=, sent = std::string(static_cast<const char*>(pointer(device)), bytes)] {
      std::ranges::copy(sent, static_cast<char*>(host));
    });
  });
  return in_context();
}
