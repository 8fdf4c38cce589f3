#include "cuda/runtime/staging.h"

#include <algorithm>
#include <bit>

namespace lockstep::detail::inline libaccel::cuda {
namespace {

constexpr std::size_t kLeastStaging = std::size_t{1} << 20, kMailboxBytes = std::size_t{16} << 10;

std::size_t padded(std::size_t bytes) { return (bytes + 255) / 256 * 256; }

}  // namespace

Staging::Staging(std::shared_ptr<Gpu> gpu)
    : gpu_(std::move(gpu)), mailbox_(gpu_->allocate_pinned(kMailboxBytes)) {}

void Staging::allocate(Buffers& buffers, std::size_t bytes) {
  buffers = {};
  buffers = {gpu_->allocate_pinned(bytes), gpu_->allocate(bytes), bytes};
}

void Staging::grow(std::size_t bytes) {
  const std::size_t grown = std::clamp(std::bit_ceil(bytes), kLeastStaging, kLargest);
  if (grown > shared_.bytes) allocate(shared_, grown);
}

const std::byte* Staging::send(std::span<const std::byte> host, const Buffers& buffers, std::size_t offset) {
  std::ranges::copy(host, buffers.pinned.get() + offset);
  gpu_->upload(buffers.pinned.get() + offset, buffers.device.get() + offset, host.size(), StreamId::copy);
  has_sent_ = true;
  return buffers.device.get() + offset;
}

const std::byte* Staging::send(std::span<const std::byte> host) {
  return send(host, shared_, std::exchange(used_, used_ + padded(host.size())));
}

// Steps thus alternate between two sets of buffers, and replay two graphs.
std::shared_ptr<void> Staging::send_ahead(std::span<const std::byte> host) {
  if (host.empty()) return nullptr;
  auto free = std::ranges::find_if(
      ahead_, [&](const Ahead& one) { return one.host.expired() && one.buffers.bytes >= host.size(); });
  if (free == ahead_.end()) {
    Buffers fresh;
    allocate(fresh, host.size());
    free = ahead_.insert(free, {std::move(fresh), {}});
  }
  send(host, free->buffers, 0);
  for (const Ahead& other : ahead_) {  // the host has new bytes where these were
    if (const auto held = other.host.lock(); held && held->data() == host.data()) *held = {};
  }
  auto held = std::make_shared<std::span<const std::byte>>(host);
  free->host = held;
  return held;
}

const std::byte* Staging::take_sent_ahead(std::span<const std::byte> host) {
  for (const Ahead& one : ahead_) {
    const auto held = one.host.lock();
    if (!held || held->data() != host.data() || held->size() != host.size()) continue;
    *held = {};
    return one.buffers.device.get();
  }
  return nullptr;
}

std::byte* Staging::expect(std::span<std::byte> host) {
  if (mailbox_used_ + host.size() > kMailboxBytes) return nullptr;
  std::byte* const place = mailbox_.get() + std::exchange(mailbox_used_, mailbox_used_ + padded(host.size()));
  expected_.emplace_back(place, host);
  return place;
}

void Staging::drop_downloads() {
  expected_.clear();
  mailbox_used_ = 0;
}

void Staging::finish() {
  for (const auto& [place, host] : expected_) std::copy_n(place, host.size(), host.begin());
  drop_downloads();
  used_ = 0;
}

}  // namespace lockstep::detail::inline libaccel::cuda
