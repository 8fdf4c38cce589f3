#include "lockstep/pretrained.h"

#include <set>

#include "lockstep/estimator.h"
#include "lockstep/layers.h"
#include "lockstep/ops.h"
#include "lockstep/variables.h"
#include "pretrained/pretrained_jobs.h"

namespace lockstep::test {
namespace {

class EachNetwork : public PretrainedJobs, public testing::WithParamInterface<std::string> {};

TEST_P(EachNetwork, GivesWhatItsOwnLibraryGivesFromRawDataAndNeedsItsFilesNoMore) {
  write_job_for(GetParam());
  const bool takes_text = fs::exists(fixture(GetParam()) / "ids.npy");
  run({"train", "job.yaml", takes_text ? "estimator.max_words=40" : "train.steps=1"});
  fs::remove_all(dir_ / "network");
  EXPECT_TRUE(near(predicted("pretrained"), stored_numbers(fixture(GetParam()) / "features.npy"), 2e-5));
  if (takes_text) {
    EXPECT_EQ(predicted("features/text"), stored_numbers(fixture(GetParam()) / "ids.npy"));
  }
  run({"export", "model", "--output", "whole.lockstep"});
  EXPECT_EQ(predicted("dense", "whole.lockstep"), predicted("dense"));
  run({"train", "model", "train.steps=2"});
}

TEST_P(EachNetwork, FineTunesAlikeOnOneRankAndOnTwo) {
  write_job_for(GetParam(), "trainable: true");
  run({"train", "job.yaml", "train.steps=2"});
  run({"train", "job.yaml", "train.steps=2", "model_dir=two"}, 2);
  EXPECT_TRUE(same_run(dir_ / "two", dir_ / "model", 2, 1e-4));
  EXPECT_FALSE(near(predicted("pretrained"), stored_numbers(fixture(GetParam()) / "features.npy"), 1e-4));
}

INSTANTIATE_TEST_SUITE_P(Pretrained, EachNetwork,
                         testing::Values("timm_resnet", "resnet", "vit", "dinov2", "bert", "distilbert",
                                         "roberta", "xlm_roberta"),
                         [](const auto& network) { return network.param; });

TEST_F(PretrainedJobs, StoredExportsStillTokeniseAndFitPictures) {
  for (const auto& [name, input] : {std::pair("bert", "texts.csv"), {"vit", "pictures"}}) {
    const std::string stored = cat(FIXTURES "/v3_pretrained/", name);
    run({"predict", stored + ".lockstep", "--input", fixture(input), "--output", "out.jsonl"});
    EXPECT_TRUE(near(jsonl_numbers(dir_ / "out.jsonl"), jsonl_numbers(stored + ".jsonl"))) << name;
  }
}

TEST_F(PretrainedJobs, GivesAnInnerFeatureMap) {
  write_job_for("resnet", "trainable: false, output: encoder.stages.0");
  edit("job.yaml", "{type: dense", "{type: flatten}, {type: dense");
  run({"train", "job.yaml"});
  EXPECT_TRUE(near(predicted("pretrained"), stored_numbers(fixture("resnet/first_stage.npy")), 2e-5));
  edit("job.yaml", "stages.0", "stage.0");
  EXPECT_TRUE(refuses({"train", "job.yaml", "--fresh"}, {"no output", "did you mean 'encoder/stages/0'"}));
}

TEST_F(PretrainedJobs, OnlyWhatIsUnfrozenTrains) {
  write_job_for("timm_resnet");
  run({"train", "job.yaml", "model_dir=frozen"});
  run({"train", "job.yaml", "estimator.unfreeze=[pretrained/layer4]", "train.steps=2"});
  const Table before = stored_variables(dir_ / "frozen", 1), after = stored_variables(dir_ / "model", 2);
  for (const auto& [name, values] : before) {
    if (!name.starts_with("pretrained/")) continue;
    EXPECT_EQ(after.at(name) != values,
              name.starts_with("pretrained/layer4") && name.find("moving") == std::string::npos)
        << name;
  }
  EXPECT_TRUE(
      refuses({"train", "job.yaml", "--fresh", "estimator.unfreeze=[pretrained/layer5]"}, {"layer5"}));
}

TEST_F(PretrainedJobs, KeepingAFrozenNetworksResultsChangesNoBit) {
  for (int row = 0; row < 23; ++row)
    detail::write_png(dir_ / cat("many/", row % 2, '/', row, ".png"), random_bytes({32, 32, 3}, row));
  for (const char* before : {"", "{type: random_flip}, "}) {
    write_job(cat("trainable: false, model: '", fixture("timm_resnet"), '\''), false, before);
    const auto train = [&](const Names& keys, int ranks = 0) {
      Names command = {"train", "job.yaml", "data.train.path=many", "train.batch_size=11", "train.steps=7"};
      command.insert(command.end(), keys.begin(), keys.end());
      run(command, ranks);
    };
    train({"--fresh", "train.profile=true"});
    EXPECT_TRUE(*before != '\0' || occurrences(read_text(dir_ / "model/profile.txt"), "conv") == 0)
        << "the step has the network";
    train({"--fresh", "model_dir=anew", "train.frozen_cache_megabytes=0"});
    EXPECT_TRUE(same_run(dir_ / "anew", dir_ / "model", 7));
    train({"--fresh", "model_dir=resumed", "train.steps=3"});
    train({"model_dir=resumed"});
    EXPECT_TRUE(same_run(dir_ / "resumed", dir_ / "model", 7));
    train({"--fresh", "model_dir=two"}, 2);
    EXPECT_TRUE(same_run(dir_ / "two", dir_ / "model", 7, 1e-5));
  }
}

TEST_F(PretrainedJobs, AResumeRefusesOtherWeights) {
  write_job_for("vit");
  run({"train", "job.yaml"});
  std::string weights = read_text(dir_ / "network/model.safetensors");
  weights[weights.size() - 4] ^= 1;
  dir_.write("network/model.safetensors", weights);
  EXPECT_TRUE(refuses({"train", "job.yaml", "train.steps=2"}, {"weights"}));
}

TEST_F(PretrainedJobs, FineTunedWeightsGoBackUnderTheirOwnNames) {
  write_job_for("vit", "trainable: true");
  run({"train", "job.yaml"});
  const Numbers tuned = predicted("pretrained");
  run({"export", "model", "--layer", "pretrained", "--output", "tuned.safetensors"});
  write_job_for("vit");
  fs::rename(dir_ / "tuned.safetensors", dir_ / "network/model.safetensors");
  run({"train", "job.yaml", "--fresh"});
  EXPECT_TRUE(near(predicted("pretrained"), tuned, 1e-6));
}

TEST_F(PretrainedJobs, AClassifierInShardsGoesBackWithItsPrefixes) {
  write_job_for("sharded", "output: logits");
  run({"train", "job.yaml"});
  run({"export", "model", "--layer", "pretrained", "--output", "tuned.safetensors"});
  const auto names = [](const fs::path& weights) {
    Names all;
    for (const VariableInfo& variable : list_variables(weights)) all.push_back(variable.name);
    return all;
  };
  EXPECT_EQ(names(dir_ / "tuned.safetensors"), names(fixture("sharded")));
  EXPECT_TRUE(mentions(names(fixture("sharded")).back(), {"vit."}));
}

TEST_F(PretrainedJobs, ACopyOfTheNetworkServesAResumeAndMayThenGo) {
  write_job_for("vit");
  run({"train", "job.yaml"});
  fs::rename(dir_ / "network", dir_ / "moved");
  run({"train", "job.yaml", "train.steps=2", "estimator.layers.0.model=./moved"});
  fs::remove_all(dir_ / "moved");
  EXPECT_TRUE(mentions(run({"train", "model", "train.steps=3"}).err, {"step 3"}));
}

TEST_F(PretrainedJobs, ACellIsTextWhateverItLooksLike) {
  write_job_for("roberta");
  run({"train", "job.yaml"});
  for (const char* cell : {"NA", "1917"}) {
    input_ = dir_.write("new.csv", cat("text\n", cell, '\n'));
    const Numbers alone = predicted("features/text");
    input_ = dir_.write("new.csv", cat("text\n", cell, "\nsome words\n"));
    Numbers among = predicted("features/text");
    among.resize(alone.size());
    EXPECT_EQ(alone, among);
    if (cell == std::string("1917")) {
      EXPECT_GT(std::set(alone.begin(), alone.end()).size(), 3);  // more than the two ends and the padding
    }
  }
}

TEST_F(PretrainedJobs, AVocabularyFileTokenisesAsATokenizerFileDoes) {
  write_job_for("bert");
  std::map<double, std::string> pieces;
  for (const auto& [path, id] : json_numbers(read_text(dir_ / "network/tokenizer.json"))) {
    if (constexpr std::string_view kPrefix = "model/vocab/"; path.starts_with(kPrefix))
      pieces[id.front()] = path.substr(kPrefix.size());
  }
  std::string lines;
  for (const auto& [id, piece] : pieces) lines += piece + '\n';
  dir_.write("network/vocab.txt", lines);
  fs::remove(dir_ / "network/tokenizer.json");
  run({"train", "job.yaml", "estimator.max_words=40"});
  EXPECT_EQ(predicted("features/text"), stored_numbers(fixture("bert/ids.npy")));
}

TEST_F(PretrainedJobs, WhatCannotBeBuiltIsRefusedWithItsCause) {
  write_job_for("bert");
  edit("network/config.json", R"("model_type": "bert")", R"("model_type": "llama")");
  EXPECT_TRUE(refuses({"train", "job.yaml"}, {"'llama'", ".onnx"}));
  write_job_for("bert");
  fs::rename(dir_ / "network/model.safetensors", dir_ / "network/pytorch_model.bin");
  EXPECT_TRUE(refuses({"train", "job.yaml"}, {"pickle", "save_pretrained"}));
  dir_.write("network/model.safetensors.index.json", R"({"weight_map": {"a": "../x.safetensors"}})");
  EXPECT_TRUE(refuses({"train", "job.yaml"}, {"../x.safetensors", "same folder"}));
  write_job_for("bert");
  edit("network/modules.json", "1_Pooling", "");
  EXPECT_TRUE(refuses({"train", "job.yaml"}, {"'/config.json'", "outside its folder"}));
  write_job(cat("model: '", fixture("vit"), '\''), true);
  EXPECT_TRUE(refuses({"train", "job.yaml"}, {"pictures"}));
}

TEST(Pretrained, IsALayerOfAModelFunction) {
  const Pretrained network(fixture("dinov2"));
  const auto model_fn = [&](const Scope& scope, const Features& features, const Features& /*labels*/) {
    const Tensor kept = network(scope.frozen(), features.only());
    return EstimatorSpec{.predictions = {{"kept", kept}},
                         .loss = mean(layers::dense(scope, kept, {.units = 1})),
                         .optimizer = optimizers::sgd({.learning_rate = 1})};
  };
  const ScratchDir folder;
  const Estimator estimator(model_fn, {.model_dir = folder / "run", .quiet = true});
  const Dataset pictures = data::image_folder(fixture("pictures"), network.pictures()).batch(4);
  estimator.train(pictures, {.steps = 2});
  EXPECT_TRUE(near(numbers(estimator.predict(pictures)["kept"]),
                   stored_numbers(fixture("dinov2/features.npy")), 2e-5));
}

}  // namespace
}  // namespace lockstep::test
