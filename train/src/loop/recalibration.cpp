#include "loop/recalibration.h"

#include "execution/tracing.h"
#include "execution/variable_pieces.h"
#include "inputs/prediction_inputs.h"
#include "lockstep/detail/text.h"
#include "lockstep/ops.h"
#include "loop/checkpointing.h"

namespace lockstep::detail::inline libtrain {
namespace {

/// The (count, mean, variance) of each channel, over the batches so far.
class Pool {
 public:
  /// Ghost batch norm never sees the variance between virtual batches, so that between batches is left out.
  void add(double count, const View& mean, const View& variance, bool is_ghost) {
    triples_.resize(mean.size());
    for (std::int64_t channel = 0; channel < mean.size(); ++channel) {
      const Triple found = {count, mean.get(channel), variance.get(channel)};
      Triple& pooled = triples_[channel];
      pooled[0] += count;
      if (is_ghost) {
        for (const int field : {1, 2}) pooled[field] += (found[field] - pooled[field]) * count / pooled[0];
      } else {
        merge_moments(pooled[1], pooled[2], found[1], found[2], count / pooled[0]);
      }
    }
  }

  Array means() const { return field(1); }
  Array variances() const { return field(2); }

 private:
  using Triple = std::array<double, 3>;

  Array field(std::size_t index) const {
    Array values(DType::float64, {std::ssize(triples_)});
    for (std::int64_t at = 0; at < values.size(); ++at) values.set(at, triples_[at][index]);
    return values;
  }

  std::vector<Triple> triples_;
};

}  // namespace

// Rows that are sorted by class would make batches unlike those of training, so a shuffle is kept.
Recalibration::Recalibration(const ModelFn& model_fn, const Dataset& dataset,
                             const std::vector<ModelInput>& features)
    : data_(conform(dataset.batch_size() == 0 ? in_order(dataset) : dataset, features)) {
  Tensors outputs;
  const std::shared_ptr<Trace> trace = trace_batch_statistics(model_fn, data_.signature);
  for (const BatchStatistics& call : trace->batch_statistics()) {
    calls_.push_back({trace->stored_name(call.moving_mean.name()),
                      trace->stored_name(call.moving_variance.name()), call.is_ghost});
    outputs.insert(outputs.end(), {call.count, call.mean, call.variance});
  }
  if (calls_.empty())
    reject("there is nothing to recalibrate: the model predicts without a trainable batch norm");
  graph_ = Graph(std::move(outputs));
  if (const std::vector<ModelInput> lacking = prediction_inputs(graph_); !lacking.empty())
    reject("cannot recalibrate a batch norm that depends on '", lacking.front().column.name,
           "', an input for prediction alone");
}

void Recalibration::run(Session& session) const {
  std::map<std::string, Pool> pools;
  Runner(session, graph_, data_.columns).run_epoch(data_, [&](const Batch&, std::span<const View> found) {
    for (const Layer& layer : calls_) {
      pools[layer.mean].add(found[0].get(0), found[1], found[2], layer.is_ghost);
      found = found.subspan(3);
    }
  });
  for (const auto& [mean, variance, is_ghost] : calls_) {
    const DType dtype = session.variables()->type(mean).dtype;
    write_whole(session, mean, pools[mean].means().cast(dtype));
    write_whole(session, variance, pools[mean].variances().cast(dtype));
  }
}

void Recalibration::apply_to_checkpoint(Session& session, const Manifest& stored) const {
  VariableTypes types;
  for (const auto& [name, variable] : stored.variables) types[name] = variable.type;
  session.restore(types, Session::Others::refuse);
  run(session);
  const auto draft = draft_checkpoint(session, session.config().model_dir, stored.progress, stored.model);
  session.on_first_rank([&] { draft->commit(); });
}

}  // namespace lockstep::detail::inline libtrain
