#include "lockstep/detail/runner.h"

#include <algorithm>

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/batches_run.h"

namespace lockstep::detail::inline libtrain {

namespace {

/// A graph that sums nothing over the batch can use as many ranks as the batch has rows.
Target target_for(const Graph& graph, Target target) {
  if (!depends_on_grain(graph)) target.grain = 1;
  return target;
}

FrozenFeatures::Split split_of(const Graph& graph, FrozenFeatures* frozen) {
  return frozen != nullptr ? frozen->split(graph) : FrozenFeatures::Split{graph};
}

std::vector<std::string> followed_by(std::vector<std::string> keys, const std::vector<std::string>& more) {
  keys.insert(keys.end(), more.begin(), more.end());
  return keys;
}

}  // namespace

std::vector<std::string> feed_keys(const Graph& graph, const std::vector<ModelInput>& inputs) {
  std::vector<std::string> keys;
  for (const int index : inputs_read(graph, inputs)) keys.push_back(inputs[index].key());
  keys.emplace_back(kClockInput);
  return keys;
}

Runner::Runner(const Session& session, const Graph& graph, const std::vector<ModelInput>& inputs,
               FrozenFeatures* frozen)
    : Runner(session, split_of(graph, frozen), feed_keys(graph, inputs),
             target_for(graph, session.target())) {}

Runner::Runner(const Session& session, const Graph& graph, std::vector<std::string> keys,
               FrozenFeatures* frozen)
    : Runner(session, split_of(graph, frozen), std::move(keys), session.target()) {}

Runner::Runner(const Session& session, const FrozenFeatures::Split& split, std::vector<std::string> keys,
               const Target& target)
    : session_(session),
      keys_(std::move(keys)),
      share_(target.share()),
      program_(split.rest, followed_by(keys_, split.keys), target, session.variables()),
      clock_(clock_value(session.config().seed, 0, 0)),
      feeds_(keys_.size(), &clock_),
      frozen_part_(split.part),
      frozen_rows_(split.part ? split.part->empty_outputs() : std::vector<Array>()) {
  for (const Array& rows : frozen_rows_) feeds_.push_back(&rows);
}

BatchStream Runner::open(const ModelData& data, DataPosition start, std::int64_t batch_count,
                         Reading reading) const {
  std::vector<int> columns;
  for (const std::string& key : std::span(keys_).first(keys_.size() - 1)) {
    columns.push_back(
        static_cast<int>(std::ranges::find(data.columns, key, &ModelInput::key) - data.columns.begin()));
  }
  return {data.dataset, columns, share_, session_.config().seed, start, batch_count, reading};
}

const Batch& Runner::fetch(BatchStream& stream) {
  const Batch& batch = stream.next();
  program_.prepare(batch.size);
  return batch;
}

std::span<const View> Runner::run(const Batch& batch, std::int64_t step, std::int64_t first_example,
                                  const RunHooks& hooks) {
  ++batches_run;
  clock_.values<std::int64_t>()[1] = step;
  clock_.values<std::int64_t>()[2] = first_example;
  for (std::size_t index = 0; index < batch.columns.size(); ++index) feeds_[index] = &batch.columns[index];
  if (frozen_part_) {
    std::vector<const Array*> inputs;
    for (const std::string& key : frozen_part_->keys())
      inputs.push_back(feeds_[std::ranges::find(keys_, key) - keys_.begin()]);
    frozen_part_->run(inputs, frozen_rows_);
  }
  return program_.run(batch.size, feeds_, &session_.communicator(), hooks);
}

void Runner::run_epoch(const ModelData& data,
                       const std::function<void(const Batch&, std::span<const View>)>& consume,
                       std::int64_t first_example) {
  const std::int64_t count = batches_until_epoch(data.dataset, {}, 1);
  BatchStream stream = open(data, {}, count);
  for (std::int64_t index = 0; index < count; ++index) {
    const Batch* batch = nullptr;
    on_all_ranks(session_.communicator(), [&] { batch = &fetch(stream); });
    consume(*batch, run(*batch, 0, first_example + batch->first_example));
  }
}

}  // namespace lockstep::detail::inline libtrain
