#include "lockstep/evaluate.h"
#include "lockstep/ops.h"
#include "pretrained/pretrained_jobs.h"

namespace lockstep::test {
namespace {

class OnnxFiles : public Workspace, public testing::WithParamInterface<std::string> {
 protected:
  OnnxFiles() {
    dir_.write("job.yaml",
               cat("model_dir: model\nestimator: {type: model, model: '", file(".onnx"), "', loss: mse}\n",
                   "optimizer: {type: sgd, learning_rate: 0.05}\ntrain: {batch_size: 5, steps: 2}\n",
                   "data: {train: {format: npy, features: '", file("_x.npy"), "', labels: '",
                   file("_labels.npy"), "'}}\n"));
  }

  static fs::path file(const char* ending) { return fixture("onnx") / (GetParam() + ending); }

  Numbers predicted(const std::string& model, const char* batch = "5") const {
    run({"predict", model, "--input", file("_x.npy"), "--batch-size", batch, "--output", "y.jsonl"});
    return jsonl_numbers(dir_ / "y.jsonl").begin()->second;
  }
};

TEST_P(OnnxFiles, PredictAsPyTorchDoesAtAnyBatchSize) {
  for (const char* batch : {"1", "3"})
    EXPECT_TRUE(near(predicted(file(".onnx"), batch), stored_numbers(file("_y.npy"))));
}

TEST_P(OnnxFiles, TrainOnTwoRanksAsPyTorchDoesAndGoBackOut) {
  run({"train", "job.yaml"}, 2);
  const Numbers trained = stored_numbers(file("_trained.npy"));
  EXPECT_TRUE(near(predicted("model"), trained));
  run({"export", "model", "--output", "again.onnx"});
  EXPECT_TRUE(near(predicted("again.onnx"), trained));
  run({"export", "model", "--output", "weights.safetensors"});
  run({"train", "job.yaml", "model_dir=warm", "train.warm_start_from=weights.safetensors",
       "optimizer.learning_rate=0"});
  EXPECT_EQ(predicted("warm"), predicted("model"));
}

INSTANTIATE_TEST_SUITE_P(Onnx, OnnxFiles,
                         testing::Values("convolutions", "traced_encoder", "exported_encoder", "buffers",
                                         "traced_buffers"),
                         [](const auto& network) { return network.param; });

TEST_F(PretrainedJobs, OneMessageListsAllThatAnOnnxFileCannotHave) {
  dir_.write("odd.onnx", read_text(fixture("onnx/convolutions.onnx")));
  edit("odd.onnx", "\"\x04Gemm", "\"\x04LSTM");
  edit("odd.onnx", "\"\x07MaxPool", "\"\x07MaxFool");
  const std::string rows = fixture("onnx/convolutions_x.npy");
  EXPECT_TRUE(refuses({"predict", "odd.onnx", "--input", rows, "--output", "y.npz"},
                      {"odd.onnx", "the op LSTM", "the op MaxFool"}));
  dir_.write("odd.onnx", read_text(fixture("onnx/convolutions.onnx")).substr(0, 900));
  EXPECT_TRUE(
      refuses({"predict", "odd.onnx", "--input", rows, "--output", "y.npz"}, {"odd.onnx", "cut short"}));
}

TEST_F(PretrainedJobs, AnOnnxLayerGivesItsChannelsLast) {
  for (const auto& [name, axis] : {std::pair("buffers", 2), {"exported_encoder", 1}}) {
    input_ = fixture(cat("onnx/", name, "_x.npy"));
    detail::write_npy(dir_ / "labels.npy", noise({5, 1}));
    dir_.write("job.yaml",
               cat("model_dir: model\nestimator: {type: model, loss: mse, layers: [{type: pretrained, "
                   "trainable: false, ",
                   "model: '", fixture(cat("onnx/", name, ".onnx")), "'}, {type: dense, units: 1}]}\n",
                   "data: {train: {format: npy, labels: labels.npy, features: '", input_, "'}}\n",
                   "optimizer: {type: sgd}\ntrain: {batch_size: 5, steps: 1}\n"));
    run({"train", "job.yaml", "--fresh"});
    const Array whole = contents(data::npy({{"y", fixture(cat("onnx/", name, "_y.npy"))}}));
    EXPECT_TRUE(near(predicted("pretrained"), numbers(evaluate(mean(constant(whole), {axis}))))) << name;
  }
}

TEST_F(PretrainedJobs, AnOnnxFileIsALayerThatTakesPicturesOfAStatedRange) {
  write_job(cat("trainable: false, model: '", fixture("onnx/convolutions.onnx"), '\''), false);
  EXPECT_TRUE(refuses({"train", "job.yaml"}, {"input_range"}));
  run({"train", "job.yaml", "estimator.input_range=[0, 1]"});
  EXPECT_EQ(predicted("pretrained").size(), 8);
}

}  // namespace
}  // namespace lockstep::test
