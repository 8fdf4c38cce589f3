#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "machine.h"

namespace stand_in {
namespace {

constexpr std::size_t kPage = 4096;
constexpr std::size_t kCell = 4;  // the bytes whose accesses are tracked as one
/// Addresses are never used again, and a page lies between allocations, so a stale or stray one hits nothing.
constexpr std::size_t kAddressSpace = std::size_t{64} << 30;

struct Stamp {
  std::uint32_t tick : 27, slot : 5;  // a tick of 0 stands for never
};

struct Cell {
  Stamp write;
  std::array<Stamp, 2> reads;
};

template <class T>
T* reserve(std::size_t count, int protection = PROT_READ | PROT_WRITE) {
  void* const memory =
      mmap(nullptr, count * sizeof(T), protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) std::abort();
  return static_cast<T*>(memory);
}

struct Memory {
  std::byte* base = reserve<std::byte>(kAddressSpace, PROT_NONE);
  Cell* cells = reserve<Cell>(kAddressSpace / kCell);
  std::size_t* ends = reserve<std::size_t>(kAddressSpace / kPage);  ///< by page: of its allocation, or 0
  std::size_t used = kPage;
  std::map<const std::byte*, std::size_t> pinned;
  Stamp now{};
  Clock clock{};

  bool follows(Stamp earlier) const { return earlier.tick <= clock[earlier.slot]; }
  std::size_t offset_of(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(base);
  }
};

Memory& state() {
  static auto* const memory = new Memory;  // outlives the statics that hold allocations
  return *memory;
}

}  // namespace

std::string setting(const char* name, const char* otherwise) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

std::byte* allocate(std::size_t bytes) {
  Memory& memory = state();
  const std::size_t start = memory.used, pages = (bytes + kPage - 1) / kPage;
  if (bytes > kAddressSpace || start + (pages + 1) * kPage > kAddressSpace) return nullptr;
  std::fill_n(memory.ends + start / kPage, pages, start + bytes);
  memory.used += (pages + 1) * kPage;
  return memory.base + start;
}

bool release(const void* address) {
  Memory& memory = state();
  const std::size_t start = memory.offset_of(address);
  if (start >= memory.used || start % kPage != 0 || memory.ends[start / kPage] == 0) return false;
  const std::size_t pages = (memory.ends[start / kPage] - start + kPage - 1) / kPage;
  std::fill_n(memory.ends + start / kPage, pages, 0);
  madvise(memory.base + start, pages * kPage, MADV_DONTNEED);
  return true;
}

std::byte* allocate_pinned(std::size_t bytes) {
  auto* const memory = static_cast<std::byte*>(std::malloc(bytes));
  state().pinned[memory] = bytes;
  return memory;
}

bool release_pinned(void* memory) {
  if (state().pinned.erase(static_cast<std::byte*>(memory)) == 0) return false;
  std::free(memory);
  return true;
}

bool is_pinned(const void* memory, std::size_t bytes) {
  const auto* const first = static_cast<const std::byte*>(memory);
  return std::ranges::any_of(state().pinned, [&](const auto& block) {
    return first >= block.first && first + bytes <= block.first + block.second;
  });
}

void run_on_device(int slot, const Clock& clock, const std::function<void()>& work) {
  struct Opened {
    Opened() { mprotect(state().base, state().used, PROT_READ | PROT_WRITE); }
    ~Opened() { mprotect(state().base, state().used, PROT_NONE); }
  } const opened;
  state().clock = clock;
  state().now.tick = clock[slot];
  state().now.slot = slot;
  work();
}

void touch(const void* address, std::size_t bytes, Access access) {
  Memory& memory = state();
  const std::size_t start = memory.offset_of(address);
  if (bytes == 0) return;
  if (start >= kAddressSpace) throw Violation("a host pointer was used on the device");
  if (start + bytes > memory.ends[start / kPage]) throw Violation("an access out of bounds");
  for (Cell* cell = memory.cells + start / kCell; cell <= memory.cells + (start + bytes - 1) / kCell;
       ++cell) {
    if (access == Access::read) {
      if (cell->write.tick == 0) throw Violation("a read of memory that nothing has written");
      if (!memory.follows(cell->write)) throw Violation("a read that is not ordered after its write");
      cell->reads[memory.follows(cell->reads[0]) ? 0 : 1] = memory.now;
    } else if (memory.follows(cell->write) && memory.follows(cell->reads[0]) &&
               memory.follows(cell->reads[1])) {
      cell->write = memory.now;
    } else {
      throw Violation("a write that is not ordered after an earlier access");
    }
  }
}

}  // namespace stand_in
