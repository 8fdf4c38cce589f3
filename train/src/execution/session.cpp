#include "lockstep/detail/session.h"

#include <algorithm>

#include "execution/initialization.h"
#include "execution/variable_pieces.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/deadline.h"
#include "lockstep/detail/devices.h"
#include "lockstep/detail/text.h"
#include "lockstep/distributed.h"

namespace lockstep::detail::inline libtrain {
namespace {

Target target_of(const RunConfig& config) {
  Target target = make_target(config.device, config.communicator->thread_share(), config.communicator->rank(),
                              {.switches = config.compiler, .precision = config.precision});
  if (const Exchange* exchange = config.communicator->exchange())
    target.exchange.placement = exchange->placement();
  target.exchange.bfloat16 = config.compression == Compression::bf16;
  if (config.grain.value_or(1) < 1) reject("expected a grain of 1 or more, found ", *config.grain);
  target.grain = config.grain.value_or(kDefaultGrain);
  return target;
}

/// Before version 3, spectral norm kept no vector for a kernel of the user's own. Zeros leave it unchanged.
bool starts_at_zero(const Manifest& manifest, const std::string& name) {
  return manifest.progress.record.empty() && name.ends_with("/singular_vector") &&
         !manifest.variables.contains(name);
}

void check_fit(const Checkpoint& checkpoint, const VariableTypes& wanted, Session::Others others) {
  const auto& stored = checkpoint.manifest().variables;
  std::vector<std::string> faults;
  for (const auto& [name, type] : wanted) {
    if (starts_at_zero(checkpoint.manifest(), name)) continue;
    const auto found = stored.find(name);
    if (found == stored.end()) {
      faults.push_back(cat('\'', name, "' is not stored"));
    } else if (found->second.type != type) {
      faults.push_back(cat('\'', name, "' is stored as ", found->second.type, ", but the model has ", type));
    }
  }
  for (const auto& [name, variable] : stored) {
    if (others == Session::Others::refuse && !wanted.contains(name))
      faults.push_back(cat('\'', name, "' is not in the model"));
  }
  if (faults.empty()) return;
  reject(checkpoint.folder(),
         " does not fit the model; restore the earlier settings, or start again with --fresh or another "
         "model_dir, where train.warm_start_from can bring these weights along:\n  ",
         abridged(faults, 8, "\n  "));
}

}  // namespace

RunConfig with_communicator(RunConfig config) {
  if (!config.communicator) config.communicator = world();
  return config;
}

Session::Session(const RunConfig& config)
    : config_(with_communicator(config)),
      communicator_(config_.communicator),
      target_(target_of(config_)),
      variables_(std::make_shared<VariableStore>(target_.device)) {
  if (config_.deadline) set_deadline(*config_.deadline);
}

void Session::connect_device() {
  if (connected_) return;
  on_all_ranks(communicator(), [&] { target_.device->probe(); });
  communicator_ = target_.device->connect(config_.communicator, deadline());
  if (const Exchange* exchange = communicator_->exchange())
    target_.exchange.placement = exchange->placement();
  connected_ = true;
}

void Session::on_first_rank(const std::function<void()>& work) const {
  detail::on_first_rank(communicator(), work);
}

std::optional<Manifest> Session::open_checkpoint(Finder find) {
  if (config_.model_dir.empty()) reject("a model_dir is needed");
  const std::string manifest = from_first_rank(communicator(), [&] {
    checkpoint_ = find(config_.model_dir);
    return checkpoint_ ? encode(checkpoint_->manifest()) : "";
  });
  if (manifest.empty()) return std::nullopt;
  Manifest decoded = decode_manifest(manifest);
  target_.grain = config_.grain.value_or(decoded.progress.grain);
  return decoded;
}

std::int64_t Session::fix_grain(std::int64_t batch) {
  if (target_.grain == kDefaultGrain) target_.grain = default_grain(batch);
  return target_.grain;
}

Manifest Session::require_checkpoint() {
  std::optional<Manifest> manifest = open_checkpoint(Checkpoint::served);
  if (!manifest) reject(config_.model_dir, " has no checkpoint; train the model first");
  return std::move(*manifest);
}

void Session::set_layout(const Graph& step) {
  connect_device();
  variables_->set_layout(plan_layout(step, target_), communicator());
  target_.fit_grain_to(step);
  for (const NodePtr& node : step.nodes()) {
    Backend* const shard = target_.shard(node->origin.device).get();
    if (shard == target_.device.get() || std::ranges::count(shards_, shard) > 0) continue;
    shards_.push_back(shard);
    on_all_ranks(communicator(), [&] { shard->probe(); });
    shard->connect(config_.communicator, deadline());
  }
}

void Session::restore(const VariableTypes& wanted, Others others) {
  connect_device();
  on_first_rank([&] { check_fit(*checkpoint_, wanted, others); });
  on_all_ranks(communicator(), [&] {
    for (const auto& [name, type] : wanted) variables_->declare(name, type);
  });
  read_checkpoint();
}

void Session::read_checkpoint() {
  for (const std::string& name : variables_->names()) {
    write_in_pieces(*this, name, [&](std::int64_t offset, std::span<std::byte> piece) {
      if (!starts_at_zero(checkpoint_->manifest(), name)) return checkpoint_->read(name, offset, piece);
      std::ranges::fill(piece, std::byte{0});
    });
  }
  checkpoint_.reset();
  has_values_ = true;
}

void Session::keep_frozen_features(const Graph& step) {
  constexpr std::int64_t kMostMegabytes = 1 << 30;
  if (config_.frozen_cache_megabytes < 0 || config_.frozen_cache_megabytes > kMostMegabytes)
    reject("found ", config_.frozen_cache_megabytes, " for frozen_cache_megabytes, expected 0 to ",
           kMostMegabytes);
  const std::vector<std::string> names = variables_->names();
  std::set<std::string> frozen(names.begin(), names.end());
  for (const Update& update : step.updates()) frozen.erase(update.variable);
  frozen_features_ = std::make_shared<FrozenFeatures>(std::move(frozen), target_, variables_,
                                                      config_.frozen_cache_megabytes);
}

void Session::reload(std::int64_t step) {
  on_first_rank([&] {
    checkpoint_ = Checkpoint::newest(config_.model_dir);
    if (!checkpoint_ || checkpoint_->manifest().progress.step != step)
      fail("the checkpoint of step ", step, " is gone");
  });
  read_checkpoint();
}

void Session::initialize(const Graph& initialization) {
  connect_device();
  on_all_ranks(communicator(), [&] {
    if (std::exchange(has_values_, true)) return;
    for (const Update& update : initialization.updates())
      variables_->declare(update.variable, type_of(update.value));
  });
  run_initializers(*this, initialization);
}

}  // namespace lockstep::detail::inline libtrain
