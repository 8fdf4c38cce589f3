#include "loop/training_checks.h"

#include <algorithm>
#include <set>

#include "execution/tracing.h"
#include "lockstep/detail/devices.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/table.h"
#include "lockstep/detail/table_encoding.h"
#include "lockstep/detail/threads.h"

namespace lockstep::detail::inline libtrain {
namespace {

std::string text_of(const std::optional<std::int64_t>& value) { return value ? cat(*value) : "not set"; }
const char* text_of(bool value) { return value ? "true" : "false"; }

/// Says how the grain keeps ranks from working, if another would shorten the busiest rank's share by much.
void report_idle_ranks(const Session& session, std::int64_t batch) {
  const BatchSplit split = session.target().share().split(batch);
  const std::int64_t even = ceil_div(batch, split.ranks());
  const std::int64_t busiest = split.rows_of(0).size();
  if (4 * busiest <= 5 * even) return;
  const std::int64_t grains = split.tree().size;
  const std::string effect = grains < split.ranks()
                                 ? cat("only ", grains, " of ", split.ranks(), " ranks get rows")
                                 : cat("some ranks get ", busiest, " rows where ", even, " would do");
  warn("a batch has ", counted(grains, "grain"), " of ", counted(split.grain(), "row"), ", so ", effect,
       "; the result is the same, but train.grain=", even,
       " would use the ranks better, and give other bits");
}

}  // namespace

void require_positive(std::string_view name, std::int64_t value) {
  if (value < 1) reject("expected ", name, " of 1 or more, found ", value);
}

void require_batch_size(const Dataset& dataset) {
  if (dataset.batch_size() == 0) reject("training needs a batch size: call batch() on the data set");
}

void check_options(const RunConfig& config, const TrainOptions& options) {
  if (options.steps.has_value() == options.epochs.has_value())
    reject("training needs either steps or epochs");
  require_positive("steps", options.steps.value_or(1));
  require_positive("epochs", options.epochs.value_or(1));
  require_positive("log_every", config.log_every);
  require_positive("checkpoint_every", config.checkpoint_every);
  require_positive("keep_checkpoints", config.keep_checkpoints);
  if (!(options.max_time.value_or(0) >= 0))
    reject("expected a max_time of 0 seconds or more, found ", *options.max_time);
}

void describe(const RunConfig& config, Fingerprint& fingerprint) {
  fingerprint.add_build();
  fingerprint.add("seed", config.seed);
  fingerprint.add("device", device_kind(config.device));
  fingerprint.add("grain", text_of(config.grain));
  fingerprint.add("log_every", config.log_every);
  fingerprint.add("checkpoint_every", config.checkpoint_every);
  fingerprint.add("compression", config.compression == Compression::bf16 ? "bf16" : "none");
  fingerprint.add("precision",
                  std::array{"float32", "tf32", "mixed_bfloat16"}.at(static_cast<int>(config.precision)));
  fingerprint.add("profile", text_of(config.profile));
  fingerprint.add("compiler.simplify", text_of(config.compiler.simplify));
  fingerprint.add("compiler.cuda_graphs", text_of(config.compiler.cuda_graphs));
  fingerprint.add("compiler.cudnn_workspace_megabytes", config.compiler.cudnn_workspace_megabytes);
  fingerprint.add("compiler.cudnn_barred_engines", list_text(config.compiler.cudnn_barred_engines));
  fingerprint.add("warm_start_from", config.warm_start_from.path.empty() ? "not set" : "set");
}

void describe(const TrainOptions& options, Fingerprint& fingerprint) {
  fingerprint.add("steps", text_of(options.steps));
  fingerprint.add("epochs", text_of(options.epochs));
  fingerprint.add("recalibrate", text_of(options.recalibrate));
}

void describe(const EvalOptions& options, Fingerprint& fingerprint) {
  fingerprint.add("every_steps", text_of(options.every_steps));
  fingerprint.add("every_epochs", text_of(options.every_epochs));
  fingerprint.add("monitor", options.monitor);
  fingerprint.add("goal", static_cast<int>(options.goal));
  fingerprint.add("keep_best", text_of(options.keep_best));
  if (!options.early_stopping) return;
  fingerprint.add("patience", options.early_stopping->patience);
  fingerprint.add("min_delta", options.early_stopping->min_delta);
}

void check_served_variables(const SavedModel& model, Trace& training) {
  const Graph initialization = training.initialization();
  const auto made = [&](const std::string& name) {
    return std::ranges::find(initialization.updates(), name, &Update::variable);
  };
  const auto read = variables_read(model.graph);
  for (const auto& [name, type] : read) {
    const auto trained = made(name);
    if (trained == initialization.updates().end() || type_of(trained->value) != type) {
      reject("Mode::predict uses the variable '", name, "' as ", type,
             ", but Mode::train does not make it so");
    }
    if (const std::string vector = name + "/singular_vector";
        made(vector) != initialization.updates().end() && !read.contains(vector))
      reject("Mode::train uses '", name,
             "' in spectral_norm(), but Mode::predict does not; call it in every mode");
    for (const AveragedScope& averaged : training.averaged_scopes()) {
      if (is_within_scope(name, averaged.path) &&
          made(averaged.average_of(name)) != initialization.updates().end())
        reject("Mode::train keeps an average of '", name,
               "', but Mode::predict does not use it; call keep_average() in every mode");
    }
  }
}

void require_known_inputs(const data::Source& source, const ModelData& data) {
  constexpr const char* kAdvice = "; to learn it, train in another model_dir with warm_start_from";
  std::set<int> read;
  for (const EncodedColumn& encoded : data.encoded)
    read.insert(encoded.raw_columns.begin(), encoded.raw_columns.end());
  // Feature columns pick from a table, so its other columns are no surprise.
  const bool picks_columns = !encodings_of(data.signature).empty();
  const bool takes_arrays = std::ranges::any_of(data.signature, [](const ModelInput& input) {
    return !input.column.is_label && !input.encoded_as<TableEncoding>();
  });
  for (int column = 0; column < std::ssize(source.columns()); ++column) {
    if (read.contains(column) || (picks_columns && (!takes_arrays || has_cells(source, column)))) continue;
    reject(source.origin(column), ": the model was made without the feature '", source.columns()[column].name,
           '\'', kAdvice);
  }
  for (std::size_t index = 0; index < data.signature.size(); ++index) {
    const Vocabulary* vocabulary = data.signature[index].vocabulary();
    if (vocabulary == nullptr) continue;
    const int column = data.encoded[index].raw_columns.front();
    const std::vector<std::string> words = Vocabulary::learn(source, column).words();
    const std::vector<std::string> unknown = vocabulary->encode(join(words, " ")).unknown;
    if (unknown.empty()) continue;
    reject(source.origin(column), ": the model's vocabulary lacks ", unknown.size(), " of ",
           counted(std::ssize(words), "word"), ", such as '", unknown.front(), '\'', kAdvice);
  }
}

void announce(const Session& session, const TrainContext& run, const Dataset& dataset,
              const PlanReport& plan) {
  if (!session.is_first()) return;
  std::set<std::string> on_host;
  for (const Fallback& fallback : plan.fallbacks) {
    if (fallback.kind == Fallback::Kind::host) {
      on_host.insert(fallback.op);
    } else {
      warn(fallback);
    }
  }
  if (!on_host.empty()) {
    warn("these ops fall back to the host, as `lockstep explain` shows: ", join(on_host));
  }
  if (const int idle = idle_cores(session.communicator()); idle > 0) {
    warn("the launcher's binding leaves ", counted(idle, "core"),
         " of this host idle; give mpirun --bind-to none");
  }
  session.log(run.step() == 0 ? "training " : cat("resuming from step ", run.step(), ' '), "to step ",
              run.last_step(), " in ", session.config().model_dir, ": ",
              counted(dataset.source()->rows(), "row"), ", batch ", dataset.batch_size(), ", ",
              counted(session.target().rank.count, "rank"), " of ",
              counted(session.communicator().thread_share(), "thread"), " on ", session.config().device);
  report_idle_ranks(session, std::min(dataset.batch_size(), dataset.source()->rows()));
  if (session.target().options.precision == Precision::mixed_bfloat16 &&
      !session.target().device->multiplies_bfloat16()) {
    session.log("this ", session.config().device,
                " has no kernels for bfloat16, so it stores activations in that and computes in float32");
  }
}

void log_activity(const Session& session) {
  std::vector<Backend*> devices = session.shards();
  devices.insert(devices.begin(), session.target().device.get());
  for (const Backend* device : devices) {
    if (const std::string activity = device->activity(); !activity.empty())
      session.log(device->name(), ": ", activity);
  }
}

}  // namespace lockstep::detail::inline libtrain
