#include "shared_memory.h"

#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <atomic>
#include <cstring>

#include "lockstep/detail/log.h"

namespace lockstep::detail::inline libdistributed {
namespace {

/// Touching a window larger than /dev/shm kills the process. Many containers give /dev/shm only 64 MB.
bool has_room_for(std::size_t bytes) {
  constexpr std::size_t kLeftForMpi = std::size_t{16} << 20;
  struct statvfs space{};
  return statvfs("/dev/shm", &space) != 0 || space.f_bavail * space.f_frsize >= bytes + kLeftForMpi;
}

bool on_all(bool answer, const OwnedComm& ranks) {
  check(MPI_Allreduce(MPI_IN_PLACE, &answer, 1, MPI_C_BOOL, MPI_LAND, ranks.get()), "MPI_Allreduce");
  return answer;
}

/// The window is left for MPI_Finalize, because MPI_Win_free would wait for the other ranks.
void* open_window(std::size_t bytes, const OwnedComm& host) {
  auto size = static_cast<MPI_Aint>(host.rank().index == 0 ? bytes : 0);
  void* base = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  if (MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, host.get(), static_cast<void*>(&base), &window) !=
      MPI_SUCCESS) {
    return nullptr;
  }
  int unit = 0;
  check(MPI_Win_shared_query(window, 0, &size, &unit, static_cast<void*>(&base)), "MPI_Win_shared_query");
  return base;
}

}  // namespace

std::shared_ptr<std::byte> allocate_shared(std::size_t bytes, const OwnedComm& host, const OwnedComm& all) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t paged = (bytes + page - 1) / page * page;
  std::size_t room = paged + 2 * page;  // one for alignment, and one for the count of users
  void* base = on_all(has_room_for(room), all) ? open_window(room, host) : nullptr;
  if (!on_all(base != nullptr, all)) {
    if (all.rank().index == 0) {
      warn("a host cannot share ", bytes_text(static_cast<std::int64_t>(bytes)),
           " of memory among its ranks, which slows the job; make room in /dev/shm");
    }
    return nullptr;
  }

  auto* const memory = static_cast<std::byte*>(std::align(page, paged + page, base, room));
  int* const users = reinterpret_cast<int*>(memory + paged);
  if (host.rank().index == 0) {
    std::memset(memory, 0, paged);
    *users = host.rank().count;
  }
  std::atomic_thread_fence(std::memory_order_seq_cst);
  check(MPI_Barrier(host.get()), "MPI_Barrier");
  // The last user gives the pages back to the system.
  return {memory, [users, paged](std::byte* pages) {
            if (mpi_is_running() && --std::atomic_ref(*users) == 0) madvise(pages, paged, MADV_REMOVE);
          }};
}

}  // namespace lockstep::detail::inline libdistributed
