// How `distribute` turns the ranks' partial results into whole tensors. Both classes keep tensors pending
// until they are flushed, so that many tensors share one collective.
#pragma once

#include <deque>
#include <functional>

#include "compiler/local_tensors.h"

namespace lockstep::detail::inline libcore {

/// Merges pending blocking all-reduces into buckets.
class AllReduceBatcher {
 public:
  struct Kind {
    Combiner combiner;
    DType dtype;
    std::int64_t addends;  ///< of the SumTree
    auto operator<=>(const Kind&) const = default;
  };

  AllReduceBatcher(LocalTensors& locals, const ShardingPlan& sharding, std::size_t bucket_bytes)
      : locals_(locals), sharding_(sharding), bucket_bytes_(bucket_bytes) {}

  void add(const Tensor& global, const Tensors& terms, Kind kind);
  /// `own` has a mean and a variance for each of this rank's terms, and `rows` the rows behind each.
  void add_moments(const Node& node, const Tensors& own, const Dims& rows, Kind kind);

  /// The kinds that have an urgent pending tensor.
  std::set<Kind> urgent_kinds() const;
  void reduce(const std::set<Kind>& kinds);
  void reduce_all();

 private:
  struct Request {
    Tensors globals, terms;
    Kind kind;
  };
  void reduce_one_bucket(Kind kind);
  void deliver(const Request& request, const Tensor& reduced);

  LocalTensors& locals_;
  const ShardingPlan& sharding_;
  std::size_t bucket_bytes_;
  std::vector<Request> requests_;
};

/// Reduces large gradients: a reduce-scatter within the host, then an all-reduce between hosts that overlaps
/// with the backward pass.
class GradientReducer {
 public:
  GradientReducer(LocalTensors& locals, const Target& target, const BatchSplit& split);

  void add(const Tensor& global, const Tensors& terms);
  /// Starts gathering the inputs of a node whose strategy is `from_gathered_rows`.
  void add_rows_of(const Node& node);

  bool empty() const { return bucket_.globals.empty() && in_flight_.empty(); }
  void complete_oldest();

 private:
  struct Bucket {
    Tensors globals;
    std::vector<Tensors> terms;
    std::size_t bytes = 0;
  };
  void send(const Bucket& bucket);
  void deliver(const Tensors& globals, const Tensors& sums);

  LocalTensors& locals_;
  Placement placement_;
  bool bfloat16_;
  std::size_t bucket_bytes_;
  BatchSplit split_;
  Bucket bucket_;
  std::deque<std::function<void()>> in_flight_;  ///< each adds the finish() of one start to the graph
};

}  // namespace lockstep::detail::inline libcore
