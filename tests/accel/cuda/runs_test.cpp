// The program with device=cuda: on the stand-ins, on a GPU, and with neither.

#include "support/workspace.h"

namespace lockstep::test {
namespace {

class CudaProgram : public Workspace {
 protected:
  bool has_gpu() const { return attempt({"devices", "cuda"}).exit_code == 0; }
};

TEST_F(CudaProgram, LinksNoLibraryOfNvidias) {
  const std::string libraries = run_command({"ldd", LOCKSTEP}).out;
  ASSERT_TRUE(mentions(libraries, {"libc.so"}));
  for (const char* name : {"libcuda", "libcublas", "libcudnn", "libnccl", "libnvrtc"})
    EXPECT_EQ(occurrences(libraries, name), 0) << name;
}

TEST_F(CudaProgram, SaysWhyItHasNoGpu) {
  if (has_gpu()) GTEST_SKIP() << "there is a GPU";
  const std::string listing = run({"devices"}).out;
  EXPECT_TRUE(mentions(listing, {"cpu: usable", "cuda: not usable: "}));
  const std::size_t start =
      listing.find("cuda: not usable: ") + std::string_view("cuda: not usable: ").size();
  const std::string reason = listing.substr(start, listing.find('\n', start) - start);
  EXPECT_TRUE(refuses({"train", "dnn.yaml", "device=cuda"}, {reason}));
  EXPECT_TRUE(refuses({"devices", "cuda", "--self-test"}, {reason}));
  EXPECT_TRUE(refuses({"devices", "cdua"}, {"unknown device 'cdua'"}));
  EXPECT_FALSE(fs::exists(dir_ / "model/checkpoints"));
}

TEST_F(CudaProgram, PassesItsSelfTestOnAGpu) {
  if (!has_gpu()) GTEST_SKIP() << "there is no GPU";
  EXPECT_TRUE(mentions(run({"devices", "cuda", "--self-test"}).out,
                       {"ops:tf32: ok", "gan_full:mixed_bfloat16: ok", "gan_full_speed:float32: ok"}));
}

TEST_F(CudaProgram, TrainsOnTwoGpusAsOnTheCpu) {
  if (occurrences(attempt({"devices", "cuda"}).out, "(sm_") < 2) GTEST_SKIP() << "there are not two GPUs";
  run({"train", "dnn.yaml", "train.steps=12", "model_dir=cpu"});
  run({"train", "dnn.yaml", "train.steps=12", "device=cuda"}, 2);
  EXPECT_TRUE(same_run(dir_ / "model", dir_ / "cpu", 12, 1e-4));
}

#ifdef STAND_INS

class CudaOnStandIns : public Workspace {
 protected:
  /// The first layer is wide enough for its rows to travel in the background. An epoch ends in a batch of
  /// one row, which leaves rank 1 without any.
  static Names job(const Names& more) {
    Names all = {"train", "dnn.yaml", "estimator.hidden_units=[520, 6]", "train.batch_size=8",
                 "train.steps=12"};
    all.insert(all.end(), more.begin(), more.end());
    return all;
  }

  CommandResult attempt_on_gpus(const Names& args, int ranks, Names environment = {}) const {
    if (std::ranges::none_of(environment, [](const std::string& entry) { return entry.starts_with("XDG"); }))
      environment.emplace_back("XDG_CACHE_HOME=" KERNEL_CACHE);
    environment.insert(environment.end(), {"LD_LIBRARY_PATH=" STAND_INS, LOCKSTEP});
    environment.insert(environment.end(), args.begin(), args.end());
    environment.emplace_back("device=cuda");
    return run_command(environment, ranks, dir_.path());
  }

