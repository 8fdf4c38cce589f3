#include "async_collectives.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "lockstep/detail/shapes.h"

namespace lockstep::detail::inline libdistributed {
namespace {

/// Open MPI's eager limit over TCP: it sends this much without a handshake.
constexpr std::int64_t kMessageBytes = 60 << 10;
constexpr std::int64_t kLargestPiece = 4 << 20;
/// The bytes in flight at one time: 4 ms of a 1 Gbit/s link, and enough to fill a fast one.
constexpr std::int64_t kBytesInFlight = 480 << 10;
constexpr std::int64_t kBytesInFlightWhileWaiting = 2 << 20;

/// Leaks the buffer on purpose, because MPI may still write to it for a request that never completed.
template <class Buffer>
void leak(Buffer buffer) {
  static std::mutex mutex;
  static auto* const kept = new std::vector<Buffer>;
  const std::scoped_lock lock(mutex);
  kept->push_back(std::move(buffer));
}

}  // namespace

AsyncCollectives::AsyncCollectives(const OwnedComm& all, const OwnedComm& across, const Placement& placement)
    : scatters_(OwnedComm::duplicate(across.get())),
      sums_(OwnedComm::duplicate(across.get())),
      gathers_(OwnedComm::duplicate(all.get())),
      placement_(placement),
      piece_bytes_(std::min(kMessageBytes * across.rank().count, kLargestPiece)) {}

AsyncCollectives::~AsyncCollectives() { abandon(); }

void AsyncCollectives::start_sum(float* data, std::int64_t count, SumTree tree, WireFormat format) {
  std::int64_t most = 1;
  for (int host = 0; host < placement_.host.count; ++host)
    most = std::max(most, placement_.host_terms(tree, host));
  operations_.push_back({.tree = tree, .most_terms = most, .format = format, .length = count});
  operations_.back().terms = data;
}

void AsyncCollectives::start_gather(std::byte* data, Communicator::Counts sizes) {
  operations_.push_back(
      {.gathered = data, .sizes = {sizes.begin(), sizes.end()}, .length = std::ranges::max(sizes)});
}

bool AsyncCollectives::advance() {
  bool moved = false;
  // Only the oldest piece at each stage is tested, so all ranks call each communicator in the same order.
  for (Piece& piece : pieces_) {
    if (!piece.scattering) continue;
    if (!is_complete(piece.request)) break;
    all_gather_sums(piece);
    moved = true;
  }
  while (!pieces_.empty() && !pieces_.front().scattering && is_complete(pieces_.front().request)) {
    deliver(pieces_.front());
    spare_buffers_.push_back(std::move(pieces_.front().buffers));
    pieces_.pop_front();
    moved = true;
  }
  const std::int64_t sent_per_piece = piece_bytes_ - piece_bytes_ / sums_.rank().count;
  const std::int64_t most = std::max<std::int64_t>(
      2, (caller_waiting_ ? kBytesInFlightWhileWaiting : kBytesInFlight) / sent_per_piece);
  while (next_operation_ < operations_.size() && std::ssize(pieces_) < most) {
    Operation& operation = operations_[next_operation_];
    if (operation.sent < operation.length) send_piece(operation);
    if (operation.sent == operation.length) ++next_operation_;
    moved = true;
  }
  return moved;
}

void AsyncCollectives::send_piece(Operation& operation) {
  const int hosts = sums_.rank().count;
  const std::int64_t room =
      operation.is_sum() ? piece_bytes_ / hosts / operation.most_terms / operation.format.width() * hosts
                         : piece_bytes_ / gathers_.rank().count;
  if (spare_buffers_.empty())
    spare_buffers_.push_back(
        {std::vector<std::byte>(2 * piece_bytes_), std::vector<int>(4 * std::int64_t{hosts})});
  pieces_.push_back({&operation, operation.sent, std::min(room, operation.length - operation.sent),
                     std::move(spare_buffers_.back())});
  spare_buffers_.pop_back();
  operation.sent += pieces_.back().length;
  if (operation.is_sum()) {
    scatter_terms(pieces_.back());
  } else {
    all_gather_bytes(pieces_.back());
  }
}

std::int64_t AsyncCollectives::floats_per_host(const Piece& piece) const {
  return ceil_div(piece.length, sums_.rank().count);
}

void AsyncCollectives::scatter_terms(Piece& piece) {
  const Operation& operation = *piece.operation;
  const auto [own, hosts] = placement_.host;
  const std::int64_t floats = floats_per_host(piece);
  const std::int64_t message = floats * operation.format.width();
  const std::int64_t terms = placement_.host_terms(operation.tree, own);
  std::byte* const leaving = piece.buffers.data.data();
  const auto column = [&](std::int64_t index) { return piece.buffers.layout.data() + index * hosts; };
  for (int host = 0, received = 0; host < hosts; ++host) {
    const std::int64_t first = std::min(host * floats, piece.length);
    const std::int64_t length = std::min(floats, piece.length - first);
    for (std::int64_t term = 0; term < terms; ++term) {
      std::byte* const place = leaving + (host * terms + term) * message;
      operation.format.encode(
          std::span(operation.terms + term * operation.length + piece.first + first, length), place);
      std::fill(place + length * operation.format.width(), place + message, std::byte{0});
    }
    column(0)[host] = static_cast<int>(terms * message);
    column(1)[host] = static_cast<int>(host * terms * message);
    column(3)[host] = received;
    received += column(2)[host] = static_cast<int>(placement_.host_terms(operation.tree, host) * message);
  }
  check(MPI_Ialltoallv(leaving, column(0), column(1), MPI_BYTE, leaving + piece_bytes_, column(2), column(3),
                       MPI_BYTE, scatters_.get(), &piece.request),
        "MPI_Ialltoallv");
  piece.scattering = true;
}

void AsyncCollectives::all_gather_sums(Piece& piece) {
  const Operation& operation = *piece.operation;
  const WireFormat format = operation.format;
  const std::int64_t floats = floats_per_host(piece);
  const std::int64_t message = floats * format.width();
  const std::byte* arrived = piece.buffers.data.data() + piece_bytes_;
  if (format.bfloat16) {
    widened_.resize(floats * operation.most_terms * placement_.host.count);
    format.decode(arrived, widened_);
    arrived = std::as_bytes(std::span(widened_)).data();
  }
  merged_.start(operation.tree);
  for (int host = 0; host < placement_.host.count; ++host) {
    merged_.add(placement_.host_share(operation.tree, host), [&](std::int64_t /*term*/) {
      return std::exchange(arrived, arrived + floats * sizeof(float));
    });
  }
  own_sums_.resize(floats);
  merged_.merge(floats, {DType::float32}, spaced(std::as_writable_bytes(std::span(own_sums_)).data(), 0));
  format.encode(own_sums_, piece.buffers.data.data() + sums_.rank().index * message);
  check(MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, piece.buffers.data.data(), static_cast<int>(message),
                       MPI_BYTE, sums_.get(), &piece.request),
        "MPI_Iallgather");
  piece.scattering = false;
}

