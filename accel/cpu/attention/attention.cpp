// Attention goes by tiles: a few queries of one head, against all the keys that they see. The backward pass
// computes each tile's weights again, so memory grows with the length and not with its square.

#include <algorithm>
#include <array>

#include "cpu/attention/masks.h"
#include "cpu/gemm.h"
#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "cpu/random_numbers.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

struct AttentionSizes {
  std::int64_t rows, queries, keys, heads, depth, value_depth;

  explicit AttentionSizes(const Node& node)
      : rows(node.inputs[0].dim(0).size()),
        queries(node.inputs[0].dim(1).size()),
        keys(node.inputs[1].dim(1).size()),
        heads(node.inputs[0].dim(2).size()),
        depth(node.inputs[0].dim(3).size()),
        value_depth(node.inputs[2].dim(3).size()) {}
};

/// A thread's memory. A head's rows lie far apart in their tensors, which would crowd a few cache sets.
struct HeadScratch {
  float *keys, *values, *block, *transposed, *weights, *noise, *cotangents, *key_sums, *value_sums;
  std::int64_t floats = 0;

  HeadScratch(const AttentionSizes& sizes, const Attention& op, float* memory) {
    const auto take = [&](std::int64_t count, bool is_needed = true) {
      float* const piece = memory == nullptr ? nullptr : memory + floats;
      floats += is_needed ? ceil_div(count, 16) * 16 : 0;
      return piece;
    };
    const std::int64_t block_floats = kTileQueries * std::max({sizes.depth, sizes.value_depth, kTileQueries});
    keys = take(sizes.keys * sizes.depth);
    values = take(sizes.keys * sizes.value_depth);
    block = take(block_floats);
    transposed = take(block_floats);
    weights = take(sizes.keys * kTileQueries);
    noise = take(sizes.keys * kTileQueries, op.settings.dropout > 0);
    cotangents = take(sizes.keys * kTileQueries, op.is_gradient());
    key_sums = take(sizes.keys * sizes.depth, op.is_gradient());
    value_sums = take(sizes.keys * sizes.value_depth, op.is_gradient());
  }
};

/// The work on one head of one row of the batch.
class Head {
 public:
  Head(const Attention& op, const AttentionSizes& sizes, const KernelArgs& args, const HeadScratch& scratch,
       std::int64_t index)
      : op_(op),
        sizes_(sizes),
        args_(args),
        scratch_(scratch),
        row_(index / sizes.heads),
        head_(index % sizes.heads) {
    copy_block(lines(args.inputs[1], {0, sizes.keys}), scratch.keys, sizes.depth);
    copy_block(lines(args.inputs[2], {0, sizes.keys}), scratch.values, sizes.value_depth);
  }

  void forward(std::int64_t tile) {
    find_weights(tile);
    finish_weights();
    mix(scratch_.weights, scratch_.values, args_.outputs[0]);
  }

  void backward() {
    std::fill_n(scratch_.key_sums, sizes_.keys * sizes_.depth, 0);
    std::fill_n(scratch_.value_sums, sizes_.keys * sizes_.value_depth, 0);
    for (std::int64_t tile = 0; tile * kTileQueries < sizes_.queries; ++tile) {
      find_weights(tile);
      const ScoreTile cotangents = compare(scratch_.values, args_.inputs[3], 1, scratch_.cotangents);
      if (op_.settings.dropout > 0) drop_weights(cotangents, scratch_.noise, op_.settings.dropout);
      softmax_gradient(cotangents, scratch_.weights, static_cast<float>(op_.settings.scale));
      mix(cotangents.data, scratch_.keys, args_.outputs[0]);
      add_to_keys(cotangents.data, args_.inputs[0], scratch_.key_sums);
      finish_weights();
      add_to_keys(scratch_.weights, args_.inputs[3], scratch_.value_sums);
    }
    for (const auto& [sums, output] : {std::pair(scratch_.key_sums, 1), std::pair(scratch_.value_sums, 2)}) {
      const SourceBlock to = lines(args_.outputs[output], {0, sizes_.keys});
      copy_block({sums, to.rows, to.columns, to.columns}, const_cast<float*>(to.data), to.step);
    }
  }

 private:
  /// Some time steps of this head, in a tensor of [rows, time, heads, depth].
  SourceBlock lines(const View& tensor, RowRange times) const {
    const std::int64_t depth = tensor.dims[3];
    return {tensor.as<float>() + ((row_ * tensor.dims[1] + times.begin) * sizes_.heads + head_) * depth,
            times.size(), depth, sizes_.heads * depth};
  }

  /// The dot products of `by_key` with the tile's lines of `by_query`.
  ScoreTile compare(const float* by_key, const View& by_query, float scale, float* products) const {
    const SourceBlock block = lines(by_query, queries_);
    transpose_block(block, scratch_.transposed, kTileQueries);
    if (scale != 1) {
#pragma omp simd
      for (std::int64_t at = 0; at < block.columns * kTileQueries; ++at) scratch_.transposed[at] *= scale;
    }
    multiply_blocks({keys_.size(), block.columns, block.rows, by_key + keys_.begin * block.columns,
                     block.columns, 1, scratch_.transposed, kTileQueries, products, kTileQueries});
    return {products, keys_.size(), block.rows};
  }

