// Shared and partitioned variables, as checkpoints and hooks see them.

#include "lockstep/detail/checkpoints.h"
#include "support/models.h"

namespace lockstep::test {
namespace {

/// The dense kernel is large enough for its update to be shared out.
EstimatorSpec model(const Scope& scope, const Features& features, const Features& /*labels*/) {
  const Tensor rows = layers::embedding(scope.partitioned(), features["id"],
                                        {.input_dim = 7, .output_dim = 64, .name = "table"});
  const Tensor y = layers::dense(scope, rows, {.units = 130, .name = "wide"});
  if (scope.mode() == Mode::predict) return {.predictions = {{"y", y}}};
  return {.loss = mean(square(y - 1)), .optimizer = optimizers::adagrad({.learning_rate = 1})};
}

void train(const std::filesystem::path& model_dir, int ranks, int hosts, const TrainOptions& options,
           std::int64_t checkpoint_every = 1000) {
  const auto work = [&](Communicator& communicator) {
    RunConfig config = config_in(model_dir);
    config.communicator = {std::shared_ptr<void>(), &communicator};
    config.checkpoint_every = checkpoint_every;
    Estimator(model, config).train(data::from_arrays({{"id", cycle(23, 7)}}).shuffle().batch(5), options);
  };
  on_thread_ranks(ranks, work, hosts);
}

TEST(Variables, AreSavedWholeAndResumeOnAnyRanksAndHosts) {
  const ScratchDir dir;
  train(dir / "alone", 1, 1, {.steps = 8});
  train(dir / "moved", 4, 2, {.steps = 2});
  train(dir / "moved", 3, 1, {.steps = 4});
  train(dir / "moved", 1, 1, {.steps = 6});
  train(dir / "moved", 2, 2, {.steps = 8});
  EXPECT_TRUE(same_run(dir / "moved", dir / "alone", 8));
}

/// Trains a table of `rows` by 3 from its initializer, or from `source`.
void train_table(const std::filesystem::path& model_dir, int ranks, std::int64_t rows,
                 const Initializer& initializer, std::int64_t steps = 1,
                 const std::filesystem::path& source = {}) {
  const auto table = [&](const Scope& scope, const Features& features, const Features&) -> EstimatorSpec {
    const Tensor y =
        gather(scope.partitioned().variable("table", {rows, 3}, DType::float32, {initializer}).value(),
               features["id"]);
    if (scope.mode() == Mode::predict) return {.predictions = {{"y", y}}};
    return {.loss = mean(square(y - 1)), .optimizer = optimizers::adagrad()};
  };
  on_thread_ranks(ranks, [&](Communicator& communicator) {
    RunConfig config = config_in(model_dir);
    config.communicator = {std::shared_ptr<void>(), &communicator};
    config.warm_start_from.path = source;
    Estimator(table, config).train(data::from_arrays({{"id", cycle(6, 2)}}).batch(3), {.steps = steps});
  });
}

TEST(Variables, EachRankInitializesItsRowsAsOneRankWould) {
  const std::vector<Initializer> all = {
      initializers::random_normal(),
      initializers::truncated_normal(),
      initializers::glorot_uniform(),
      initializers::constant(2),
      initializers::orthogonal(),
      initializers::identity(),
      [](const RandomKey&, const Shape& shape, DType) {
        return sigmoid(random_normal(random_key(5), shape));
      },
      [](const RandomKey& key, const Shape& shape, DType) { return softmax(random_normal(key, shape), 0); },
      [](const RandomKey& key, const Shape& shape, DType) {
        const Tensor x = random_uniform(key, shape);
        return x / max(x) * random_uniform(key, {shape[0], 1}) + random_normal(key, {3});
      },
      [](const RandomKey& key, const Shape& shape, DType) {
        return random_uniform(key, {shape[0], 1}) + random_normal(key, {3});
      }};
  for (const std::int64_t rows : {3, 11}) {  // as many rows as columns, and fewer than ranks
    for (std::size_t index = 0; index < all.size(); ++index) {
      const ScratchDir dir;
      train_table(dir / "alone", 1, rows, all[index]);
      train_table(dir / "shared", 4, rows, all[index]);
      EXPECT_EQ(detail::checkpoint_hash(dir / "shared", 1), detail::checkpoint_hash(dir / "alone", 1))
          << rows << ' ' << index;
    }
  }
}

// A piece of 4 MB ends within a row, and a rank's rows end within a piece.
TEST(Variables, ATableOfSeveralPiecesStartsResumesAndWarmStartsOnAnyRanks) {
  constexpr std::int64_t kRows = 800'001;
  const ScratchDir dir;
  const Initializer normal = initializers::random_normal();
  train_table(dir / "alone", 1, kRows, normal, 2);
  train_table(dir / "moved", 2, kRows, normal, 1);
  train_table(dir / "moved", 3, kRows, normal, 2);
  EXPECT_EQ(detail::checkpoint_hash(dir / "moved", 2), detail::checkpoint_hash(dir / "alone", 2));

  train_table(dir / "warm", 3, kRows, initializers::zeros(), 1, dir / "alone");
  const Array source = read_variable(dir / "alone", "table");
  const Array warm = read_variable(dir / "warm", "table");
  EXPECT_TRUE(
      std::ranges::equal(warm.values<float>().subspan(6), source.values<float>().subspan(6)));  // unread rows
}

/// Lets training go on, and notes each checkpoint's step and the step at which it was announced.
struct Unhurried : Hook {
  void after_checkpoint(TrainContext& context) override {
    if (context.rank() != 1) return;
    announced[context.checkpoint_step()] = context.step();
    hashes[context.checkpoint_step()] = context.checkpoint_hash();
  }
  bool waits_for_checkpoints() const override { return false; }

