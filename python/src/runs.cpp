// Jobs, hooks, predictors and ranks. Each lets go of the GIL while it works.
#include <algorithm>
#include <array>
#include <chrono>

#include "bindings.h"
#include "callbacks.h"
#include "lockstep/commands.h"
#include "lockstep/error.h"
#include "lockstep/mpi.h"
#include "lockstep/settings.h"
#include "lockstep/variables.h"

namespace lockstep::python {
namespace {

using namespace nb::literals;
using Words = std::vector<std::string>;
using Path = std::filesystem::path;

struct Ranks {
  std::shared_ptr<Communicator> communicator;
};

/// Python may keep this after its call, when the run is gone.
struct HookContext {
  TrainContext& run() const {
    if (context == nullptr) throw InputError("a TrainContext is valid only during its hook's call");
    return *context;
  }
  TrainContext* context;
};

/// Python runs its signal handlers only when asked. One that raises, as for a timeout, ends the run with a
/// checkpoint.
class PendingSignals final : public Hook {
 public:
  void after_step(TrainContext& context) override {
    const auto now = std::chrono::steady_clock::now();
    if (now < due_) return;
    due_ = now + std::chrono::milliseconds(250);
    const nb::gil_scoped_acquire gil;
    if (Py_MakePendingCalls() == 0) return;
    raise_later(nb::python_error());
    context.request_stop();
  }
  bool waits_for_checkpoints() const override { return false; }

 private:
  std::chrono::steady_clock::time_point due_;
};

nb::dict dict_of(const Metrics& metrics) {
  const nb::dict all;
  for (const auto& [name, value] : metrics)
    all[name.c_str()] = name == "global_step" ? nb::cast(static_cast<std::int64_t>(value)) : nb::cast(value);
  for (const auto& [name, array] : metrics.arrays) all[name.c_str()] = array;
  for (const auto& [name, classes] : metrics.class_names) all[name.c_str()] = classes;
  for (const auto& [name, positive] : metrics.positive_classes) all[name.c_str()] = positive;
  return all;
}

/// Only the events that have a function take the GIL.
class PythonHook final : public Hook {
 public:
  explicit PythonHook(const std::map<std::string, nb::callable>& functions) {
    for (const auto& [event, function] : functions) functions_.emplace(event, Callback(function));
  }

  void begin(TrainContext& context) override { notify("begin", context); }
  void after_step(TrainContext& context) override { notify("after_step", context); }
  void after_evaluation(TrainContext& context, const Metrics& metrics) override {
    notify("after_evaluation", context, metrics);
  }
  void after_checkpoint(TrainContext& context) override { notify("after_checkpoint", context); }
  void end(TrainContext& context) override { notify("end", context); }
  bool waits_for_checkpoints() const override { return functions_.contains("after_checkpoint"); }

 private:
  template <class... Results>
  void notify(std::string_view event, TrainContext& context, const Results&... results) const {
    const auto found = functions_.find(event);
    if (found == functions_.end()) return;
    found->second.with([&](const nb::object& function) {
      const nb::object given = nb::cast(HookContext{&context});
      const auto expire = [](HookContext* expired) { expired->context = nullptr; };
      const std::unique_ptr<HookContext, decltype(expire)> during_call(nb::cast<HookContext*>(given));
      function(given, dict_of(results)...);
    });
  }

