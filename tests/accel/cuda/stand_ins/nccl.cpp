// NCCL over MPI_COMM_WORLD. Before each collective the ranks compare what they were asked to do.
//
// STAND_IN_NCCL_FAULT=error makes the 40th collective fail on rank 1 and hang on the others, and =hang makes
// it hang on all.

#include <mpi.h>
#include <nccl.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>
#include <random>
#include <set>
#include <utility>

#include "machine.h"

using namespace stand_in;

struct ncclComm {
  MPI_Comm ranks = MPI_COMM_NULL;
  int rank = 0, count = 0, collectives = 0;
  ncclResult_t error = ncclSuccess;
  bool in_progress = true;  ///< from each call until the next poll
  bool in_graph = false;
};

namespace {

constexpr int kFaultyCollective = 40;

struct Letter {
  bool sent;
  int peer;
  void* data;
  std::size_t bytes;
};

struct Group {
  ncclComm_t comm = nullptr;
  CUstream stream = nullptr;
  std::vector<Letter> letters;
};

std::string last_error;
Group group;

ncclResult_t refuse(const std::string& reason) {
  last_error = reason;
  return ncclInvalidUsage;
}

std::size_t width_of(ncclDataType_t type) {
  if (type == ncclUint8) return 1;
  if (type == ncclBfloat16) return 2;
  return type == ncclFloat64 || type == ncclInt64 ? 8 : 4;
}

template <class T>
std::vector<T> gathered(const ncclComm& comm, const T* own, std::size_t count = 1) {
  std::vector<T> all(count * comm.count);
  const auto bytes = static_cast<int>(count * sizeof(T));
  MPI_Allgather(own, bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE, comm.ranks);
  return all;
}

/// Whether a collective may go ahead. If not, its kernel never ends.
bool meet(ncclComm& comm, std::int64_t kind, std::size_t count, ncclDataType_t type) {
  const std::array<std::int64_t, 4> own = {kind, static_cast<std::int64_t>(count), type,
                                           running_graph() ? 1 : 0};
  const std::string fault = ++comm.collectives == kFaultyCollective ? setting("STAND_IN_NCCL_FAULT") : "";
  if (std::ranges::count(gathered(comm, &own), own) != comm.count) {
    comm.error = refuse("the ranks have called mismatched collectives");
  } else if (fault.empty()) {
    return true;
  } else if (fault == "error" && comm.rank == 1) {
    last_error = "an injected fault";
    comm.error = ncclSystemError;
  }
  set_stalled(true);
  return false;
}

ncclResult_t start(ncclComm_t comm, CUstream stream, const std::function<void()>& work) {
  if (std::exchange(comm->in_progress, true)) return refuse("the previous call has not completed");
  enqueue(stream, [=] {
    comm->in_graph |= running_graph().has_value();
    work();
  });
  return ncclInProgress;
}

template <class T>
void sum(
    const ncclComm& comm, const void* send, void* receive, std::size_t count,
    T (*add)(T, T) = [](T a, T b) -> T { return a + b; }) {
  std::vector<T> terms = gathered(comm, static_cast<const T*>(send), count);
  for (std::size_t at = count; at < terms.size(); ++at) terms[at % count] = add(terms[at % count], terms[at]);
  std::copy_n(terms.begin(), count, static_cast<T*>(receive));
}

std::uint16_t add_bfloat16(std::uint16_t a, std::uint16_t b) {
  const auto total =
      std::bit_cast<std::uint32_t>(std::bit_cast<float>(a << 16) + std::bit_cast<float>(b << 16));
  return (total + 0x7fff + (total >> 16 & 1)) >> 16;
}

void deliver(ncclComm& comm, const std::vector<Letter>& letters) {
  std::vector<MPI_Request> requests;
  for (const auto& [sent, peer, data, bytes] : letters) {
    touch(data, bytes, sent ? Access::read : Access::write);
    if (sent)
      MPI_Isend(data, static_cast<int>(bytes), MPI_BYTE, peer, running_graph() ? 1 : 0, comm.ranks,
                &requests.emplace_back());
  }
  for (const auto& [sent, peer, data, bytes] : letters) {
    if (sent) continue;
    MPI_Status status;
    int size = 0;
    MPI_Probe(peer, MPI_ANY_TAG, comm.ranks, &status);
    MPI_Get_count(&status, MPI_BYTE, &size);
    std::vector<char> letter(size);
    MPI_Recv(letter.data(), size, MPI_BYTE, peer, status.MPI_TAG, comm.ranks, MPI_STATUS_IGNORE);
    if (letter.size() == bytes && status.MPI_TAG == (running_graph() ? 1 : 0)) {
      std::memcpy(data, letter.data(), bytes);
    } else {
      comm.error = refuse("a send and its receive are mismatched");
    }
  }
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

ncclResult_t add_letter(const Letter& letter, ncclComm_t comm, CUstream stream) {
  group.comm = comm;
  group.stream = stream;
  group.letters.push_back(letter);
  return ncclSuccess;
}

ncclResult_t end(ncclComm_t comm, const char* how) {
  const bool held = comm->in_graph && live_graphs() > 0;
  std::fprintf(stderr, "stand-in NCCL: rank %d %s\n", comm->rank, held ? "would hang on a live graph" : how);
  set_stalled(false);
  delete comm;
  return ncclSuccess;
}

}  // namespace

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclInvalidUsage ? "invalid usage" : "system error";
}
const char* ncclGetLastError(ncclComm_t /*comm*/) { return last_error.c_str(); }

