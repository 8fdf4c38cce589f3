#include "compiler/row_exchange.h"

#include <algorithm>
#include <map>

#include "lockstep/ops.h"
#include "ops/exchanges.h"
#include "ops/transfers.h"

namespace lockstep::detail::inline libcore {
namespace {

/// Swaps `axis` with axis 0. A second call undoes the swap.
Tensor swap_to_front(const Tensor& x, std::int64_t axis) {
  Axes order = first_axes(x.rank());
  std::swap(order[0], order[axis]);
  return transpose(x, order);
}

/// The part of a move that goes from one rank's rows to another's, counted from the start of each.
RowMove clip(const RowMove& move, RowRange from, RowRange to) {
  const std::int64_t begin = std::max({std::int64_t{0}, from.begin - move.from, to.begin - move.to});
  const std::int64_t end = std::min({move.count, from.end - move.from, to.end - move.to});
  return {move.input, move.from + begin - from.begin, move.to + begin - to.begin, end - begin};
}

/// Lays pieces out at their first rows, with zeros between them.
Tensor assemble(const std::map<std::int64_t, Tensor>& pieces, const Tensor& no_rows, std::int64_t rows) {
  Tensors parts = {no_rows};
  std::int64_t filled = 0;
  const auto zeros_until = [&](std::int64_t row) {
    Shape shape = no_rows.shape();
    shape[0] = row - filled;
    if (row > filled) parts.push_back(full(shape, 0, no_rows.dtype()));
  };
  for (const auto& [row, piece] : pieces) {
    zeros_until(row);
    parts.push_back(piece);
    filled = row + piece.dim(0).size();
  }
  zeros_until(rows);
  return concat(parts, 0);
}

}  // namespace

RowLayout::RowLayout(const Shape& global_shape, const BatchSplit& split)
    : axis_(batch_axis(global_shape).value_or(0)),
      rows_per_example_(global_shape[axis_].factor()),
      split_(split) {}

RowRange RowLayout::rows_of(int rank) const {
  const RowRange examples = split_.rows_of(rank);
  return {examples.begin * rows_per_example_, examples.end * rows_per_example_};
}

Dims RowLayout::row_counts() const {
  Dims rows;
  for (int rank = 0; rank < split_.ranks(); ++rank) rows.push_back(rows_of(rank).size());
  return rows;
}

Tensor gather_rows(const Tensor& local, const RowLayout& layout) {
  return swap_to_front(all_gather(swap_to_front(local, layout.axis()), layout.row_counts()), layout.axis());
}

Tensor start_gathering_rows(const Tensor& local, const RowLayout& layout) {
  return start_gather(swap_to_front(local, layout.axis()), layout.row_counts());
}

Tensor finish_gathering_rows(const Tensor& started, const RowLayout& layout, Shape whole) {
  std::swap(whole[0], whole[layout.axis()]);
  return swap_to_front(finish(started, {whole}).front(), layout.axis());
}

// The empty slices below matter: they keep this exchange and the collectives before it in the graph of a rank
// that has nothing to send or to receive.
Tensor move_rows(const Node& node, const Tensors& local_inputs, const BatchSplit& split, int rank) {
  const RowLayout result(node.types[0].shape, split);
  const std::vector<RowMove> moves = node.op->row_moves(node, split.batch());
  const auto for_each_piece = [&](int from, int to, const auto& visit) {
    for (const RowMove& move : moves) {
      const RowLayout input(node.inputs[move.input].shape(), split);
      const RowMove piece = clip(move, input.rows_of(from), result.rows_of(to));
      if (piece.count > 0) visit(piece);
    }
  };

  Tensors sources;
  Tensors outgoing;
  for (const Tensor& input : local_inputs) {
    sources.push_back(swap_to_front(input, result.axis()));
    outgoing.push_back(slice(sources.back(), 0, 0, 0));
  }
  Dims sent(split.ranks());
  Dims received(split.ranks());
  std::vector<RowMove> arrivals;
  for (int peer = 0; peer < split.ranks(); ++peer) {
    for_each_piece(rank, peer, [&](const RowMove& piece) {
      outgoing.push_back(slice(sources[piece.input], 0, piece.from, piece.count));
      sent[peer] += piece.count;
    });
    for_each_piece(peer, rank, [&](const RowMove& piece) {
      arrivals.push_back(piece);
      received[peer] += piece.count;
    });
  }
  const Tensor incoming = all_to_all(concat(outgoing, 0), sent, received);

  std::map<std::int64_t, Tensor> pieces;
  std::int64_t next = 0;
  for (const RowMove& piece : arrivals) {
    pieces[piece.to] = slice(incoming, 0, next, piece.count);
    next += piece.count;
  }
  const Tensor rows = assemble(pieces, slice(incoming, 0, 0, 0), result.rows_of(rank).size());
  return swap_to_front(rows, result.axis());
}

}  // namespace lockstep::detail::inline libcore