void AsyncCollectives::all_gather_bytes(Piece& piece) {
  const Operation& operation = *piece.operation;
  const int own = gathers_.rank().index;
  const std::int64_t bytes = std::min(piece.length, operation.sizes[own] - piece.first);
  if (bytes > 0) {
    std::copy_n(operation.gathered + total(std::span(operation.sizes).first(own)) + piece.first, bytes,
                piece.buffers.data.data() + own * piece.length);
  }
  check(MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, piece.buffers.data.data(), static_cast<int>(piece.length),
                       MPI_BYTE, gathers_.get(), &piece.request),
        "MPI_Iallgather");
}

void AsyncCollectives::deliver(const Piece& piece) {
  Operation& operation = *piece.operation;
  operation.arrived += piece.length;
  if (operation.is_sum())
    operation.format.decode(piece.buffers.data.data(),
                            std::span(operation.terms + piece.first, piece.length));
  const std::byte* from = piece.buffers.data.data();
  std::byte* to = operation.gathered;
  for (const std::int64_t size : operation.sizes) {
    if (size > piece.first) std::copy_n(from, std::min(piece.length, size - piece.first), to + piece.first);
    from += piece.length;
    to += size;
  }
}

bool AsyncCollectives::retire_oldest() {
  if (operations_.empty()) fail("an exchange was finished that had not been started");
  if (next_operation_ == 0 || operations_.front().arrived < operations_.front().length) return false;
  operations_.pop_front();
  --next_operation_;
  return true;
}

bool AsyncCollectives::abandon() {
  const bool any = !operations_.empty();
  for (Piece& piece : pieces_) leak(std::move(piece.buffers));
  pieces_.clear();
  operations_.clear();
  next_operation_ = 0;
  return any;
}

}  // namespace lockstep::detail::inline libdistributed
