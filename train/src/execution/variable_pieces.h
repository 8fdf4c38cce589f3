// Moves variables between the ranks and rank 0, which alone has the files, in pieces of a few megabytes. No
// rank then needs room for a whole partitioned variable. All ranks call these functions, and all get any
// error.
#pragma once

#include "lockstep/detail/session.h"

namespace lockstep::detail::inline libtrain {

inline constexpr std::int64_t kPieceBytes = 4 << 20;

void for_pieces_of(RowRange bytes, const std::function<void(RowRange)>& visit);

/// Both run on rank 0, for each piece in turn. A piece has whole elements, from the variable's byte `offset`
/// on.
using PieceSink = std::function<void(std::int64_t offset, std::span<const std::byte> piece)>;
using PieceSource = std::function<void(std::int64_t offset, std::span<std::byte> piece)>;

void read_in_pieces(const Session& session, const std::string& name, const PieceSink& sink);
/// Sets the variable on all ranks, or only its first `bytes`.
void write_in_pieces(const Session& session, const std::string& name, const PieceSource& source,
                     std::optional<std::int64_t> bytes = {});
/// Sets the variable to rank 0's `value`, which has its type.
void write_whole(const Session& session, const std::string& name, const Array& value);

}  // namespace lockstep::detail::inline libtrain
