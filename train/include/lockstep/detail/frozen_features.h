// A frozen backbone makes the same of a row in every epoch. That part of a step is split off, and its results
// are kept by the contents of the row, so they serve whatever the data and its augmentation.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "lockstep/detail/program.h"

namespace lockstep::detail::inline libtrain {

/// The frozen part of one graph. It runs on this rank alone.
class FrozenPart {
 public:
  /// `room` is the bytes that all parts may still keep.
  FrozenPart(const Graph& graph, const Target& target, std::shared_ptr<VariableStore> variables,
             std::shared_ptr<std::int64_t> room);

  /// The graph's inputs.
  const std::vector<std::string>& keys() const { return keys_; }
  /// Whether computing a row costs far more than finding it again.
  bool is_worth_keeping();
  /// Arrays of no rows, for run() to fill.
  std::vector<Array> empty_outputs() const;
  /// Fills `outputs` for the rows of `inputs`, which are in the order of keys().
  void run(std::span<const Array* const> inputs, std::vector<Array>& outputs);

 private:
  using RowKey = std::pair<std::uint64_t, std::uint64_t>;
  void compute(std::span<const std::int64_t> rows, std::span<const Array* const> inputs,
               std::vector<Array>& outputs);

  Graph graph_;
  std::vector<std::string> keys_;
  Program program_;
  std::shared_ptr<std::int64_t> room_;
  std::size_t largest_chunk_;
  std::map<RowKey, std::vector<std::byte>> kept_;
  std::vector<Array> chunk_;
};

/// The frozen parts of one run. Its steps and evaluations share one where they compute alike.
class FrozenFeatures {
 public:
  /// `frozen` are the variables that keep their values for as long as this lives.
  FrozenFeatures(std::set<std::string> frozen, Target target, std::shared_ptr<VariableStore> variables,
                 std::int64_t megabytes);

  struct Split {
    Graph rest;
    std::shared_ptr<FrozenPart> part = {};  ///< null if the graph has none that is worth keeping
    std::vector<std::string> keys = {};     ///< the inputs of `rest` that the part's outputs are
  };
  /// The same on every rank, and whatever the room for results.
  Split split(const Graph& graph);

 private:
  std::set<std::string> frozen_;
  Target target_;
  std::shared_ptr<VariableStore> variables_;
  std::shared_ptr<std::int64_t> room_;
  std::map<std::string, std::shared_ptr<FrozenPart>> parts_;  ///< by what they compute
};

}  // namespace lockstep::detail::inline libtrain
