// What NVIDIA's real libraries can say without a GPU.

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
  ASSERT_GT(kernels, 10);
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
    explain(job, {"compiler.dump_dir=dump"});
    expect_to_compile(dir_ / "dump/kernels.cu", job);
  }
}

TEST_F(CudaConfigs, GetAnExactRepeatableCudnnPlanForEveryConvolution) {
  if (!has(Part::cudnn)) GTEST_SKIP() << "cuDNN is missing";
  int planned = 0;
  for (const std::string& job : jobs()) {
    const std::string text = explain(job);
    const int convolutions = occurrences(text.substr(text.find("implementation")), "\nconv2d");
    EXPECT_EQ(occurrences(text, "cuDNN engine"), convolutions) << job;
    EXPECT_EQ(occurrences(text, "tensor cores"), 0) << job;
    EXPECT_TRUE(mentions(text, {"Fallbacks: none"})) << job;
    RecordProperty(job, convolutions);
    planned += convolutions;
  }
  EXPECT_GT(planned, 100);
  EXPECT_TRUE(mentions(explain("fashion_resnet.yaml", {"precision=tf32"}), {"tensor cores", "cuBLAS, TF32"}));
}

}  // namespace
}  // namespace lockstep::test
