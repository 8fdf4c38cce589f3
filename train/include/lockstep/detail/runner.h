#pragma once

#include <functional>

#include "lockstep/detail/model_data.h"
#include "lockstep/detail/session.h"

namespace lockstep::detail::inline libtrain {

/// A graph that is fed from batches of data.
class Runner {
 public:
  /// With `frozen`, the graph's frozen part runs only on rows that are new to it.
  Runner(const Session& session, const Graph& graph, const std::vector<ModelInput>& inputs,
         FrozenFeatures* frozen = nullptr);
  /// For graphs that are fed from the same batches. `keys` are the feed_keys() of all of them together.
  Runner(const Session& session, const Graph& graph, std::vector<std::string> keys,
         FrozenFeatures* frozen = nullptr);

  Program& program() { return program_; }
  const Program& program() const { return program_; }

  /// `data` has at least the inputs that the graph reads. Only those are decoded.
  BatchStream open(const ModelData& data, DataPosition start, std::int64_t batch_count,
                   Reading reading = Reading::plain) const;
  /// The next batch, with its plan ready. This is the part of a step that can fail on one rank alone.
  const Batch& fetch(BatchStream& stream);
  /// The graph's outputs, valid until the next run.
  std::span<const View> run(const Batch& batch, std::int64_t step, std::int64_t first_example,
                            const RunHooks& hooks = {});
  /// Replaces the config's seed for the graph's random numbers.
  void set_seed(std::int64_t seed) { clock_.values<std::int64_t>()[0] = seed; }
  /// Runs on each row once, and gives `consume` the outputs of each global batch. The random numbers are
  /// those of the rows from `first_example` on.
  void run_epoch(const ModelData& data,
                 const std::function<void(const Batch&, std::span<const View>)>& consume,
                 std::int64_t first_example = 0);

 private:
  Runner(const Session& session, const FrozenFeatures::Split& split, std::vector<std::string> keys,
         const Target& target);

  const Session& session_;
  std::vector<std::string> keys_;  ///< of the inputs that are read, and then of the clock
  BatchShare share_;
  Program program_;
  Array clock_;
  std::vector<const Array*> feeds_;  ///< those of keys_, and then frozen_rows_
  std::shared_ptr<FrozenPart> frozen_part_;
  std::vector<Array> frozen_rows_;
};

/// The names of a graph's feeds, in the order in which a Runner gives them.
std::vector<std::string> feed_keys(const Graph& graph, const std::vector<ModelInput>& inputs);

}  // namespace lockstep::detail::inline libtrain