  /// Writes for each query the sum of the lines `by_key`, times the tile's factors.
  void mix(const float* tile, const float* by_key, const View& result) const {
    constexpr std::int64_t kCachedKeys = 64;
    const SourceBlock to = lines(result, queries_);
    std::int64_t key = 0;
    do {
      multiply_blocks({to.rows, std::min(kCachedKeys, keys_.size() - key), to.columns,
                       tile + key * kTileQueries, 1, kTileQueries, by_key + (keys_.begin + key) * to.columns,
                       to.columns, scratch_.block, to.columns, key > 0});
      key += kCachedKeys;
    } while (key < keys_.size());
    copy_block({scratch_.block, to.rows, to.columns, to.columns}, const_cast<float*>(to.data), to.step);
  }

  /// Adds to each key's sum the lines `by_query`, times the tile's factors.
  void add_to_keys(const float* tile, const View& by_query, float* sums) const {
    const SourceBlock from = lines(by_query, queries_);
    copy_block(from, scratch_.block, from.columns);
    multiply_blocks({keys_.size(), from.rows, from.columns, tile, kTileQueries, 1, scratch_.block,
                     from.columns, sums + keys_.begin * from.columns, from.columns, true});
  }

  void find_weights(std::int64_t tile) {
    queries_ = {tile * kTileQueries, std::min((tile + 1) * kTileQueries, sizes_.queries)};
    const TileMasks masks(op_, args_, row_, head_, queries_);
    const auto weigh = [&](RowRange keys) {
      keys_ = keys;
      const ScoreTile scores =
          compare(scratch_.keys, args_.inputs[0], static_cast<float>(op_.settings.scale), scratch_.weights);
      masks.hide(scores, keys_.begin);
      softmax_over_keys(scores, blind_.data());
    };
    weigh(masks.seen(sizes_.keys));
    averages_ = masks.averages() && std::ranges::count(std::span(blind_).first(queries_.size()), 1) > 0;
    if (averages_ && keys_.size() < sizes_.keys) weigh({0, sizes_.keys});
    if (op_.settings.dropout > 0) draw_noise();
  }

  void draw_noise() const {
    const RandomDraw::Start start = op_.noise.start(args_.inputs.back());
    const std::int64_t first_line = (row_ * sizes_.heads + head_) * sizes_.queries + queries_.begin;
    for (std::int64_t key = 0; key < keys_.size(); key += kTileQueries) {
      const std::int64_t count = std::min(kTileQueries, keys_.size() - key);
      for (std::int64_t query = 0; query < queries_.size(); ++query) {
        fill_uniform(start.key, start.element + (first_line + query) * sizes_.keys + keys_.begin + key,
                     {scratch_.block + query * kTileQueries, static_cast<std::size_t>(count)});
      }
      transpose_block({scratch_.block, queries_.size(), count, kTileQueries},
                      scratch_.noise + key * kTileQueries, kTileQueries);
    }
  }

  /// The steps after the softmax, which its own gradient must not see.
  void finish_weights() const {
    const float share = 1 / static_cast<float>(sizes_.keys);
    for (std::int64_t key = 0; averages_ && key < keys_.size(); ++key) {
      float* const line = scratch_.weights + key * kTileQueries;
#pragma omp simd
      for (std::int64_t query = 0; query < queries_.size(); ++query) line[query] += blind_[query] * share;
    }
    if (op_.settings.dropout > 0)
      drop_weights({scratch_.weights, keys_.size(), queries_.size()}, scratch_.noise, op_.settings.dropout);
  }

  const Attention& op_;
  const AttentionSizes& sizes_;
  const KernelArgs& args_;
  const HeadScratch& scratch_;
  std::int64_t row_, head_;
  RowRange queries_, keys_;  ///< of the current tile
  std::array<float, kTileQueries> blind_{};
  bool averages_ = false;  ///< whether the tile has blind queries that take the mean
};

}  // namespace

Step attention_step(const NodePtr& node, int threads) {
  const Attention* op = node->op_as<Attention>();
  const AttentionSizes sizes(*node);
  // The gradient of a key sums over the tiles in order, so there a head is one task.
  const std::int64_t per_head = op->is_gradient() ? 1 : ceil_div(sizes.queries, kTileQueries);
  const std::int64_t tasks = sizes.rows * sizes.heads * per_head;
  const auto parts = static_cast<int>(
      std::min<std::int64_t>(threads_for(static_cast<std::int64_t>(op->flops(*node) / 32), threads), tasks));
  const std::int64_t floats = HeadScratch(sizes, *op, nullptr).floats;
  const auto kernel = [=](const KernelArgs& args) {
    parallel_ranges(tasks, parts, [&](int part, std::int64_t task, std::int64_t end) {
      const HeadScratch scratch(sizes, *op, reinterpret_cast<float*>(args.scratch) + part * floats);
      while (task < end) {
        const std::int64_t index = task / per_head;
        Head head(*op, sizes, args, scratch, index);
        for (; task < end && task / per_head == index; ++task)
          op->is_gradient() ? head.backward() : head.forward(task % per_head);
      }
    });
  };
  return {.name = std::string(op->name()),
          .implementation = cat("Highway ", simd_name()),
          .nodes = {node},
          .inputs = node->inputs,
          .outputs = node->outputs(),
          .kernel = kernel,
          .scratch_bytes = parts * floats * sizeof(float)};
}

}  // namespace lockstep::detail::inline libaccel::cpu