ncclResult_t ncclGetVersion(int* version) {
  *version = 0;
  return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  std::random_device entropy;
  std::ranges::generate(id->internal, [&] { return static_cast<char>(entropy()); });
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* created, int count, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  ncclComm& comm = *(*created = new ncclComm{.rank = rank, .count = count});
  MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &comm.ranks);
  const auto own = std::to_array(id.internal);
  if (std::ranges::count(gathered(comm, &own), own) != count)
    comm.error = refuse("the ranks have different ids");
  const std::vector<int> devices = gathered(comm, &opened_device);
  if (std::ssize(std::set(devices.begin(), devices.end())) != count)
    comm.error = refuse("two ranks share a GPU");
  return config->blocking == 0 ? ncclInProgress : refuse("a blocking communicator cannot be aborted");
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  *state = std::exchange(comm->in_progress, false) ? ncclInProgress : comm->error;
  return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  comm->in_progress = true;
  return ncclInProgress;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) { return end(comm, "ended in order"); }
ncclResult_t ncclCommAbort(ncclComm_t comm) {
  const ncclResult_t result = end(comm, "aborted");
  if (!setting("STAND_IN_NCCL_ABORT_HANGS").empty()) pause();
  return result;
}

ncclResult_t ncclAllReduce(const void* send, void* receive, std::size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  if (op != ncclSum) return refuse("only sums are implemented");
  return start(comm, stream, [=] {
    if (!meet(*comm, 0, count, type)) return;
    touch(send, count * width_of(type), Access::read);
    touch(receive, count * width_of(type), Access::write);
    switch (type) {
      case ncclFloat32: return sum<float>(*comm, send, receive, count);
      case ncclFloat64: return sum<double>(*comm, send, receive, count);
      case ncclInt32: return sum<std::uint32_t>(*comm, send, receive, count);
      case ncclInt64: return sum<std::uint64_t>(*comm, send, receive, count);
      case ncclBfloat16: return sum<std::uint16_t>(*comm, send, receive, count, add_bfloat16);
      default: throw Violation("a sum of a type that is not implemented");
    }
  });
}

ncclResult_t ncclAllGather(const void* send, void* receive, std::size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
  return start(comm, stream, [=, bytes = count * width_of(type)] {
    if (!meet(*comm, 1, count, type)) return;
    touch(send, bytes, Access::read);
    touch(receive, bytes * comm->count, Access::write);
    std::ranges::copy(gathered(*comm, static_cast<const char*>(send), bytes), static_cast<char*>(receive));
  });
}

ncclResult_t ncclGroupStart() {
  group = {};
  return ncclSuccess;
}

ncclResult_t ncclSend(const void* data, std::size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return add_letter({true, peer, const_cast<void*>(data), count * width_of(type)}, comm, stream);
}

ncclResult_t ncclRecv(void* data, std::size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return add_letter({false, peer, data, count * width_of(type)}, comm, stream);
}

ncclResult_t ncclGroupEnd() {
  return start(group.comm, group.stream, [ended = group] { deliver(*ended.comm, ended.letters); });
}
