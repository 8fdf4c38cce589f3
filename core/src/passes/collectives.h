// The two ways in which `distribute` turns the ranks' partial results into whole ones. Both leave a tensor
// pending until they are told to go on, so that many tensors share a collective.
#pragma once

#include <deque>
#include <functional>

#include "passes/holdings.h"

namespace lockstep::detail::inline libcore {

/// All-reduces that the step waits for.
class Reductions {
 public:
  using Kind = std::pair<Combiner, DType>;

  Reductions(Holdings& holdings, const Survey& survey, std::size_t bucket_bytes)
      : holdings_(holdings), survey_(survey), bucket_bytes_(bucket_bytes) {}

  void add(const Tensor& global, const Tensor& partial, Combiner combiner);
  /// `own` has the mean and variance of `x`, which is this rank's part of the node's input.
  void add_moments(const Node& node, const Tensor& x, const Tensors& own);

  /// The kinds of which a tensor is urgent.
  std::set<Kind> urgent_kinds() const;
  void reduce(const std::set<Kind>& kinds);
  void reduce_all();

 private:
  struct Request {
    Tensors globals;
    Tensor partial;
    Kind kind;
  };
  void reduce_one_bucket(Kind kind);
  void deliver(const Request& request, const Tensor& reduced);

  Holdings& holdings_;
  const Survey& survey_;
  std::size_t bucket_bytes_;
  std::vector<Request> requests_;
};

/// Large gradients. They are summed to shares within a host, and travel between hosts while the backward pass
/// goes on.
class GradientTraffic {
 public:
  GradientTraffic(Holdings& holdings, const Target& target, std::int64_t batch);

  void add(const Tensor& global, const Tensor& partial);
  /// For a node whose way is `from_gathered_rows`.
  void add_rows_of(const Node& node);

  bool empty() const { return bucket_.globals.empty() && under_way_.empty(); }
  /// Makes the oldest gradients available.
  void complete_oldest();

 private:
  struct Bucket {
    Tensors globals, partials;
    std::size_t bytes = 0;
  };
  void send(const Bucket& bucket);
  void deliver(const Tensors& globals, const Tensors& sums);

  Holdings& holdings_;
  Placement placement_;
  bool bfloat16_;
  std::size_t bucket_bytes_;
  std::int64_t batch_;
  Bucket bucket_;
  std::deque<std::function<void()>> under_way_;  ///< each places the finish of one start
};

}  // namespace lockstep::detail::inline libcore
