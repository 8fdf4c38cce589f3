#include "async_collectives.h"

#include <algorithm>
#include <mutex>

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
void leak(std::vector<std::byte> buffer) {
  static std::mutex mutex;
  static auto* const kept = new std::vector<std::vector<std::byte>>;
  const std::scoped_lock lock(mutex);
  kept->push_back(std::move(buffer));
}

}  // namespace

AsyncCollectives::AsyncCollectives(const OwnedComm& all, const OwnedComm& across)
    : scatters_(OwnedComm::duplicate(across.get())),
      sums_(OwnedComm::duplicate(across.get())),
      gathers_(OwnedComm::duplicate(all.get())),
      piece_bytes_(std::min(kMessageBytes * across.rank().count, kLargestPiece)) {}

AsyncCollectives::~AsyncCollectives() { abandon(); }

void AsyncCollectives::start_sum(std::span<float> data, WireFormat format) {
  operations_.push_back({.terms = data, .format = format, .length = std::ssize(data)});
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
    spare_buffers_.push_back(std::move(pieces_.front().buffer));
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
  const std::int64_t room = operation.is_sum() ? piece_bytes_ / hosts / operation.format.width() * hosts
                                               : piece_bytes_ / gathers_.rank().count;
  if (spare_buffers_.empty()) spare_buffers_.emplace_back(2 * piece_bytes_);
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

std::int64_t AsyncCollectives::terms_per_host(const Piece& piece) const {
  return ceil_div(piece.length, sums_.rank().count);
}

void AsyncCollectives::scatter_terms(Piece& piece) {
  const WireFormat format = piece.operation->format;
  const auto message = static_cast<int>(terms_per_host(piece) * format.width());
  std::byte* const leaving = piece.buffer.data();
  format.encode(piece.operation->terms.subspan(piece.first, piece.length), leaving);
  std::fill(leaving + piece.length * format.width(), leaving + std::int64_t{message} * sums_.rank().count,
            std::byte{0});
  check(MPI_Ialltoall(leaving, message, MPI_BYTE, leaving + piece_bytes_, message, MPI_BYTE, scatters_.get(),
                      &piece.request),
        "MPI_Ialltoall");
  piece.scattering = true;
}

void AsyncCollectives::all_gather_sums(Piece& piece) {
  const WireFormat format = piece.operation->format;
  own_sums_.resize(terms_per_host(piece));
  const std::int64_t message = std::ssize(own_sums_) * format.width();
  const std::byte* const arrived = piece.buffer.data() + piece_bytes_;
  format.decode(arrived, own_sums_);
  for (int host = 1; host < sums_.rank().count; ++host) format.add(arrived + host * message, own_sums_);
  format.encode(own_sums_, piece.buffer.data() + sums_.rank().index * message);
  check(MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, piece.buffer.data(), static_cast<int>(message), MPI_BYTE,
                       sums_.get(), &piece.request),
        "MPI_Iallgather");
  piece.scattering = false;
}

void AsyncCollectives::all_gather_bytes(Piece& piece) {
  const Operation& operation = *piece.operation;
  const int own = gathers_.rank().index;
  const std::int64_t bytes = std::min(piece.length, operation.sizes[own] - piece.first);
  if (bytes > 0) {
    std::copy_n(operation.gathered + total(std::span(operation.sizes).first(own)) + piece.first, bytes,
                piece.buffer.data() + own * piece.length);
  }
  check(MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, piece.buffer.data(), static_cast<int>(piece.length),
                       MPI_BYTE, gathers_.get(), &piece.request),
        "MPI_Iallgather");
}

void AsyncCollectives::deliver(const Piece& piece) {
  Operation& operation = *piece.operation;
  operation.arrived += piece.length;
  if (operation.is_sum())
    operation.format.decode(piece.buffer.data(), operation.terms.subspan(piece.first, piece.length));
  const std::byte* from = piece.buffer.data();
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
  for (Piece& piece : pieces_) leak(std::move(piece.buffer));
  pieces_.clear();
  operations_.clear();
  next_operation_ = 0;
  return any;
}

}  // namespace lockstep::detail::inline libdistributed
