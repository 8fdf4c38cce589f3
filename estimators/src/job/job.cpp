#include "lockstep/job.h"

#include "job/datasets.h"
#include "job/job_schema.h"
#include "job/stored_job.h"
#include "job/yaml.h"
#include "lockstep/detail/agreement.h"

#include "lockstep/detail/transforms.h"
#include "lockstep/distributed.h"

namespace lockstep {
namespace detail {
namespace {

namespace fs = std::filesystem;

std::optional<std::int64_t> optional_integer(const Setting& setting) {
  return setting ? std::optional(setting.integer()) : std::nullopt;
}

RunConfig config_of(const Setting& job, std::shared_ptr<Communicator> communicator) {
  const Setting compiler = job["compiler"];
  return {.model_dir = job["model_dir"].text(),
          .seed = job["seed"].integer(),
          .device = job["device"].text(),
          .log_every = job["train"]["log_every"].integer(),
          .checkpoint_every = job["train"]["checkpoint_every"].integer(),
          .keep_checkpoints = job["train"]["keep_checkpoints"].integer(),
          .communicator = std::move(communicator),
          .compiler = {compiler["simplify"].boolean(), compiler["fuse"].boolean(),
                       compiler["reuse_memory"].boolean(),
                       compiler["dump_dir"] ? compiler["dump_dir"].text() : ""}};
}

enum class Use : std::uint8_t { train, evaluate, explain };

/// A job with the data that one use of it needs, opened and checked on every rank.
class OpenJob {
 public:
  OpenJob(Setting job, const std::shared_ptr<Communicator>& communicator, Use use) : job_(std::move(job)) {
    const EstimatorType& type = estimator_type(job_);
    const data::ImageOptions pictures =
        type.pictures ? type.pictures(job_["estimator"]) : data::ImageOptions();
    together(*communicator, [&] {
      const bool incomplete = type.incomplete && type.incomplete(job_["estimator"]);
      if (use != Use::evaluate || job_["eval"]["holdout"] || incomplete) open_training_data(type, pictures);
      if (const Setting eval = job_["data"]["eval"]; eval && use != Use::explain)
        eval_ = open_dataset(eval, pictures);
      if (use != Use::explain && communicator->rank().index == 0) compare_with_stored_job(job_);
      estimator_ = type.make(job_["estimator"], job_["optimizer"], config_of(job_, communicator));
    });
    const std::int64_t batch_size = job_["train"]["batch_size"].integer();
    if (train_)
      train_ = (job_["data"]["train"]["shuffle"].boolean() ? train_->shuffle() : *train_).batch(batch_size);
    if (eval_) eval_ = eval_->batch(optional_integer(job_["eval"]["batch_size"]).value_or(batch_size));
  }

  std::optional<Metrics> train() const {
    const TrainOptions options{.steps = optional_integer(job_["train"]["steps"]),
                               .epochs = optional_integer(job_["train"]["epochs"]),
                               .hooks = {job_keeper(job_)}};
    if (eval_) return estimator_->train_and_evaluate(*train_, *eval_, options);
    estimator_->train(*train_, options);
    return std::nullopt;
  }

  Metrics evaluate() const {
    if (!eval_) job_["data"].reject("evaluation needs data.eval or eval.holdout, found neither");
    return estimator_->evaluate(*eval_);
  }

  Explanation explain(const ExplainOptions& options) const { return estimator_->explain(*train_, options); }

 private:
  void open_training_data(const EstimatorType& type, const data::ImageOptions& pictures) {
    train_ = open_dataset(job_["data"]["train"], pictures);
    if (type.adapt) {
      Setting estimator = job_["estimator"];
      type.adapt(estimator, *train_->source());
      job_.set("estimator", estimator);
    }
    if (const Setting share = job_["eval"]["holdout"]) {
      const Holdout parts =
          located(share.where(), [&] { return holdout(*train_, share.number(), job_["seed"].integer()); });
      train_ = parts.train;
      eval_ = parts.eval;
    }
  }

  Setting job_;
  std::optional<Dataset> train_, eval_;
  std::optional<Estimator> estimator_;
};

/// Rank 0 reads a stored job for all, since it alone need see a model directory.
Setting read_job(const fs::path& path, Communicator& communicator) {
  const std::string text = from_first_rank(communicator, [&] {
    if (std::error_code ignored; !fs::is_directory(path, ignored)) return std::string();
    const std::optional<std::string> stored = stored_job_text(path);
    if (!stored)
      reject(path, " is a folder in which no job was trained; name a job file or a model directory");
    return *stored;
  });
  Setting job;
  together(communicator, [&] { job = text.empty() ? load_yaml(path) : parse_stored_job(text, path); });
  return job;
}

}  // namespace
}  // namespace detail

using detail::OpenJob;
using detail::Use;

Job::Job(const std::filesystem::path& path, const std::vector<std::string>& overrides,
         std::shared_ptr<Communicator> communicator)
    : communicator_(communicator ? std::move(communicator) : world()),
      settings_(
          std::make_shared<detail::Setting>(resolve_job(detail::read_job(path, *communicator_), overrides))) {
}

std::optional<Metrics> Job::train() const { return OpenJob(*settings_, communicator_, Use::train).train(); }
Metrics Job::evaluate() const { return OpenJob(*settings_, communicator_, Use::evaluate).evaluate(); }

Explanation Job::explain(const ExplainOptions& options) const {
  return OpenJob(*settings_, communicator_, Use::explain).explain(options);
}

}  // namespace lockstep
