#pragma once

#include <sstream>

#include "support/background.h"
#include "support/workspace.h"

namespace lockstep::test {

/// The workspace's jobs, on the hosts of cluster.sh.
class OnHosts : public Workspace {
 public:
  static inline std::string obstacle;

 protected:
  static constexpr int kSteps = 300;

  void SetUp() override {
    if (!obstacle.empty()) GTEST_SKIP() << obstacle;
    dir_.write("hosts", "host1 slots=1\nhost2 slots=1\nhost3 slots=1\n");
    dir_.write("long.yaml", cat(R"(model_dir: model
estimator: {type: dnn_classifier, hidden_units: [6], n_classes: 3, batch_norm: true, dropout: 0.2}
optimizer: {type: adam}
data: {train: {format: idx, features: x.idx, labels: y.idx}}
train: {batch_size: 7, log_every: 1, checkpoint_every: 20, keep_checkpoints: 99, deadline: 1.5, steps: )",
                                kSteps, "}\n"));
  }
  void TearDown() override {
    if (obstacle.empty()) cluster({"reset"});
  }

  static std::string cluster(Names words) {
    words.insert(words.begin(), CLUSTER);
    const CommandResult result = run_command(words);
    if (result.exit_code != 0) throw std::runtime_error(result.err);
    return result.out;
  }

  /// The ranks that are running on a host.
  static std::vector<pid_t> ranks_on(const std::string& host) {
    std::vector<pid_t> ranks;
    std::istringstream processes(cluster({"processes", host}));
    for (pid_t process = 0; processes >> process;) {
      if (std::error_code gone; fs::equivalent(cat("/proc/", process, "/exe"), LOCKSTEP, gone))
        ranks.push_back(process);
    }
    return ranks;
  }

  static Names joined(Names words, const Names& more) {
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }
  static Names mpirun(const Names& more) {
    return joined({LOCKSTEP_MPIEXEC, "--allow-run-as-root", "--bind-to", "none", "--hostfile", "hosts"},
                  more);
  }
  static Names launch(const Names& more = {}) {
    return joined({LOCKSTEP, "launch", "--hostfile", "hosts", "--host-timeout", "2", "long.yaml"}, more);
  }
  CommandResult complete(const Names& command) const { return run_command(command, 0, dir_.path()); }

  /// Causes a fault soon after the first checkpoint. Rank 0 is held meanwhile, lest the job finish first.
  void disturb(const Background& job, const std::function<void()>& fault) const {
    job.await_file(dir_ / "model/checkpoints/step-20");
    const pid_t first = lock_holder(dir_ / "model");
    kill(first, SIGSTOP);
    fault();
    kill(first, SIGCONT);
  }
};

}  // namespace lockstep::test
