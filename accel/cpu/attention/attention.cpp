// Attention goes by tiles: a few queries of one head, against all the keys that they see. The backward pass
// computes each tile's weights again, so memory grows with the length and not with its square.

#include <algorithm>
#include <array>

#include "cpu/attention/masks.h"
#include "cpu/attention/products.h"
#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "cpu/random_numbers.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

struct AttentionSizes {
  std::int64_t rows, queries, keys, heads, depth, value_depth;
  bool in_bfloat16;

  explicit AttentionSizes(const Tensors& inputs)
      : rows(inputs[0].dim(0).size()),
        queries(inputs[0].dim(1).size()),
        keys(inputs[1].dim(1).size()),
        heads(inputs[0].dim(2).size()),
        depth(inputs[0].dim(3).size()),
        value_depth(inputs[2].dim(3).size()),
        in_bfloat16(inputs[0].dtype() == DType::bfloat16) {}
};

/// The work on one head of one row of the batch.
class Head {
 public:
  Head(const Attention& op, const AttentionSizes& sizes, const KernelArgs& args, ScratchPieces& scratch)
      : op_(op),
        sizes_(sizes),
        args_(args),
        products_(sizes.keys, std::max(sizes.depth, sizes.value_depth), sizes.in_bfloat16, scratch),
        keys_(sizes.keys, sizes.depth, sizes.in_bfloat16, scratch),
        values_(sizes.keys, sizes.value_depth, sizes.in_bfloat16, scratch),
        weights_(scratch.take(sizes.keys * kTileQueries)),
        noise_(scratch.take(drops() ? (sizes.keys + kTileQueries) * kTileQueries : 0)),
        cotangents_(scratch.take(op.is_gradient() ? sizes.keys * kTileQueries : 0)),
        key_sums_(scratch.take(op.is_gradient() ? sizes.keys * sizes.depth : 0)),
        value_sums_(scratch.take(op.is_gradient() ? sizes.keys * sizes.value_depth : 0)) {}

  /// Heads count through all rows.
  void load(std::int64_t index) {
    index_ = index;
    products_.choose_head(index / sizes_.heads, index % sizes_.heads);
    products_.load(args_.inputs[1], keys_);
    products_.load(args_.inputs[2], values_);
  }

  void forward(std::int64_t tile) {
    find_weights(tile);
    finish_weights();
    products_.mix(weights_, values_, args_.outputs[0]);
  }

  void backward() {
    std::fill_n(key_sums_, sizes_.keys * sizes_.depth, 0);
    std::fill_n(value_sums_, sizes_.keys * sizes_.value_depth, 0);
    for (std::int64_t tile = 0; tile * kTileQueries < sizes_.queries; ++tile) {
      find_weights(tile);
      const ScoreTile cotangents = products_.dot_products(values_, args_.inputs[3], cotangents_);
      if (drops()) drop_weights(cotangents, noise_, op_.settings.dropout);
      softmax_gradient(cotangents, weights_, static_cast<float>(op_.settings.scale));
      products_.mix(cotangents_, keys_, args_.outputs[0]);
      products_.add_to_keys(cotangents_, args_.inputs[0], key_sums_);
      finish_weights();
      products_.add_to_keys(weights_, args_.inputs[3], value_sums_);
    }
    products_.store(key_sums_, args_.outputs[1]);
    products_.store(value_sums_, args_.outputs[2]);
  }

 private:
  bool drops() const { return op_.settings.dropout > 0; }

  void find_weights(std::int64_t tile) {
    const RowRange queries{tile * kTileQueries, std::min((tile + 1) * kTileQueries, sizes_.queries)};
    const TileMasks masks(op_, args_, index_ / sizes_.heads, index_ % sizes_.heads, queries);
    RowRange keys = masks.seen(sizes_.keys);
    keys.begin -= keys.begin % 2;
    const auto weigh = [&] {
      products_.choose_tile(queries, keys);
      tile_ = products_.dot_products(keys_, args_.inputs[0], weights_);
      masks.hide(tile_, keys.begin);
      softmax_over_keys(tile_, static_cast<float>(op_.settings.scale), blind_.data());
    };
    weigh();
    averages_ = masks.averages() && std::ranges::count(std::span(blind_).first(queries.size()), 1) > 0;
    if (averages_ && keys.size() < sizes_.keys) {
      keys = {0, sizes_.keys};
      weigh();
    }
    if (drops()) draw_noise(queries, keys);
  }

