// The GPU behind the stand-ins for NVIDIA's libraries. Work is done at once, on the calling thread, but every
// access is checked against the order that streams and events promise, so what a real GPU might get right by
// luck fails here every time.
#pragma once

#include <cuda.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace stand_in {

/// For each stream, how much of its work is known to be done.
using Clock = std::array<std::uint32_t, 32>;

/// Ends the work that breaks a rule. The next wait for the GPU reports it.
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class Access : std::uint8_t { read, write };

/// The value of an environment variable, or `otherwise`.
std::string setting(const char* name, const char* otherwise = "");

/// That of the latest context.
extern int opened_device;

// Memory. The host can touch the device's only from within work.

std::byte* allocate(std::size_t bytes);
bool release(const void* memory);
std::byte* allocate_pinned(std::size_t bytes);
bool release_pinned(void* memory);
bool is_pinned(const void* memory, std::size_t bytes);
/// Runs `work` as the latest of the stream `slot`, which has reached `clock`.
void run_on_device(int slot, const Clock& clock, const std::function<void()>& work);
/// From within work. Throws unless this is device memory, and the access follows all that conflict with it.
void touch(const void* memory, std::size_t bytes, Access access);

// Streams

/// Runs `work`, or adds it to the graph that is being captured.
void enqueue(CUstream stream, const std::function<void()>& work);
/// Whether the work that is running is part of a graph, and of which.
std::optional<int> running_graph();
/// While it is set, work never ends, like a collective that waits for a lost rank.
void set_stalled(bool stalled);
/// Graphs that have not been destroyed.
int live_graphs();

// Numbers

/// Rounds to the nearest number with this many bits after the point: 10 in TF32, and 7 in bfloat16.
inline float rounded(float value, int bits) {
  const int dropped = 23 - bits;
  const auto all = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t up = all + (1U << (dropped - 1)) - 1 + (all >> dropped & 1);
  return std::isnan(value) ? value : std::bit_cast<float>(up >> dropped << dropped);
}

/// An array of bfloat16, float32 or float64.
struct Reals {
  void* data = nullptr;
  std::size_t width = 4;
  bool in_tf32 = false;

  std::byte* place(std::int64_t at) const { return static_cast<std::byte*>(data) + at * width; }
  double get(std::int64_t at) const {
    if (width == 8) return static_cast<const double*>(data)[at];
    if (width == 2)
      return std::bit_cast<float>(std::uint32_t{static_cast<const std::uint16_t*>(data)[at]} << 16);
    const float value = static_cast<const float*>(data)[at];
    return in_tf32 ? rounded(value, 10) : value;
  }
  void set(std::int64_t at, double value) const {
    if (width == 8) static_cast<double*>(data)[at] = value;
    if (width == 4) static_cast<float*>(data)[at] = static_cast<float>(value);
    if (width == 2)
      static_cast<std::uint16_t*>(data)[at] =
          std::bit_cast<std::uint32_t>(rounded(static_cast<float>(value), 7)) >> 16;
  }
};

// Kernels

struct Kernel {
  void (*entry)(const void* arguments);
  int arity;                                 ///< the words of its one parameter
  const std::byte *image_begin, *image_end;  ///< of its library, where its shared memory lies
};

/// With STAND_IN_THREAD_ORDER=reverse, the last block and the last thread run first.
void run_kernel(const Kernel& kernel, unsigned blocks, unsigned threads,
                const std::vector<std::uint64_t>& arguments);

}  // namespace stand_in
