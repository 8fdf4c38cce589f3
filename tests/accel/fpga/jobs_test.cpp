// The command line with `device=fpga:sim` and `device=fpga`.

#include "accel/fpga/xclbin.h"
#include "support/workspace.h"

namespace lockstep::test {
namespace {

class FpgaJobs : public Workspace {
 protected:
  CommandResult on_board(const fs::path& xclbin, const Names& arguments,
                         const std::string& emulation = "") const {
    Names command = {cat("XILINX_XRT=", xrt_root_), cat("LOCKSTEP_XCLBIN=", xclbin), LOCKSTEP};
    if (!emulation.empty()) command.insert(command.begin(), "XCL_EMULATION_MODE=" + emulation);
    command.insert(command.end(), arguments.begin(), arguments.end());
    return run_command(command, 0, dir_.path());
  }

  CommandResult train_on_board(const fs::path& xclbin, const std::string& device = "fpga") const {
    return on_board(xclbin, {"train", "dnn.yaml", "device=" + device});
  }

  void install_mock_xrt() const {
    fs::create_directories(dir_ / "xrt/lib");
    fs::create_symlink(MOCK_XRT, dir_ / "xrt/lib/libxrt_coreutil.so.2");
  }

  /// Whether XRT is a package of the system, as Debian's libxrt1 is.
  static bool has_real_xrt() {
    return fs::exists("/usr/lib/x86_64-linux-gnu/libxrt_noop.so.2") ||
           fs::exists("/usr/lib/aarch64-linux-gnu/libxrt_noop.so.2");
  }

  static void expect_refusal(const CommandResult& result, std::string_view fragment) {
    EXPECT_EQ(result.exit_code, 2);
    EXPECT_TRUE(mentions(result.err, {fragment}));
  }