  /// Returns the log.
  std::string on_gpus(const Names& args, int ranks = 0, const Names& environment = {}) const {
    const CommandResult result = attempt_on_gpus(args, ranks, environment);
    if (result.exit_code != 0)
      throw std::runtime_error(cat("exit code ", result.exit_code, ": ", result.err));
    return result.err;
  }
};

TEST_F(CudaOnStandIns, TheClassifierOnTwoRanksMatchesTheCpu) {
  run(job({"model_dir=cpu"}));
  const std::string log = on_gpus(job({}), 2);
  EXPECT_TRUE(same_run(dir_ / "model", dir_ / "cpu", 12, 1e-4));
  EXPECT_EQ(occurrences(log, "has not run on a GPU"), 1) << log;
  EXPECT_EQ(occurrences(log, "ended in order"), 2) << log;
  EXPECT_TRUE(mentions(log, {"replayed "}));
  EXPECT_EQ(occurrences(log, "replayed 0"), 0) << log;
}

TEST_F(CudaOnStandIns, UnlikeGpusAreRefused) {
  const CommandResult result = attempt_on_gpus(job({}), 2, {"STAND_IN_UNLIKE_GPU=1"});
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_TRUE(mentions(result.err, {"rank 1 has the GPU other stand-in", "CUDA_VISIBLE_DEVICES"}));
}

TEST_F(CudaOnStandIns, GradientsTravelInBucketsAndMayBeCompressed) {
  detail::write_npy(dir_ / "many.npy", noise({96, 4, 4}));
  detail::write_npy(dir_ / "classes.npy", cycle(96, 3));
  const auto large = [&](const char* more) {
    return job({"data.train={format: npy, features: many.npy, labels: classes.npy}", "train.batch_size=96",
                "train.steps=4", more});
  };
  Names explain = large("--ranks=2");
  explain.front() = "explain";
  EXPECT_TRUE(mentions(attempt_on_gpus(explain, 0).out, {"start_sum"}));
  run(large("model_dir=cpu"));
  on_gpus(large("model_dir=exact"), 2);
  EXPECT_TRUE(same_run(dir_ / "exact", dir_ / "cpu", 4, 1e-4));
  on_gpus(large("train.compression=bf16"), 2);
  EXPECT_TRUE(same_run(dir_ / "model", dir_ / "cpu", 4, 1e-2));
  EXPECT_NE(training_log(dir_ / "model").at("loss"), training_log(dir_ / "exact").at("loss"));
}

TEST_F(CudaOnStandIns, MixedPrecisionMatchesTheCpus) {
  run(job({"model_dir=cpu", "precision=mixed_bfloat16"}));
  on_gpus(job({"precision=mixed_bfloat16"}));
  EXPECT_TRUE(same_run(dir_ / "model", dir_ / "cpu", 12, 1e-2));
}

TEST_F(CudaOnStandIns, APartitionedTableStaysOnTheGpusAndResumes) {
  std::string table = "id,label\n";
  for (int row = 0; row < 24; ++row) table += cat(row * 7 % 11, ',', row % 2, '\n');
  dir_.write("ids.csv", table);
  const auto lookup = [&](const char* more) {
    return job(
        {"estimator={type: dnn_classifier, hidden_units: [4], label: label, feature_columns: [{type: "
         "embedding, dimension: 3, partitioned: true, key: id, num_buckets: 11}]}",
         "data={train: {format: csv, path: ids.csv}}", more});
  };
  run(lookup("model_dir=cpu"));
  on_gpus(lookup("train.steps=5"), 2);
  on_gpus(lookup("train.steps=12"), 2);
  EXPECT_TRUE(same_run(dir_ / "model", dir_ / "cpu", 12, 1e-4));
  Names explain = lookup("--ranks=2");
  explain.front() = "explain";
  EXPECT_EQ(occurrences(attempt_on_gpus(explain, 0).out, "cuda to cpu"), 1);  // the loss
}

TEST_F(CudaOnStandIns, TheGanOnThreeRanksMatchesTheCpu) {
  run({"train", "gan.yaml", "model_dir=cpu"});
  on_gpus({"train", "gan.yaml"}, 3, {"STAND_IN_GPUS=4", "STAND_IN_THREAD_ORDER=reverse"});
  EXPECT_TRUE(same_run(dir_ / "model", dir_ / "cpu", 3, 1e-3));
}

TEST_F(CudaOnStandIns, CheckpointsMoveBetweenCpuAndGpu) {
  run(job({"model_dir=cpu"}));
  run(job({"train.steps=4"}));
  on_gpus(job({"train.steps=8"}), 2);
  run(job({}));
  EXPECT_TRUE(same_run(dir_ / "model", dir_ / "cpu", 12, 1e-4));
}

TEST_F(CudaOnStandIns, AModelTakesTheCompilersKeys) {
  run({"train", "gan.yaml"});
  const auto explain = [&](const char* key) { return attempt_on_gpus({"explain", "model", key}, 0); };
  EXPECT_TRUE(mentions(explain("compiler.winograd=false").out, {"cuDNN engine 2"}));
  EXPECT_TRUE(mentions(explain("compiler.cudnn_barred_engines=[2]").out, {"cuDNN engine 3"}));
  EXPECT_TRUE(mentions(explain("compiler.cuda_graph=false").err, {"cuda_graph", "cuda_graphs"}));
  EXPECT_EQ(explain("compiler.dump_dir=model").exit_code, 2);
}

TEST_F(CudaOnStandIns, MoreRanksThanGpusIsOneClearError) {
  const CommandResult result = attempt_on_gpus(job({}), 2, {"STAND_IN_GPUS=1"});
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_EQ(occurrences(result.err, "error: more ranks than GPUs: rank 1 sees 1 GPU"), 1) << result.err;
  EXPECT_TRUE(mentions(attempt_on_gpus(job({}), 0, {"STAND_IN_GPUS=0"}).err, {"sees no GPU"}));
}

TEST_F(CudaOnStandIns, AnNcclErrorEndsTheJobWhichThenResumes) {
  run(job({"model_dir=cpu"}));
  const Names careful = job({"train.checkpoint_every=2"});
  const CommandResult result =
      attempt_on_gpus(careful, 2, {"STAND_IN_NCCL_FAULT=error", "STAND_IN_NCCL_ABORT_HANGS=1"});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_EQ(occurrences(result.err, "error: rank 1: NCCL"), 1) << result.err;
  EXPECT_TRUE(mentions(result.err, {"an injected fault", "rank 1 aborted"}));
  EXPECT_TRUE(mentions(on_gpus(careful, 2), {"resuming from step"}));
  EXPECT_TRUE(same_run(dir_ / "model", dir_ / "cpu", 12, 1e-4));
}

TEST_F(CudaOnStandIns, ACollectiveThatHangsEndsAtTheDeadline) {
  on_gpus(job({"model_dir=warm"}), 2);  // so that compiling does not count against the deadline
  const CommandResult result =
      attempt_on_gpus(job({}), 2, {"STAND_IN_NCCL_FAULT=hang", "LOCKSTEP_DEADLINE=4"});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_EQ(occurrences(result.err, "NCCL passed the deadline of 4 s"), 1) << result.err;
  EXPECT_EQ(occurrences(result.err, " aborted"), 2) << result.err;
}

TEST_F(CudaOnStandIns, KernelsAreCachedAndADamagedEntryIsReplaced) {
  run({"train", "dnn.yaml"});
  const fs::path cache = dir_ / "cache";
  const auto predict = [&](const char* output) {
    on_gpus({"predict", "model", "--input", "x.npy", "--output", output}, 0,
            {"XDG_CACHE_HOME=" + cache.string()});
    return read_text(dir_ / output);
  };
  const std::string first = predict("first.csv");
  const auto filled = snapshot(cache);
  EXPECT_EQ(predict("second.csv"), first);
  EXPECT_EQ(snapshot(cache), filled);

  const fs::path entry = cache / "lockstep/cuda" / names_in(cache / "lockstep/cuda").back();
  const std::uintmax_t size = fs::file_size(entry);
  fs::resize_file(entry, size - 100);
  EXPECT_EQ(predict("third.csv"), first);
  EXPECT_EQ(fs::file_size(entry), size);
}

class CudaSelfTest : public CudaOnStandIns {
 protected:
  CommandResult self_test(const std::string& parts, Names environment = {}) const {
    environment.insert(environment.end(), {("XDG_CACHE_HOME=" KERNEL_CACHE), ("LD_LIBRARY_PATH=" STAND_INS),
                                           LOCKSTEP, "devices", "cuda", "--self-test", "--only", parts});
    return run_command(environment, 0, dir_.path());
  }

