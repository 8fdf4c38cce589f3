#include "execution/variable_pieces.h"

#include <algorithm>

namespace lockstep::detail::inline libtrain {
namespace {

void with_each_piece(std::int64_t bytes, const PieceSource& visit) {
  std::vector<std::byte> room;
  for_pieces_of({0, bytes}, [&](RowRange piece) {
    room.resize(piece.size());
    visit(piece.begin, room);
  });
}

std::int64_t whole_bytes(const VariableStore& variables, const std::string& name) {
  return static_cast<std::int64_t>(byte_size(variables.type(name)));
}

/// What the ranks hold of a piece of a partitioned variable, as the sizes of an all-to-all with rank 0.
struct PieceOwners {
  PieceOwners(const VariableStore& variables, const std::string& name, RowRange piece, Rank rank)
      : at_first(rank.count), at_owner(rank.count) {
    const auto held_by = [&](int owner) {
      const RowRange held = variables.range_of(name, owner);
      return RowRange{std::clamp(held.begin, piece.begin, piece.end),
                      std::clamp(held.end, piece.begin, piece.end)};
    };
    for (int owner = 0; rank.index == 0 && owner < rank.count; ++owner)
      at_first[owner] = held_by(owner).size();
    own_offset = held_by(rank.index).begin;
    own.resize(at_owner.front() = held_by(rank.index).size());
  }

  Dims at_first, at_owner;
  std::int64_t own_offset = 0;
  std::vector<std::byte> own;  ///< room for this rank's part
};

}  // namespace

void for_pieces_of(RowRange bytes, const std::function<void(RowRange)>& visit) {
  for (std::int64_t begin = bytes.begin; begin < bytes.end; begin += kPieceBytes)
    visit({begin, std::min(begin + kPieceBytes, bytes.end)});
}

void read_in_pieces(const Session& session, const std::string& name, const PieceSink& sink) {
  const VariableStore& variables = *session.variables();
  if (!variables.layout().partitioned.contains(name)) {
    return session.on_first_rank([&] {
      with_each_piece(whole_bytes(variables, name), [&](std::int64_t offset, std::span<std::byte> piece) {
        variables.read(name, offset, piece);
        sink(offset, piece);
      });
    });
  }
  Communicator& ranks = session.communicator();
  with_each_piece(whole_bytes(variables, name), [&](std::int64_t offset, std::span<std::byte> piece) {
    PieceOwners owners(variables, name, {offset, offset + std::ssize(piece)}, ranks.rank());
    variables.read(name, owners.own_offset, owners.own);
    ranks.all_to_all(owners.own.data(), owners.at_owner, piece.data(), owners.at_first, {});
    session.on_first_rank([&] { sink(offset, piece); });
  });
}

void write_in_pieces(const Session& session, const std::string& name, const PieceSource& source,
                     std::optional<std::int64_t> bytes) {
  VariableStore& variables = *session.variables();
  Communicator& ranks = session.communicator();
  with_each_piece(bytes.value_or(whole_bytes(variables, name)),
                  [&](std::int64_t offset, std::span<std::byte> piece) {
                    session.on_first_rank([&] { source(offset, piece); });
                    if (variables.layout().partitioned.contains(name)) {
                      PieceOwners owners(variables, name, {offset, offset + std::ssize(piece)}, ranks.rank());
                      ranks.all_to_all(piece.data(), owners.at_first, owners.own.data(), owners.at_owner, {});
                      variables.write(name, owners.own_offset, owners.own);
                    } else {
                      ranks.broadcast(piece, 0, {});
                      if (variables.is_set_here(name)) variables.write(name, offset, piece);
                    }
                  });
  if (variables.layout().shared.contains(name)) ranks.exchange()->barrier_on_host();
}

void write_whole(const Session& session, const std::string& name, const Array& value) {
  write_in_pieces(session, name, [&](std::int64_t offset, std::span<std::byte> piece) {
    std::copy_n(value.bytes().begin() + offset, piece.size(), piece.begin());
  });
}

}  // namespace lockstep::detail::inline libtrain
