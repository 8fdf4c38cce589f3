// `type: model_fn`: the model function that a program gives to its Job.

#include "keys/run_keys.h"
#include "types/column_keys.h"
#include "types/estimator_type.h"
#include "types/head_keys.h"

namespace lockstep::detail::inline libjobs {
namespace {

class ModelFnType final : public EstimatorType {
 public:
  schema::Fields keys() const override {
    using schema::optional;
    return {optional("params", schema::map_of(schema::text()),
                     "What the function depends on, so that a resume notices a change.")
                .affects(schema::Effect::training),
            optional("feature_columns", schema::either({feature_columns_schema(), schema::choice({"auto"})}),
                     "Those that the function gives to input_layer; `auto` chooses them."),
            optional("head", head_schema(), "The head that the function uses, which then reads the labels."),
            optional("input_range", pixel_range_schema(), "Black and white as the function takes them."),
            max_words_field()};
  }
  /// The function has its own.
  Schema optimizer_keys() const override { return schema::record({}); }
  const char* default_optimizer() const override { return "{}"; }

  Estimator make(const EstimatorSource& source) const override {
    const Setting estimator = source.job["estimator"];
    if (!source.model_fn)
      estimator["type"].reject("the model function is a program's, so only that program can run this job");
    const RunConfig config = with_input_keys(source.config, estimator);
    const Setting columns = estimator["feature_columns"], head = estimator["head"];
    if (!columns && !head) return {source.model_fn, config};
    return {source.model_fn, config,
            TableInputs{make_feature_columns(columns.is_list() ? columns : Setting()),
                        head ? make_head(head) : nullptr}};
  }
};

}  // namespace

std::unique_ptr<EstimatorType> model_fn_type() { return std::make_unique<ModelFnType>(); }

}  // namespace lockstep::detail::inline libjobs