  /// The report on a network with a 7x7 convolution, which must fail in each precision.
  std::string report_with(const std::string& fault) const {
    const CommandResult result = self_test("resnet", {fault});
    EXPECT_EQ(result.exit_code, 1) << result.err;
    EXPECT_TRUE(mentions(result.out,
                         {"resnet:float32: FAILED", "resnet:tf32: FAILED", "resnet:mixed_bfloat16: FAILED"}));
    return result.out;
  }
};

TEST_F(CudaSelfTest, PassesInEveryPrecision) {
  const CommandResult result = self_test("resnet,transformer");
  EXPECT_EQ(result.exit_code, 0) << result.out << result.err;
  EXPECT_EQ(occurrences(result.out, ": ok, "), 6) << result.out;
}

// The number is the self-test's learning rate.
TEST_F(CudaSelfTest, FailsWithoutAnUpdate) {
  EXPECT_EQ(occurrences(report_with("STAND_IN_NUMBER=0.0123 0"), "the kernels have moved 0% as far"), 3);
}

TEST_F(CudaSelfTest, FailsWithAnUpdateThatIsATenthTooSmall) {
  EXPECT_EQ(occurrences(report_with("STAND_IN_NUMBER=0.0123 0.01107"), "as far as they should"), 3);
}

TEST_F(CudaSelfTest, NamesTheOneConvolutionWhoseGradientIsWrong) {
  const std::string report = report_with("STAND_IN_FLIPPED_GRADIENT=7");
  EXPECT_EQ(occurrences(report, "the update of "), 3) << report;
  EXPECT_EQ(occurrences(report, "the update of conv2d/kernel is off"), 3) << report;
  EXPECT_EQ(occurrences(report, "conv2d_kernel_gradient (cuDNN engine "), 3) << report;
}

TEST_F(CudaSelfTest, NamesAKernelThatBreaksTheGpuAndWhatIsLeftToRun) {
  const CommandResult result = self_test("resnet:float32,transformer", {"STAND_IN_BAD_KERNEL=max_pool2d"});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_TRUE(mentions(result.out,
                       {"FAILED, the kernel 'max_pool2d' (generated) has failed", "an illegal memory access",
                        "--only=transformer:float32,transformer:tf32,transformer:mixed_bfloat16\n"}));
}

TEST_F(CudaSelfTest, RefusesAnUnknownPart) {
  EXPECT_TRUE(refuses({"devices", "--self-test", "--only", "gann"}, {"no part 'gann'", "'gan'"}));
  EXPECT_TRUE(refuses({"devices", "--self-test", "--only", "gan:bf16"},
                      {"no part 'gan:bf16'", "gan:mixed_bfloat16"}));
}

#endif

}  // namespace
}  // namespace lockstep::test