  fs::path xrt_root_ = dir_ / "xrt";
};

TEST_F(FpgaJobs, AClassifierTrainsAsOnTheCpuAndResumesThere) {
  run({"train", "dnn.yaml", "model_dir=cpu", "train.steps=6"});
  EXPECT_TRUE(mentions(run({"train", "dnn.yaml", "device=fpga:sim"}).err, {"cycles", "GEMMs", "% busy"}));
  run({"train", "dnn.yaml", "train.steps=6"});
  EXPECT_TRUE(same_run(dir_ / "model", dir_ / "cpu", 6, 1e-4));
  for (const std::string device : {"cpu", "fpga:sim"})
    run({"predict", "model", "--input", "x.npy", "--output", device + ".jsonl", "device=" + device});
  EXPECT_TRUE(near(jsonl_numbers(dir_ / "fpga:sim.jsonl"), jsonl_numbers(dir_ / "cpu.jsonl")));
  EXPECT_TRUE(mentions(run({"explain", "dnn.yaml", "device=fpga:sim"}).out,
                       {"systolic array", "vector unit", "runs on the host"}));
}

TEST_F(FpgaJobs, TheGemmsOfADenseNetworkKeepTheArrayBusy) {
  detail::write_npy(dir_ / "x.npy", noise({128, 784}));
  detail::write_npy(dir_ / "y.npy", cycle(128, 10));
  const std::string log =
      run({"train", "dnn.yaml", "estimator={type: dnn_classifier, hidden_units: [128], n_classes: 10}",
           "data={train: {format: npy, features: x.npy, labels: y.npy}}", "train={batch_size: 128, steps: 1}",
           "device=fpga:sim"})
          .err;
  // The step has five, and the summary of the last step one.
  ASSERT_TRUE(mentions(log, {"; 6 GEMMs", "8x8 array "}));
  EXPECT_GE(std::stod(log.substr(log.find("8x8 array ") + 10)), 70);
}

TEST_F(FpgaJobs, RanksOnUnlikeDevicesAreRefused) {
  const auto on = [&](const char* devices) {
    return run_command(
        {"bash", "-c",
         cat("d=(", devices, "); exec " LOCKSTEP " train dnn.yaml device=${d[OMPI_COMM_WORLD_RANK]}")},
        2, dir_.path());
  };
  expect_refusal(on("cpu fpga:sim"), "device");
  EXPECT_EQ(on("fpga:sim:0 fpga:sim:1").exit_code, 0);
}

TEST_F(FpgaJobs, AGanOnTwoRanksTrainsAsOnTheCpu) {
  const auto train = [&](const std::string& device, int ranks) {
    run({"train", "gan.yaml", "train.batch_size=3", "train.steps=2", "device=" + device,
         cat("model_dir=", ranks)},
        ranks);
    return dir_ / cat(ranks);
  };
  EXPECT_TRUE(same_run(train("fpga:sim", 2), train("cpu", 0), 2, 1e-3));
}

TEST_F(FpgaJobs, ANetworkSplitOverTwoInstancesTrainsAsOnOne) {
  const auto job = [&](const std::string& name, const std::string& first, const std::string& second) {
    std::string layers = "    - {type: reshape, target_shape: [4, 4, 1]}\n";
    for (const int block : {1, 2, 3}) {
      const std::string& device = block < 3 ? first : second;
      layers +=
          cat("    - {type: conv2d, name: conv", block,
              ", filters: 5, kernel_size: 3, padding: same, activation: relu, device: '", device, "'}\n",
              "    - {type: batch_normalization, name: norm", block, ", device: '", device, "'}\n");
    }
    dir_.write(name + ".yaml", cat("model_dir: ", name, "\nestimator:\n  type: model\n  layers:\n", layers,
                                   R"(    - {type: flatten}
    - {type: dense, units: 3, activation: softmax}
  loss: sparse_categorical_crossentropy
optimizer: {type: sgd, momentum: 0.9}
data: {train: {format: npy, features: x.npy, labels: y.npy}}
train: {batch_size: 7, steps: 4, log_every: 1}
)"));
    return name + ".yaml";
  };
  const std::string split = job("split", "fpga:sim:0", "fpga:sim:1");
  EXPECT_TRUE(mentions(run({"train", split}).err, {"fpga:sim:0: ", "fpga:sim:1: "}));
  run({"train", split, "model_dir=ranks"}, 2);
  run({"train", job("one", "fpga:sim", "fpga:sim")});
  run({"train", job("cpu", "cpu", "cpu")});
  EXPECT_EQ(stored_variables(dir_ / "split", 4), stored_variables(dir_ / "one", 4));
  EXPECT_TRUE(same_run(dir_ / "split", dir_ / "cpu", 4, 1e-4));
  EXPECT_TRUE(same_run(dir_ / "ranks", dir_ / "cpu", 4, 1e-4));

  run({"train", split, "model_dir=moved", "train.steps=2"});
  EXPECT_EQ(occurrences(run({"train", "cpu.yaml", "model_dir=moved"}).err, "was trained with"), 0);
  EXPECT_TRUE(same_run(dir_ / "moved", dir_ / "cpu", 4, 1e-4));
  run({"evaluate", job("boards", "fpga:0", "fpga:1"), "model_dir=split",
       "data.eval={format: npy, features: x.npy, labels: y.npy}"});
  run({"explain", "boards.yaml"});

  // Each block's kernels, with its gradients and updates, are on its own instance or on the host.
  std::map<std::string, int> products;
  std::istringstream lines(run({"explain", split}).out);
  for (std::string line; std::getline(lines, line);) {
    if (occurrences(line, "systolic array") + occurrences(line, "vector unit") == 0) continue;
    const std::string device =
        occurrences(line, "conv3") + occurrences(line, "norm3") > 0 ? "fpga:sim:1" : "fpga:sim:0";
    EXPECT_TRUE(mentions(line, {device}));
    products[device] += occurrences(line, "systolic array");
  }
  EXPECT_EQ(products, (std::map<std::string, int>{{"fpga:sim:0", 5}, {"fpga:sim:1", 3}}));
}

TEST_F(FpgaJobs, TheBoardsPathComputesTheSameBitsAsTheSimulators) {
  install_mock_xrt();
  const CommandResult result = train_on_board(dir_.write("any.xclbin", ""));
  ASSERT_EQ(result.exit_code, 0) << result.err;
  run({"train", "dnn.yaml", "model_dir=simulated", "device=fpga:sim"});
  EXPECT_EQ(stored_variables(dir_ / "model", 4), stored_variables(dir_ / "simulated", 4));
}

TEST_F(FpgaJobs, WhatIsMissingIsNamed) {
  expect_refusal(train_on_board(""), "needs XRT");
  fs::create_directories(dir_ / "bare/lib/lockstep");
  fs::create_directories(dir_ / "bare/bin");
  fs::copy_file(LOCKSTEP, dir_ / "bare/bin/lockstep");
  expect_refusal(
      run_command({dir_ / "bare/bin/lockstep", "train", "dnn.yaml", "device=fpga:sim"}, 0, dir_.path()),
      "scripts/build makes it");
  install_mock_xrt();
  expect_refusal(train_on_board("", "fpga:1"), "no FPGA board with index 1");
  expect_refusal(train_on_board(""), "set LOCKSTEP_XCLBIN");
  expect_refusal(train_on_board("gone.xclbin"), "gone.xclbin, which is not a file");
  EXPECT_FALSE(fs::exists(dir_ / "model"));
}

TEST_F(FpgaJobs, XrtIsFoundOnTheLoadersPath) {
  install_mock_xrt();
  const Names command = {"XILINX_XRT=",
                         cat("LD_LIBRARY_PATH=", dir_ / "xrt/lib"),
                         "LOCKSTEP_XCLBIN=",
                         LOCKSTEP,
                         "train",
                         "dnn.yaml",
                         "device=fpga"};
  expect_refusal(run_command(command, 0, dir_.path()), "set LOCKSTEP_XCLBIN");
}

TEST_F(FpgaJobs, XrtsNoOpShimTakesTheKernelAndIsRefused) {
  if (!has_real_xrt()) GTEST_SKIP() << "XRT is not installed; Debian's libxrt1 will do";
  xrt_root_.clear();
  run({"train", "dnn.yaml"});
  const auto on_shim = [&](const std::string& xclbin) {
    return on_board(dir_.write("kernel.xclbin", xclbin),
                    {"predict", "model", "--input", "x.npy", "--output", "y.npz", "device=fpga"}, "noop");
  };
  std::string xml = read_text(KERNEL_XML);
  const CommandResult result = on_shim(empty_xclbin(xml));
  expect_refusal(result, "computes nothing");
  EXPECT_FALSE(fs::exists(dir_ / "y.npz"));

  expect_refusal(on_shim("not an xclbin"), "cannot load");
  xml.replace(xml.find("lockstep_kernel"), 8, "stranger");
  expect_refusal(on_shim(empty_xclbin(xml)), "cannot open lockstep_kernel");
}

TEST_F(FpgaJobs, XrtWithNoBoardSaysSo) {
  if (!has_real_xrt()) GTEST_SKIP() << "XRT is not installed; Debian's libxrt1 will do";
  xrt_root_.clear();
  expect_refusal(train_on_board("", "fpga:15"), "XRT finds no FPGA board");
}

}  // namespace
}  // namespace lockstep::test
