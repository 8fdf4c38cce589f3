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

/// Options for the exchange of large gradients. All ranks need the same options.
struct ExchangeOptions {
  std::optional<Placement> placement;  ///< the placement of the communicator's Exchange, if there is one
  bool bfloat16 = false;               ///< between hosts
  std::size_t large_bytes = std::size_t{32} << 10;
  std::size_t bucket_bytes = std::size_t{1}
                             << 20;  ///< tensors are packed into one collective up to this size
};

/// The leaves that keep their values from run to run. A plan's prologue computes once what needs only them.
struct FixedLeaves {
  bool variables = false;  ///< every variable that the graph does not update
  std::set<std::string> inputs;
  /// Whether the results must have the bits that they would have if no variable were fixed.
  bool keeps_rounding = false;

  /// Whether the graph only predicts, so that it may fold its norms and has no activations to keep.
  bool only_predicts() const { return variables && !keeps_rounding; }
};

/// What a graph is compiled for.
struct Target {
  std::shared_ptr<Backend> device;  ///< holds the variables, and takes every node that it supports
  std::shared_ptr<Backend> host;    ///< runs the other nodes; may be `device` itself
  Rank rank;
  CompileOptions options;
  ExchangeOptions exchange;
  FixedLeaves fixed;
  std::int64_t grain = kDefaultGrain;
  /// Opens the back end of a device scope, the same one each time. If it is unset, device scopes are ignored.
  std::function<std::shared_ptr<Backend>(const std::string& name)> open_shard;

  std::shared_ptr<Backend> shard(const std::string& name) const;
  /// The device that a node asks for. An error names its layer.
  std::shared_ptr<Backend> shard_of(const Node& node) const;
  /// Gives up the grain if a device scope puts a part of the graph on another device.
  void fit_grain_to(const Graph& graph);
  /// Only a device that computes on the host keeps to grains.
  BatchShare share() const { return {rank, device == host ? grain : kOneGrainPerRank}; }
};

/// Whether any result of the graph could change with the grain.
bool depends_on_grain(const Graph& graph);

struct KernelReport {
  std::string name;
  std::string device;
  std::string implementation;
  std::string layer;
  bool backward = false;
  bool collective = false;
  bool once = false;  ///< whether the kernel is in the prologue
  std::int64_t launches = 1;
  std::vector<std::string> ops;
  double flops = 0;
  std::int64_t bytes = 0;  ///< read and written; for a collective, given by this rank
  std::string signature;   ///< equal for launches that share one compiled kernel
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

struct RunHooks {
  std::vector<KernelTime>* times = nullptr;  ///< if set, gets each launch
  /// Work for the host while a device with a stream finishes the run. The feeds are no longer needed then.
  std::function<void()> meanwhile = {};
};

/// A graph that runs at any batch size. A Program compiles one plan per size, and caches the latest few.
class Program {
 public:
  static constexpr std::size_t kCachedPlans = 4;

  /// `inputs` names the feeds of run(), in order. The graph need not read them all.
  Program(Graph graph, std::vector<std::string> inputs, Target target,
          std::shared_ptr<VariableStore> variables);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Compiles without running. Not a collective.
  PlanReport compile(std::int64_t batch);

  /// Compiles and allocates, so that neither can fail in the next run. Not a collective.
  void prepare(std::int64_t batch);

  /// Runs on this rank's rows of a global batch. The outputs are whole on every rank, and valid until the
  /// next call. `communicator` may be null on one rank.
  std::span<const View> run(std::int64_t batch, std::span<const Array* const> feeds,
                            Communicator* communicator, const RunHooks& hooks = {});

  std::int64_t compilations() const { return compilations_; }

 private:
  struct State;
  Plan& plan_for(std::int64_t batch);

  std::unique_ptr<State> state_;
  std::int64_t compilations_ = 0;
};

}  // namespace lockstep::detail::inline libcore
