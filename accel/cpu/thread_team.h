// The threads of the CPU back end. Each part of a kernel is offered to one worker, and any thread that is
// free takes a part that is still on offer. So a kernel never waits for a worker that has no CPU, as it would
// at OpenMP's barriers, and its result does not depend on which thread ran which part.
#pragma once

namespace lockstep::detail::inline libaccel::cpu {

/// A reference to a function of a part's number, which allocates nothing.
struct PartFunction {
  void (*call)(const void* closure, int part);
  const void* closure;
};

/// Calls `function` once for each of `parts`, on up to that many threads, of which the caller is one. Each
/// calling thread has its own workers. A part must neither throw nor wait for another.
void run_parts(int parts, PartFunction function);

template <class Work>
void run_parts(int parts, const Work& work) {
  run_parts(
      parts,
      PartFunction{[](const void* closure, int part) { (*static_cast<const Work*>(closure))(part); }, &work});
}

/// Whether this thread is running a part. A call of run_parts() from there uses no other thread.
bool is_in_part();

}  // namespace lockstep::detail::inline libaccel::cpu
