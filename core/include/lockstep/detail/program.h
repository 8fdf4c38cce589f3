// Compiling and running a graph.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "lockstep/compiler_config.h"
#include "lockstep/detail/backend.h"
#include "lockstep/detail/exchange.h"
#include "lockstep/detail/graph.h"

namespace lockstep::detail::inline libcore {

class Plan;
class VariableStore;

struct CompileOptions {
  CompilerConfig switches = {};
  Precision precision = Precision::float32;
};

/// How large gradients travel. All ranks need the same options.
struct ExchangeOptions {
  std::optional<Placement> placement;  ///< that of the communicator's Exchange, if it has one
  bool bfloat16 = false;               ///< between hosts
  std::size_t large_bytes = std::size_t{32} << 10;
  std::size_t bucket_bytes = std::size_t{1}
                             << 20;  ///< tensors are packed into one collective up to this size
};

/// The leaves that keep their values from run to run. Work on them alone is done once, in a plan's prologue.
struct FixedLeaves {
  bool variables = false;  ///< all that the graph does not update
  std::set<std::string> inputs;
};

/// What a graph is compiled for.
struct Target {
  std::shared_ptr<Backend> device;  ///< holds the variables, and takes every node that it supports
  std::shared_ptr<Backend> host;    ///< takes the others; the same as `device` if that computes on the host
  Rank rank;
  CompileOptions options;
  ExchangeOptions exchange;
  FixedLeaves fixed;
  /// Gives the same back end each time for a name. Without it, device scopes are ignored.
  std::function<std::shared_ptr<Backend>(const std::string& name)> open_shard;

  /// The back end of a device scope.
  std::shared_ptr<Backend> shard(const std::string& name) const;
};

struct KernelReport {
  std::string name;
  std::string device;
  std::string implementation;
  std::string layer;
  bool backward = false;
  bool collective = false;
  bool once = false;  ///< it is in the prologue
  std::vector<std::string> ops;
  double flops = 0;
  std::int64_t bytes = 0;  ///< read and written; for a collective, given by this rank
  std::string signature;   ///< all that its code depends on, so equal for launches of one compiled kernel
};

struct Fallback {
  enum class Kind : std::uint8_t { gather, table, host };
  Kind kind;
  std::string op;
  std::string layer;
};

std::string to_string(const Fallback& fallback);

struct PlanReport {
  std::vector<KernelReport> kernels;
  std::vector<Fallback> fallbacks;
  std::int64_t arena_bytes = 0;
};

/// One launch of one of a PlanReport's kernels, in nanoseconds of the steady clock.
struct KernelTime {
  std::size_t kernel;
  std::int64_t start, end;

  static std::int64_t now();
};

/// A graph for any batch size. It compiles a plan for each size that it meets, and keeps the latest few.
class Program {
 public:
  static constexpr std::size_t kCachedPlans = 4;

  /// `inputs` names the feeds of run(), in order. The graph need not read them all.
  Program(Graph graph, std::vector<std::string> inputs, Target target,
          std::shared_ptr<VariableStore> variables);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Compiles without running, so it needs no other rank.
  PlanReport compile(std::int64_t batch);

  /// Compiles and allocates for a run, which then cannot fail for want of either. It needs no other rank.
  void prepare(std::int64_t batch);

  /// Runs on this rank's rows of a global batch. The outputs are whole on every rank, and valid until the
  /// next call. `communicator` may be null on one rank. Each launch is added to `times`, if that is given.
  std::span<const View> run(std::int64_t batch, std::span<const Array* const> feeds,
                            Communicator* communicator, std::vector<KernelTime>* times = nullptr);

  std::int64_t compilations() const { return compilations_; }

 private:
  struct State;
  Plan& plan_for(std::int64_t batch);

  std::unique_ptr<State> state_;
  std::int64_t compilations_ = 0;
};

}  // namespace lockstep::detail::inline libcore
