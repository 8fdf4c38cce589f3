// What NVIDIA's real libraries can say without a GPU.

#include <nlohmann/json.hpp>

#include "cuda/runtime/toolkit.h"
#include "lockstep/detail/devices.h"
#include "lockstep/detail/op_check.h"
#include "support/workspace.h"

namespace lockstep::test {
namespace {

using namespace detail;
using Part = cuda::Toolkit::Part;

bool has(Part part) {
  try {
    return !cuda::toolkit().version(part).empty();
  } catch (const InputError&) {
    return false;
  }
}

void expect_to_compile(const fs::path& listing, const std::string& name) {
  const std::string source = read_text(listing);
  const int kernels = occurrences(source, "__global__");
  ASSERT_GT(kernels, 5);
  testing::Test::RecordProperty(name, kernels);
  for (const int architecture : {80, 90})
    EXPECT_TRUE(cuda::toolkit().compile(source, architecture).starts_with("\177ELF"));
}

TEST(CudaOpTable, IsPlacedOnTheGpuAndCompilesForAmpereAndHopper) {
  const ScratchDir dir;
  Target target = make_target("cuda", 1, {}, {.switches = {.dump_dir = dir.path()}});
  target.options.switches.dump_dir.clear();  // the kernels alone are wanted
  const OpCheck table(target), wide_convolutions(target, DType::float64, "conv in groups");
  for (const PlanReport& plan : table.plans())
    EXPECT_TRUE(plan.fallbacks.empty()) << to_string(plan.fallbacks[0]);
  if (!has(Part::nvrtc)) GTEST_SKIP() << "NVRTC is missing";
  expect_to_compile(dir / "kernels.cu", "op_table");
}

/// The jobs of configs/, on data of the right shapes.
class CudaConfigs : public Workspace {
 protected:
  CudaConfigs() {
    write_npy(dir_ / "garments.npy", noise({kRows, 28, 28}));
    write_npy(dir_ / "garment_labels.npy", cycle(kRows, 10));
    write_npy(dir_ / "speech.npy", noise({kRows, 64, 13}));
    write_npy(dir_ / "letters.npy", cycle(kRows, 26));
    std::string census, metadata;
    for (int row = 0; row < kRows; ++row) {
      const int kind = row % 3;
      census += cat(20 + row % 50, ",w", kind, ",9,e", kind, ',', row % 16, ",m", kind, ",o", row % 7, ",r",
                    kind, ",a,s,", row, ',', row % 9, ',', row % 60, ",c", kind, ',',
                    row % 2 == 0 ? "<=50K" : ">50K", '\n');
      metadata += cat(R"({"file_name": ")", row % 11, R"(.png", "text": "a red bag"})", '\n');
    }
    dir_.write("census.csv", census);
    dir_.write("pictures/metadata.jsonl", metadata);
  }

  static Names jobs() { return names_in(SOURCE_DIR "/configs"); }

  static std::string data_for(const std::string& job) {
    const auto has_text = [&](const char* text) { return occurrences(job, text) > 0; };
    if (has_text("target_path"))
      return "data.train={format: image_folder, path: pictures, target_path: pictures}";
    if (has_text("text_encoder")) return "data.train.path=pictures";
    if (has_text("timm/")) return "data.train.path=" FIXTURES "/pretrained/pictures";
    if (has_text("MiniLM")) return "data.train.path=" FIXTURES "/pretrained/texts.csv";
    if (has_text("format: csv")) return "data.train.path=census.csv";
    if (has_text("format: image_folder")) return "data.train={format: image_folder, path: pictures}";
    if (has_text("spoken-letters"))
      return "data.train={format: npy, features: speech.npy, labels: letters.npy}";
    return cat("data.train={format: npy, features: garments.npy",
               has_text("labels:") ? ", labels: garment_labels.npy}" : "}");
  }

  std::string explain(const std::string& job, const Names& more = {}) const {
    const std::string file = SOURCE_DIR "/configs/" + job;
    Names command = {"explain",        file,        "device=cuda",
                     "data.eval=null", "eval=null", data_for(read_text(file))};
    if (occurrences(read_text(file), "type: pretrained") > 0) {  // a tiny one needs no download
      command.push_back(cat("estimator.layers=[{type: pretrained, model: '" FIXTURES "/pretrained/",
                            job == "reviews.yaml" ? "bert" : "timm_resnet",
                            "'}, {type: dense, units: 2, activation: softmax}]"));
    }
    if (occurrences(read_text(file), "text_encoder") > 0) {
      command.insert(command.end(), {"estimator.text_encoder=" FIXTURES "/pretrained/bert",
                                     "estimator.discriminator.backbone=" FIXTURES "/pretrained/timm_resnet"});
    }
    command.insert(command.end(), more.begin(), more.end());
    return run(command).out;
  }

