#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lockstep/dataset.h"
#include "lockstep/explanation.h"
#include "lockstep/run_config.h"

namespace lockstep {

struct EstimatorSpec;
class Features;
class Scope;
/// Builds the model for the whole global batch, as if there were one process. It is called for each mode,
/// which the scope knows; there are no labels in Mode::predict.
using ModelFn =
    std::function<EstimatorSpec(const Scope& scope, const Features& features, const Features& labels)>;

/// One row per input row of a data set or a batch, in order, on every rank.
struct Predictions {
  std::vector<data::NamedArray> arrays;

  /// The classes of each head that has some, in the order of their ids. A model's only head has no name.
  std::map<std::string, std::vector<std::string>> all_classes = {};
  std::int64_t first_row = 0;  ///< of a batch, its place in the data set

  const Array& operator[](std::string_view name) const;
  /// Each row's class. Of a multi-label head, those with a probability above 0.5, joined by '|'.
  std::vector<std::string> classes(const std::string& head = {}) const;
};

struct PredictOptions {
  /// Decides the model's random numbers in this call. The default is RunConfig::seed.
  std::optional<std::int64_t> seed = {};
  /// The predictions to compute; the default is all. The data needs only the inputs that these depend on.
  std::vector<std::string> outputs = {};
  std::vector<std::string> layers = {};  ///< the paths of layers whose outputs follow the predictions
};

struct WriteOptions {
  std::vector<std::string> layers = {};  ///< as for Predictor::predict()
  std::vector<std::string> keep = {};    ///< columns of the data set, such as ids, to copy to a table as text
  /// Black and white in the images that the model makes. The default follows from a last sigmoid, or else is
  /// the range of the images that it takes.
  std::optional<data::PixelRange> output_range = {};
  std::optional<std::int64_t> seed = {};  ///< as PredictOptions::seed
  std::vector<std::string> outputs = {};  ///< as PredictOptions::outputs
};

struct ExportOptions {
  /// The shape of one row of each of Predictor::inputs(), for a Keras or .onnx file that leaves sizes open,
  /// or to export Estimator::predictor() at another size than it was trained on.
  std::vector<Dims> input_shapes = {};
  /// An .onnx generator takes its noise as an input, rather than a seed from which it draws Lockstep's.
  bool noise_as_input = false;
  std::vector<std::string> outputs = {};  ///< as PredictOptions::outputs
  /// The path of a pretrained layer. A .safetensors file then has only that, as PyTorch names and lays it
  /// out.
  std::string layer = {};
  /// An .onnx file takes all of a table's columns encoded, and not its raw numbers and categories.
  bool encoded_inputs = false;
};

/// A trained model, loaded once. It needs neither the job nor the code that built the model, and takes
/// batches of any size. Several threads may predict at once; on several ranks, all must make their calls in
/// one order. That of Estimator::predictor() has the model function, and so also takes rows of other sizes.
class Predictor {
 public:
  /// Loads the best checkpoint of `config.model_dir` where the run kept one, and else the newest whole one.
  explicit Predictor(const RunConfig& config);
  /// `model` is a model directory, or a .lockstep, Keras or .onnx file.
  static Predictor load(const std::filesystem::path& model, RunConfig config = {});
  /// A model function with its variables' first values, such as one that only calls a pretrained network.
  /// `features` are the arrays that it takes. It needs no model directory.
  static Predictor untrained(const ModelFn& model_fn, const std::vector<data::Column>& features,
                             const RunConfig& config = {});
  Predictor(Predictor&&) noexcept;
  Predictor& operator=(Predictor&&) noexcept;
  ~Predictor();

  /// The columns that `outputs`, or all predictions, depend on. A size that an imported file leaves open is
  /// -1.
  std::vector<data::Column> inputs(const std::vector<std::string>& outputs = {}) const;
  /// The names of the predictions.
  const std::vector<std::string>& outputs() const;
  /// What a classifier's `class_ids` stand for; empty for other models.
  const std::vector<std::string>& class_names() const;
  /// How the training table was read, such as its words for missing values. Null if there was no table.
  std::shared_ptr<const data::CsvOptions> table_options() const;
  /// The words of `text` that the model leaves out, because training never saw them in that feature.
  std::vector<std::string> unknown_words(std::string_view feature, std::string_view text) const;

  /// Features are matched by name; or in order, for an imported file or a model with just one. A row's random
  /// numbers depend on the seed and the row's index alone. The outputs of `layers`, by their paths, follow
  /// the predictions. Except in an imported file, a column named "layers/PATH" stands in for that layer's
  /// output. Images are brought to the model's range of pixels. A row whose prediction is not finite is
  /// rejected.
  Predictions predict(const Dataset& dataset, const std::vector<std::string>& layers = {}) const;
  Predictions predict(const Dataset& dataset, const PredictOptions& options) const;
  /// The same for arrays whose first dimension counts the rows, as a sampling loop has them.
  Predictions predict(std::vector<data::NamedArray> arrays, const PredictOptions& options = {}) const;
  /// As predict(), but hands each batch to `consume` on every rank, and keeps none. `consume` must not call
  /// this Predictor.
  void predict_batches(const Dataset& dataset, const std::function<void(Predictions)>& consume,
                       const std::vector<std::string>& layers = {}) const;
  void predict_batches(const Dataset& dataset, const std::function<void(Predictions)>& consume,
                       const PredictOptions& options) const;
  /// Writes predictions as they are made: a .csv, .jsonl, .parquet or .npz table, or the model's images as a
  /// .png grid or into a new folder. All ranks call it, and rank 0 writes. A failure leaves no output.
  void write_predictions(const Dataset& dataset, const std::filesystem::path& output,
                         const WriteOptions& options = {}) const;
  /// The same for several data sets in turn, whose rows may differ in size, as those of
  /// data::images_at_own_sizes() do. Predictions that differ in size can go only into a folder.
  void write_predictions(const std::vector<Dataset>& parts, const std::filesystem::path& output,
                         const WriteOptions& options = {}) const;

  Explanation explain(std::int64_t batch_size, const ExplainOptions& options = {}) const;

  /// Writes the model as one file: .lockstep, .onnx, its weights as .safetensors, or .keras for a model that
  /// came from one. All ranks call it, and rank 0 writes.
  void export_model(const std::filesystem::path& file, const ExportOptions& options = {}) const;

 private:
  friend class Estimator;
  friend class Trainer;
  struct State;
  explicit Predictor(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace lockstep