  std::map<std::int64_t, std::int64_t> announced;
  std::map<std::int64_t, std::string> hashes;
};

TEST(Variables, ACheckpointHasThoseOfItsStepThoughTrainingGoesOn) {
  const ScratchDir dir;
  const auto beside = std::make_shared<Unhurried>();
  const auto waiting = std::make_shared<Unhurried>();
  train(dir / "beside", 4, 2, {.steps = 9, .hooks = {beside}}, 3);
  train(dir / "waiting", 2, 1, {.steps = 9, .hooks = {waiting, std::make_shared<Hook>()}}, 3);
  EXPECT_EQ(waiting->announced, (std::map<std::int64_t, std::int64_t>{{3, 3}, {6, 6}, {9, 9}}));
  EXPECT_EQ(beside->hashes, waiting->hashes);
  EXPECT_GT(beside->announced.at(3), 3);
  EXPECT_GT(beside->announced.at(6), 6);
}

TEST(Variables, AFailureFirstFinishesTheCheckpointThatIsBeingWritten) {
  struct Failing final : Unhurried {
    void after_step(TrainContext& context) override {
      if (context.step() == 4 && context.rank() == 1) throw Error("out of tea");
    }
  };
  const ScratchDir dir;
  const auto hook = std::make_shared<Failing>();
  EXPECT_TRUE(mentions(failure_of([&] { train(dir / "failed", 2, 1, {.steps = 9, .hooks = {hook}}, 3); }),
                       {"out of tea"}));
  train(dir / "alone", 1, 1, {.steps = 3});
  EXPECT_EQ(hook->hashes[3], detail::checkpoint_hash(dir / "alone", 3));
}

TEST(Variables, AHookOnOneRankReadsSharedOnesWhole) {
  const ScratchDir dir;
  const Names names = {"wide/kernel", "optimizer/wide/kernel/accumulator"};
  Table seen;
  const auto read = [&](TrainContext& context) {
    if (context.rank() != 3) return;
    for (const std::string& name : names) seen[name] = numbers(context.variable(name));
  };
  train(dir / "shared", 4, 2, {.steps = 2, .hooks = {after_step(read)}});
  train(dir / "alone", 1, 1, {.steps = 2});
  for (const std::string& name : names)
    EXPECT_TRUE(near(seen.at(name), stored_variables(dir / "alone", 2).at(name))) << name;
}

}  // namespace
}  // namespace lockstep::test
