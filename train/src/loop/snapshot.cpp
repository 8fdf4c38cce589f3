#include "loop/snapshot.h"

#include <sys/mman.h>

#include <algorithm>

#include "execution/variable_pieces.h"
#include "lockstep/detail/available_memory.h"
#include "loop/divergence.h"

namespace lockstep::detail::inline libtrain {

Snapshot::Snapshot(const VariableStore& variables) : variables_(variables) {
  constexpr std::int64_t kAlignment = 64;
  for (const std::string& name : variables.names()) {
    if (variables.layout().partitioned.contains(name)) continue;
    const RowRange place = places_[name] = {bytes_, bytes_ + variables.own_range(name).size()};
    bytes_ = ceil_div(place.end, kAlignment) * kAlignment;
  }
  if (!has_room()) return;
  void* const pages = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return;
  memory_ = {static_cast<std::byte*>(pages), [bytes = bytes_](std::byte* all) { munmap(all, bytes); }};
  madvise(pages, bytes_, MADV_HUGEPAGE);
  // The first touch of a page costs several times as much as copying to it.
  touched_ = std::async(std::launch::async, [this] {
    for_pieces_of({0, bytes_}, [this](RowRange piece) {
      std::fill_n(memory_.get() + piece.begin, piece.size(), std::byte{0});
      give_back(piece);
    });
  });
}

bool Snapshot::take(std::int64_t step) {
  if (!memory_ || !has_room()) return false;
  touched_.wait();
  for (const auto& [name, place] : places_) {
    for_pieces_of(place, [&](RowRange piece) {
      const std::span bytes(memory_.get() + piece.begin, piece.size());
      variables_.read(name, piece.begin - place.begin, bytes);
      if (!is_finite(variables_.type(name).dtype, bytes)) throw_non_finite_variable(name, step);
    });
  }
  return true;
}

void Snapshot::move_to(CheckpointDraft& draft) {
  for (const auto& [name, place] : places_)
    draft.write(name, 0, std::span(memory_.get() + place.begin, place.size()));
  give_back({0, bytes_});
}

// The rest is for the file's pages, and for what the run and its neighbours take meanwhile.
bool Snapshot::has_room() const { return bytes_ <= available_memory() / 4; }

void Snapshot::give_back(RowRange range) const {
  madvise(memory_.get() + range.begin, range.size(), MADV_FREE);
}

}  // namespace lockstep::detail::inline libtrain