  /// The numbers come query by query, so they are drawn in squares, after the tile's own room.
  void draw_noise(RowRange queries, RowRange keys) const {
    const RandomDraw::Start start = op_.noise.start(args_.inputs.back());
    const std::int64_t first =
        start.element + (index_ * sizes_.queries + queries.begin) * sizes_.keys + keys.begin;
    float* const square = noise_ + sizes_.keys * kTileQueries;
    for (std::int64_t key = 0; key < keys.size(); key += kTileQueries) {
      const std::int64_t count = std::min(kTileQueries, keys.size() - key);
      for (std::int64_t query = 0; query < queries.size(); ++query) {
        fill_uniform(start.key, first + query * sizes_.keys + key,
                     {square + query * kTileQueries, static_cast<std::size_t>(count)});
      }
      transpose_block({square, queries.size(), count, kTileQueries}, noise_ + key * kTileQueries,
                      kTileQueries);
    }
  }

  /// The steps after the softmax, which its own gradient must not see.
  void finish_weights() const {
    const float share = 1 / static_cast<float>(sizes_.keys);
    for (std::int64_t key = 0; averages_ && key < tile_.keys; ++key) {
      float* const line = weights_ + key * kTileQueries;
#pragma omp simd
      for (std::int64_t query = 0; query < tile_.queries; ++query) line[query] += blind_[query] * share;
    }
    if (drops()) drop_weights(tile_, noise_, op_.settings.dropout);
  }

  const Attention& op_;
  const AttentionSizes& sizes_;
  const KernelArgs& args_;
  HeadProducts products_;
  KeyLines keys_, values_;
  float *weights_, *noise_, *cotangents_, *key_sums_, *value_sums_;
  std::int64_t index_ = 0;
  ScoreTile tile_{};  ///< the current weights
  std::array<float, kTileQueries> blind_{};
  bool averages_ = false;  ///< whether the tile has blind queries that take the mean
};

}  // namespace

Bfloat16Use bfloat16_use_of_attention(const Node& node) {
  const AttentionSizes sizes(node.inputs);
  return has_bfloat16() && sizes.depth % 2 == 0 && sizes.value_depth % 2 == 0 ? Bfloat16Use::operands
                                                                              : Bfloat16Use::none;
}

Step attention_step(const StoredProduct& stored, int threads) {
  const auto* op = stored.product->op_as<Attention>();
  const AttentionSizes sizes(stored.inputs);
  // The gradient of a key sums over the tiles in order, so there a head is one task. Otherwise its tiles take
  // turns among enough tasks for the threads.
  const std::int64_t heads = sizes.rows * sizes.heads;
  const std::int64_t tiles = ceil_div(sizes.queries, kTileQueries);
  const std::int64_t per_head =
      op->is_gradient() ? 1 : std::min(tiles, ceil_div(std::int64_t{4} * threads, heads));
  const std::int64_t tasks = heads * per_head;
  const auto parts = static_cast<int>(std::min<std::int64_t>(
      threads_for(static_cast<std::int64_t>(op->flops(*stored.product) / 32), threads), tasks));
  ScratchPieces counted(nullptr);
  [[maybe_unused]] const Head measured(*op, sizes, {}, counted);
  const std::int64_t floats = counted.floats();
  const auto kernel = [=](const KernelArgs& args) {
    parallel_tasks(tasks, parts, [&](int part, std::int64_t task) {
      ScratchPieces scratch(reinterpret_cast<float*>(args.scratch) + part * floats);
      Head head(*op, sizes, args, scratch);
      head.load(task / per_head);
      if (op->is_gradient()) return head.backward();
      for (std::int64_t tile = task % per_head; tile < tiles; tile += per_head) head.forward(tile);
    });
  };
  return {.name = std::string(op->name()),
          .implementation = cat("Highway ", simd_name()),
          .nodes = stored.nodes,
          .inputs = stored.inputs,
          .outputs = stored.outputs,
          .kernel = kernel,
          .scratch_bytes = parts * floats * sizeof(float)};
}

}  // namespace lockstep::detail::inline libaccel::cpu