  std::map<std::string, Callback, std::less<>> functions_;
};

Job::Parts parts_of(const std::optional<Ranks>& ranks, nb::handle train_data, nb::handle eval_data,
                    const std::optional<nb::callable>& model_fn,
                    const std::vector<std::map<std::string, nb::callable>>& hooks, bool quiet) {
  Job::Parts parts{.communicator = ranks ? ranks->communicator : nullptr,
                   .train_data = data_from(train_data),
                   .eval_data = data_from(eval_data),
                   .quiet = quiet};
  if (model_fn) {
    parts.model_fn = [callback = Callback(*model_fn)](const Scope& scope, const Features& features,
                                                      const Features& labels) {
      return callback.call<EstimatorSpec>(scope, features, labels);
    };
  }
  for (const auto& functions : hooks) parts.hooks.push_back(std::make_shared<PythonHook>(functions));
  parts.hooks.push_back(std::make_shared<PendingSignals>());
  return parts;
}

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

/// Freeing a communicator is a collective, which no garbage collector may start.
Ranks ranks_of_mpi(MPI_Fint handle, const std::string& library) {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> own{};
  int length = 0, is_running = 0;
  MPI_Get_library_version(own.data(), &length);
  MPI_Initialized(&is_running);
  if (is_running == 0 || !library.starts_with(own.data()))
    throw InputError("mpi4py has not started the MPI library that Lockstep uses, which is " +
                     std::string(own.data()));
  static auto* const kept = new std::vector<Ranks>;
  return kept->emplace_back(without_gil([&] { return mpi_communicator(MPI_Comm_f2c(handle)); }));
}

void bind_ranks_and_hooks(nb::module_& module) {
  nb::class_<Ranks>(module, "Communicator", "The processes that share a run.")
      .def_prop_ro(
          "rank", [](const Ranks& ranks) { return rank_of(*ranks.communicator); },
          "This process's number among them.")
      .def_prop_ro("size", [](const Ranks& ranks) { return size_of(*ranks.communicator); });
  module
      .def(
          "world", [] { return Ranks{world()}; }, ReleasesGil(),
          "All the processes that mpirun started, or else this one.")
      .def(
          "single_process", [] { return Ranks{single_process()}; },
          "This process alone, whatever job it is part of.")
      .def("mpi_communicator", ranks_of_mpi);
  nb::class_<HookContext>(module, "TrainContext",
                          "A run, as a hook sees it. All but the rank is the same on every rank.")
      .def_prop_ro("rank", [](const HookContext& at) { return at.run().rank(); })
      .def_prop_ro(
          "step", [](const HookContext& at) { return at.run().step(); },
          "The steps completed, earlier runs included.")
      .def_prop_ro("last_step", [](const HookContext& at) { return at.run().last_step(); })
      .def_prop_ro(
          "epoch", [](const HookContext& at) { return at.run().epoch(); }, "The epochs completed.")
      .def_prop_ro(
          "losses",
          [](const HookContext& at) {
            std::map<std::string, double> losses;
            for (const auto& [name, value] : at.run().losses()) losses[name] = value;
            return losses;
          },
          "Those of the latest step, by name.")
      .def_prop_ro(
          "checkpoint_hash", [](const HookContext& at) { return at.run().checkpoint_hash(); },
          "Of the latest checkpoint's variables.")
      .def_prop_ro(
          "checkpoint_step", [](const HookContext& at) { return at.run().checkpoint_step(); },
          "The step of that checkpoint, or else 0.")
      .def_prop_ro(
          "ending", [](const HookContext& at) { return to_string(at.run().ending()); },
          "Why the run ends: 'last_step', 'early_stopping', 'signal', 'max_time' or 'hook'. Until then it is "
          "empty.")
      .def_prop_ro(
          "was_signalled", [](const HookContext& at) { return at.run().was_signalled(); },
          "Whether a signal had reached any rank when the run ended.")
      .def(
          "variable", [](const HookContext& at, const std::string& name) { return at.run().variable(name); },
          "name"_a, ReleasesGil(), "A copy of its value.")
      .def(
          "request_stop", [](const HookContext& at) { at.run().request_stop(); },
          "Ends the run on all ranks after this step, with a checkpoint.");
}

Dataset rows_for(const Predictor& model, const std::string& described, nb::handle given,
                 std::optional<std::int64_t> batch_size) {
  const Job::Data data = data_from(given);
  const Dataset rows = without_gil([&] { return settings::dataset_to_predict(model, described, data); });
  return batch_size ? rows.batch(*batch_size) : rows;
}

/// The arrays, and as lists each head's "class_names", the "classes" of rows with several, and the rows'
/// files.
nb::dict predict(const Predictor& model, const Dataset& rows, const Words& outputs, const Words& layers,
                 std::optional<std::int64_t> seed) {
  Predictions predictions =
      without_gil([&] { return model.predict(rows, PredictOptions{seed, outputs, layers}); });
  const nb::dict all;
  const auto has = [&](const std::string& name) {
    return std::ranges::count(predictions.arrays, name, &data::NamedArray::name) > 0;
  };
  for (const auto& [head, names] : predictions.all_classes) {
    const std::string prefix = head.empty() ? "" : head + '/';
    if (has(prefix + "class_ids")) {
      all[(prefix + "class_names").c_str()] = names;
    } else if (has(prefix + "probabilities")) {
      all[(prefix + "classes").c_str()] = predictions.classes(head);
    }
  }
  if (const data::Source& source = *rows.source();
      !source.columns().empty() && source.columns().front().is_file) {
    nb::list files;
    for (std::int64_t row = 0; row < source.rows(); ++row) files.append(source.text(0, row));
    all["file"] = files;
  }
  for (auto& [name, array] : predictions.arrays) all[name.c_str()] = to_numpy(std::move(array));
  return all;
}

void bind_predictor(nb::module_& module) {
  nb::class_<Predictor>(module, "Predictor")
      .def_static(
          "load",
          [](const Path& model, const std::string& device, std::int64_t seed,
             const std::optional<Ranks>& ranks, const std::optional<std::pair<double, double>>& input_range) {
            RunConfig config{
                .seed = seed, .device = device, .communicator = ranks ? ranks->communicator : nullptr};
            if (input_range) config.input_range = {input_range->first, input_range->second};
            return Predictor::load(model, config);
          },
          "model"_a, "device"_a, "seed"_a, "ranks"_a.none(), "input_range"_a.none(), ReleasesGil())
      .def_prop_ro("inputs",
                   [](const Predictor& model) {
                     Words names;
                     for (const data::Column& column : model.inputs()) names.push_back(column.name);
                     return names;
                   })
      .def_prop_ro("outputs", &Predictor::outputs)
      .def_prop_ro("class_names", &Predictor::class_names)
      .def_prop_ro("reads_table", [](const Predictor& model) { return model.table_options() != nullptr; })
      .def("rows", rows_for, "settings"_a, "data"_a.none(), "batch_size"_a.none())
      .def("predict", predict, "rows"_a, "outputs"_a, "layers"_a, "seed"_a.none())
      .def(
          "write",
          [](const Predictor& model, const Dataset& rows, const Path& output, const Words& outputs,
             const Words& keep, std::optional<std::int64_t> seed) {
            model.write_predictions(rows, output, {.keep = keep, .seed = seed, .outputs = outputs});
          },
          "rows"_a, "output"_a, "outputs"_a, "keep"_a, "seed"_a.none(), ReleasesGil())
      .def(
          "export",
          [](const Predictor& model, const Path& file, const Words& outputs,
             const std::vector<Dims>& input_shapes, bool encoded_inputs) {
            model.export_model(
                file, {.input_shapes = input_shapes, .outputs = outputs, .encoded_inputs = encoded_inputs});
          },
          ReleasesGil());
}

void bind_job(nb::module_& module) {
  const nb::class_<Job::Parts> opaque(module, "JobParts");
  module.def("job_parts", parts_of, "ranks"_a.none(), "train_data"_a.none(), "eval_data"_a.none(),
             "model_fn"_a.none(), "hooks"_a, "quiet"_a);
  // The parts are moved, since they may hold a large table.
  nb::class_<Job>(module, "Job")
      .def_static(
          "from_file",
          [](const Path& path, const Words& overrides, Job::Parts& parts) {
            return Job(path, overrides, std::move(parts));
          },
          ReleasesGil())
      .def_static(
          "from_text",
          [](const std::string& text, Job::Parts& parts) { return Job::from_yaml(text, std::move(parts)); },
          ReleasesGil())
      .def("train",
           [](const Job& job, bool fresh) -> std::optional<nb::dict> {
             const std::optional<Metrics> metrics =
                 without_gil([&] { return job.train(fresh ? Job::Start::fresh : Job::Start::resume); });
             return metrics ? std::optional(dict_of(*metrics)) : std::nullopt;
           })
      .def("evaluate",
           [](const Job& job, bool importance) {
             return dict_of(without_gil([&] { return job.evaluate(importance); }));
           })
      .def(
          "explain", [](const Job& job) { return job.explain().text(); }, ReleasesGil())
      .def("predictor", &Job::predictor, ReleasesGil());
}

}  // namespace

void bind_runs(nb::module_& module) {
  bind_ranks_and_hooks(module);
  bind_predictor(module);
  bind_job(module);
  module
      .def("read_variables", read_variables, "model"_a, ReleasesGil(),
           "The variables of a model directory, a checkpoint or a model file, by name.")
      .def(
          "generate",
          [](const Path& model, const Path& output, std::int64_t count, std::int64_t seed,
             const Words& captions, const Words& classes, const Words& fixed,
             const std::optional<Ranks>& ranks) {
            commands::generate({model},
                               {.captions = captions,
                                .classes = classes,
                                .count = count,
                                .seed = seed,
                                .output = output,
                                .fixed = fixed},
                               ranks ? ranks->communicator : world());
          },
          ReleasesGil());
}

}  // namespace lockstep::python
