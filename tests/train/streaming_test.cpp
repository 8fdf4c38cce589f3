#include "support/models.h"

namespace lockstep::test {
namespace {

TEST(PredictBatches, JoinToWhatPredictGivesAndPassOnAFailureOfOneRank) {
  const ScratchDir dir;
  const Dataset rows = labelled_rows(10).batch(4);
  classifier(config_in(dir.path())).train(rows, {.steps = 2});
  on_ranks(2, config_in(dir.path()), [&](const RunConfig& config) {
    const Predictor predictor = classifier(config).predictor();
    Numbers starts, logits;
    predictor.predict_batches(rows, [&](const Predictions& batch) {
      starts.push_back(static_cast<double>(batch.first_row));
      std::ranges::copy(numbers(batch["logits"]), std::back_inserter(logits));
    });
    EXPECT_EQ(starts, (Numbers{0, 4, 8}));
    EXPECT_EQ(logits, numbers(predictor.predict(rows)["logits"]));
    const auto give_up = [&](const Predictions& /*batch*/) {
      if (rank_of(*config.communicator) == 1) throw Error("my disk is full");
    };
    EXPECT_TRUE(mentions(failure_of([&] { predictor.predict_batches(rows, give_up); }), {"my disk is full"}));
  });
}

}  // namespace
}  // namespace lockstep::test
