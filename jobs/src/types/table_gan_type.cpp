#include "lockstep/table_gan.h"
#include "types/gan_keys.h"

namespace lockstep::detail::inline libjobs {
namespace {

void bind_table_gan(Keys& keys, TableGanOptions& options) {
  const Schema names = schema::either({schema::text(), schema::list(schema::text())});
  const Schema units = schema::list(schema::positive()).sized(1), weight = schema::number().at_least(0);
  keys.optional("exclude", options.exclude, names, "Columns that are neither learned nor generated.");
  keys.optional("categories", options.categories, names,
                "Columns of numbers that are codes, and no amounts.");
  keys.optional("day_first", options.day_first, schema::boolean(),
                "Whether 1/2/2024 is in February. The default follows the data.");
  keys.defaulted("bins", options.bins, schema::integer().at_least(2).at_most(256),
                 "The most bins of a number or a date.");
  keys.defaulted("generator_units", options.generator_units, units, "The widths of its hidden layers.");
  keys.defaulted("discriminator_units", options.discriminator_units, units,
                 "The widths of its hidden layers.");
  keys.defaulted("r1_penalty", options.r1_penalty, weight, "Its weight.").affects(schema::Effect::training);
  keys.defaulted("adversarial_weight", options.adversarial_weight, weight,
                 "Of the GAN's loss beside the likelihood; 0 trains no discriminator.");
  keys.defaulted("dropout", options.dropout, weight.below(1), "The rate in the generator's hidden layers.")
      .affects(schema::Effect::training);
  keys.defaulted("generator_average", options.generator_average, weight.below(1),
                 "The decay of a moving average of the generator; 0 keeps none.")
      .affects(schema::Effect::training);
}

class TableGanType final : public GanType {
 public:
  schema::Fields keys() const override { return fields_of(bind_table_gan); }
  const char* default_optimizer() const override {
    return "{type: adam, learning_rate: 0.002, beta_1: 0.8, beta_2: 0.99}";
  }

  void complete(Setting& job) const override {
    const Setting data = job["data"]["train"];
    if (!table_format_in(data)) data["format"].reject("a table_gan needs a table: ", join(kTableFormats));
  }

  Estimator make(const EstimatorSource& source) const override {
    const TableGanOptions options{.generator_optimizer = optimizer_of(source.job, "generator"),
                                  .discriminator_optimizer = optimizer_of(source.job, "discriminator")};
    return TableGan(read_keys(source.job["estimator"], bind_table_gan, options), source.config);
  }

  bool reads_table() const override { return true; }
  bool makes_collectively() const override { return false; }
  bool makes_pictures() const override { return false; }
  const char* default_monitor() const override { return "loss"; }
  bool compares_with_training_data() const override { return true; }
  Metrics compare(const Estimator& estimator, const Dataset& training,
                  const Dataset& held_out) const override {
    return nearness_to_training(estimator, training, held_out);
  }
};

}  // namespace

std::unique_ptr<EstimatorType> table_gan_type() { return std::make_unique<TableGanType>(); }

}  // namespace lockstep::detail::inline libjobs
