#include "gan_quality/grid_hook.h"

#include <algorithm>

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/images.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/runner.h"

namespace lockstep::detail::inline libestimators {

GridHook::GridHook(Dataset dataset, SampleGridOptions options)
    : dataset_(std::move(dataset)), options_(std::move(options)) {
  if (options_.every_steps < 1) reject("expected every_steps of 1 or more, found ", options_.every_steps);
  if (options_.count < 2) reject("expected a count of 2 or more samples, found ", options_.count);
}

bool GridHook::is_due(const Session& session, std::int64_t step) {
  constexpr std::chrono::seconds kFirstAfter(20);
  // Whoever sent a signal is waiting for the end.
  bool due = step % options_.every_steps == 0 || (ending_ != Ending::none && ending_ != Ending::signal);
  if (!due && !has_drawn_) {
    due = agree(session.communicator(),
                [&] { return std::chrono::steady_clock::now() - started_ >= kFirstAfter; });
  }
  ending_ = Ending::none;
  has_drawn_ = has_drawn_ || due;
  return due;
}

void GridHook::write_grid(const Session& session, std::int64_t step, const Array& images,
                          const std::vector<std::string>& labels) {
  try {
    write_png(session.config().model_dir / "samples" / cat("step-", step, ".png"),
              labelled_grid(to_pixels(images), labels, images.dims().front() / std::ssize(labels)));
  } catch (const Error& error) {
    warn("training goes on without the samples of step ", step, ": ", error.what());
  }
}

Array predict_rows(const Session& session, const SavedModel& model, const ModelData& inputs,
                   std::size_t output) {
  const Tensor& wanted = model.graph.outputs().at(output);
  Array rows(wanted.dtype(), dims_of(at_batch(wanted.shape(), inputs.dataset.source()->rows())));
  std::byte* to = rows.bytes().data();
  Runner(session, Graph({wanted}), model.inputs, session.frozen_features())
      .run_epoch(inputs, [&](const Batch&, std::span<const View> outputs) {
        to = std::copy_n(outputs.front().data, outputs.front().bytes(), to);
      });
  return rows;
}

}  // namespace lockstep::detail::inline libestimators
