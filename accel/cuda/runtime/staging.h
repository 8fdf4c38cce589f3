#pragma once

#include <utility>

#include "cuda/runtime/toolkit.h"

namespace lockstep::detail::inline libaccel::cuda {

/// The pinned memory through which bytes pass between the host and a GPU. What is sent goes at once, on the
/// copy stream, to a buffer of the same size on the GPU.
class Staging {
 public:
  static constexpr std::size_t kLargest = std::size_t{256} << 20;

  explicit Staging(std::shared_ptr<Gpu> gpu);

  std::size_t used() const { return used_; }
  bool has_room(std::size_t bytes) const { return used_ + bytes <= shared_.bytes; }
  /// Nothing may be staged. It grows until all inputs of a step fit, so that no upload waits for the GPU.
  void grow(std::size_t bytes);
  std::span<std::byte> pinned() const { return {shared_.pinned.get(), shared_.bytes}; }

  /// Returns where the bytes arrive, and stay until finish().
  const std::byte* send(std::span<const std::byte> host);
  /// Sends the bytes to a buffer of their own, which they keep while the result lives.
  std::shared_ptr<void> send_ahead(std::span<const std::byte> host);
  /// Where these bytes are, or null. They can be taken once, since the host may reuse its memory after that.
  const std::byte* take_sent_ahead(std::span<const std::byte> host);
  bool has_sent_since_asked() { return std::exchange(has_sent_, false); }

  /// Where a kernel may write a few bytes, which finish() copies to `host`. Null if they are too many.
  std::byte* expect(std::span<std::byte> host);
  void drop_downloads();

  /// Call when the GPU has done all that it was given.
  void finish();

 private:
  struct Buffers {
    Gpu::Memory pinned, device;
    std::size_t bytes = 0;
  };
  struct Ahead {
    Buffers buffers;
    std::weak_ptr<std::span<const std::byte>> host;
  };

  void allocate(Buffers& buffers, std::size_t bytes);
  const std::byte* send(std::span<const std::byte> host, const Buffers& buffers, std::size_t offset);

  std::shared_ptr<Gpu> gpu_;
  Buffers shared_;
  std::size_t used_ = 0;
  std::vector<Ahead> ahead_;
  bool has_sent_ = false;

  Gpu::Memory mailbox_;
  std::vector<std::pair<const std::byte*, std::span<std::byte>>> expected_;
  std::size_t mailbox_used_ = 0;
};

}  // namespace lockstep::detail::inline libaccel::cuda