  static constexpr int kRows = 256;
};

TEST_F(CudaConfigs, HaveNoFallbackOnOneRankOrEight) {
  for (const char* job : {"fashion_dnn.yaml", "census.yaml", "text_to_image.yaml"}) {
    EXPECT_TRUE(mentions(explain(job), {"Fallbacks: none", "cuBLAS"})) << job;
    EXPECT_TRUE(mentions(explain(job, {"--ranks", "8"}), {"Fallbacks: none", "NCCL"})) << job;
  }
}

TEST_F(CudaConfigs, HaveKernelsThatCompileForAmpereAndHopper) {
  if (!has(Part::nvrtc)) GTEST_SKIP() << "NVRTC is missing";
  for (const char* job : {"fashion_dnn.yaml", "census.yaml", "text_to_image.yaml"}) {
    explain(job, {"compiler.dump_dir=dump",
                  job == std::string_view("census.yaml") ? "precision=float32" : "precision=mixed_bfloat16"});
    expect_to_compile(dir_ / "dump/kernels.cu", job);
  }
}

/// The kernels of `explain --json` whose names start with `name`, and whose implementations hold `text`.
int count_kernels(const std::string& json, std::string_view name, std::string_view text = "") {
  const nlohmann::json plan = nlohmann::json::parse(json);
  return static_cast<int>(std::ranges::count_if(plan["kernels"], [&](const nlohmann::json& kernel) {
    return kernel["name"].get<std::string>().starts_with(name) &&
           kernel["implementation"].get<std::string>().find(text) != std::string::npos;
  }));
}

TEST_F(CudaConfigs, GetAnExactRepeatableCudnnPlanForEveryConvolution) {
  if (!has(Part::cudnn)) GTEST_SKIP() << "cuDNN is missing";
  int planned = 0;
  for (const std::string& job : jobs()) {
    const std::string plan = explain(job, {"--json"});
    planned += count_kernels(plan, "conv2d", "cuDNN engine");
    EXPECT_EQ(count_kernels(plan, "conv2d", "generated"), 0) << job;
    EXPECT_EQ(count_kernels(plan, "", "tensor cores") + count_kernels(plan, "", "TF32"), 0) << job;
    EXPECT_TRUE(mentions(plan, {R"("fallbacks": [])"})) << job;
  }
  EXPECT_GT(planned, 100);
  EXPECT_TRUE(mentions(explain("fashion_resnet.yaml", {"precision=tf32"}), {"tensor cores", "cuBLAS, TF32"}));
}

TEST_F(CudaConfigs, RunTheGanOnTensorCoresInFewLaunches) {
  if (!has(Part::cudnn)) GTEST_SKIP() << "cuDNN is missing";
  const std::string plan = explain("text_to_image.yaml", {"precision=mixed_bfloat16", "--json"});
  EXPECT_EQ(count_kernels(plan, "conv2d"), 95);
  const int products = count_kernels(plan, "conv2d", "cuBLAS, bfloat16");
  EXPECT_EQ(products + count_kernels(plan, "conv2d", "cuDNN engine"), 95);
  EXPECT_GT(products + count_kernels(plan, "conv2d", "tensor cores"),
            90);  // not all of those with few channels
  EXPECT_LE(nlohmann::json::parse(plan)["launches"].get<int>(), 350);
}

#ifdef IDLE_DRIVER
TEST_F(CudaConfigs, GetFusedAndRepeatableKernelsForAttention) {
  if (!has(Part::cudnn) || !has(Part::nvrtc)) GTEST_SKIP() << "cuDNN or NVRTC is missing";
  dir_.write("attention.yaml", R"(
model_dir: model
precision: mixed_bfloat16
estimator:
  type: model
  loss: {type: sparse_categorical_crossentropy, from_logits: true}
  layers:
    - {type: dense, name: x, units: 128}
    - {type: multi_head_attention, inputs: [x, x], num_heads: 2, key_dim: 64, use_causal_mask: true}
    - {type: flatten}
    - {type: dense, units: 26}
optimizer: {type: sgd}
data: {train: {format: npy, features: speech.npy, labels: letters.npy}}
train: {batch_size: 16, steps: 1}
)");
  const CommandResult result = run_command(
      {("LD_LIBRARY_PATH=" IDLE_DRIVER), LOCKSTEP, "explain", "attention.yaml", "device=cuda", "--json"}, 0,
      dir_.path());
  ASSERT_EQ(result.exit_code, 0) << result.err;
  EXPECT_EQ(count_kernels(result.out, "attention", "cuDNN engine"), 2);
}
#endif

}  // namespace
}  // namespace lockstep::test
