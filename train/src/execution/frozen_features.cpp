#include "lockstep/detail/frozen_features.h"

#include <xxhash.h>

#include <algorithm>
#include <array>

#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/patterns.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/trace.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libtrain {
namespace {

/// Rows are computed in chunks of these sizes, so that a few plans serve every batch.
constexpr std::array<std::size_t, 4> kChunkRows = {128, 32, 8, 1};
/// Larger ones only cost a CPU memory.
constexpr std::size_t kLargestChunkOnHost = 8;

/// What a value that needs only the row's data and frozen variables is made from.
struct Makings {
  bool data = false, weights = false;
};

std::map<const Node*, Makings> frozen_nodes(const Graph& graph, const std::set<std::string>& frozen) {
  std::map<const Node*, Makings> found;
  for (const NodePtr& node : graph.nodes()) {
    const auto* fed = node->op_as<Input>();
    const auto* stored = node->op_as<StoredValue>();
    const std::string_view op = node->op->name();
    const bool has_effect = is_assignment(*node) || op == "print" || op == "check_numerics";
    if (has_effect || !node->origin.device.empty() || !treats_rows_alike(*node) ||
        (fed != nullptr && fed->key == kClockInput) ||
        (stored != nullptr && (stored->partitioned || !frozen.contains(stored->key))))
      continue;
    if (!std::ranges::all_of(node->inputs, [&](const Tensor& x) { return found.contains(&Node::of(x)); }))
      continue;
    Makings own{fed != nullptr, stored != nullptr};
    for (const Tensor& x : node->inputs) {
      const Makings& other = found.at(&Node::of(x));
      own = {own.data || other.data, own.weights || other.weights};
    }
    found[node.get()] = own;
  }
  return found;
}

/// The values of the frozen part that the rest of the graph reads. Each has its rows one after another.
Tensors frontier_of(const Graph& graph, const std::set<std::string>& frozen) {
  const std::map<const Node*, Makings> inside = frozen_nodes(graph, frozen);
  const Tensors results = graph.results();
  std::set<ValueId> needed(results.begin(), results.end());
  Tensors frontier;
  for (std::size_t index = graph.nodes().size(); index-- > 0;) {
    const Node& node = *graph.nodes()[index];
    Tensors read = node.outputs();
    std::erase_if(read, [&](const Tensor& x) { return !needed.contains(x); });
    const auto makings = inside.find(&node);
    const bool is_kept =
        makings != inside.end() && makings->second.data && makings->second.weights &&
        node.op->kind() != OpKind::view &&
        std::ranges::all_of(read, [](const Tensor& x) { return batch_axis(x.shape()) == 0; });
    if (is_kept) {
      frontier.insert(frontier.end(), read.begin(), read.end());
    } else if (!read.empty()) {
      needed.insert(node.inputs.begin(), node.inputs.end());
    }
  }
  return frontier;
}

std::vector<std::string> input_keys(const Graph& graph) {
  std::set<std::string> keys;
  for (const NodePtr& node : graph.nodes()) {
    if (const auto* fed = node->op_as<Input>()) keys.insert(fed->key);
  }
  return {keys.begin(), keys.end()};
}

std::span<std::byte> row_of(Array& rows, std::int64_t row) {
  const std::size_t size = rows.bytes().size() / rows.dims().front();
  return rows.bytes().subspan(row * size, size);
}

std::span<const std::byte> row_of(const Array& rows, std::int64_t row) {
  return row_of(const_cast<Array&>(rows), row);
}

std::int64_t row_bytes(const Tensor& x) {
  return static_cast<std::int64_t>(byte_size({x.dtype(), at_batch(x.shape(), 1)}));
}

}  // namespace

FrozenPart::FrozenPart(const Graph& graph, const Target& target, std::shared_ptr<VariableStore> variables,
                       std::shared_ptr<std::int64_t> room)
    : graph_(graph),
      keys_(input_keys(graph)),
      program_(graph, keys_, target, std::move(variables)),
      room_(std::move(room)),
      largest_chunk_(target.device == target.host ? kLargestChunkOnHost : kChunkRows.front()) {}

bool FrozenPart::is_worth_keeping() {
  constexpr double kFlopsPerByte = 100, kLeastFlops = 1e6;
  double flops = 0, bytes = 0;
  for (const KernelReport& kernel : program_.compile(1).kernels) flops += kernel.once ? 0 : kernel.flops;
  for (const Tensor& output : graph_.outputs()) bytes += static_cast<double>(row_bytes(output));
  for (const NodePtr& node : graph_.nodes())
    bytes += node->op_as<Input>() != nullptr ? static_cast<double>(row_bytes(node->output(0))) : 0;
  return flops > std::max(kFlopsPerByte * bytes, kLeastFlops);
}

std::vector<Array> FrozenPart::empty_outputs() const {
  std::vector<Array> outputs;
  for (const Tensor& rows : graph_.outputs())
    outputs.emplace_back(rows.dtype(), dims_of(at_batch(rows.shape(), 0)));
  return outputs;
}

void FrozenPart::run(std::span<const Array* const> inputs, std::vector<Array>& outputs) {
  const std::int64_t count = inputs.front()->dims().front();
  for (Array& output : outputs) output.resize_rows(count);
  std::vector<RowKey> row_keys(count);
  std::vector<std::int64_t> missing;
  for (std::int64_t row = 0; row < count; ++row) {
    for (const Array* input : inputs) {
      const std::span bytes = row_of(*input, row);
      const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), row_keys[row].first);
      row_keys[row] = {hash.low64, hash.high64 ^ row_keys[row].second};
    }
    const auto found = kept_.find(row_keys[row]);
    if (found == kept_.end()) {
      missing.push_back(row);
      continue;
    }
    for (const std::byte* from = found->second.data(); Array& output : outputs) {
      const std::span to = row_of(output, row);
      std::copy_n(std::exchange(from, from + to.size()), to.size(), to.begin());
    }
  }
  for (std::span rest = missing; !rest.empty();) {
    const std::size_t size = *std::ranges::find_if(
        kChunkRows, [&](std::size_t rows) { return rows <= std::min(rest.size(), largest_chunk_); });
    compute(std::exchange(rest, rest.subspan(size)).first(size), inputs, outputs);
  }
  // The first rows stay: every epoch reads each row once in a new order, so replacing them would gain
  // nothing.
  constexpr std::int64_t kBookkeeping = 100;
  for (const std::int64_t row : missing) {
    std::vector<std::byte> bytes;
    for (Array& output : outputs) std::ranges::copy(row_of(output, row), std::back_inserter(bytes));
    const std::int64_t cost = std::ssize(bytes) + kBookkeeping;
    if (cost > *room_) return;
    if (kept_.emplace(row_keys[row], std::vector(bytes)).second) *room_ -= cost;
  }
}

void FrozenPart::compute(std::span<const std::int64_t> rows, std::span<const Array* const> inputs,
                         std::vector<Array>& outputs) {
  std::vector<const Array*> feeds;
  chunk_.resize(inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    Dims dims = inputs[index]->dims();
    dims.front() = std::ssize(rows);
    if (chunk_[index].dims() != dims) chunk_[index] = Array(inputs[index]->dtype(), dims);
    for (std::int64_t at = 0; const std::int64_t row : rows)
      std::ranges::copy(row_of(*inputs[index], row), row_of(chunk_[index], at++).begin());
    feeds.push_back(&chunk_[index]);
  }
  for (auto output = outputs.begin(); const View& result : program_.run(std::ssize(rows), feeds, nullptr)) {
    const std::size_t size = result.bytes() / rows.size();
    for (std::size_t at = 0; at < rows.size(); ++at)
      std::copy_n(result.data + at * size, size, row_of(*output, rows[at]).begin());
    ++output;
  }
}

FrozenFeatures::FrozenFeatures(std::set<std::string> frozen, Target target,
                               std::shared_ptr<VariableStore> variables, std::int64_t megabytes)
    : frozen_(std::move(frozen)),
      target_{.device = std::move(target.device),
              .host = std::move(target.host),
              .options = std::move(target.options),
              .fixed = {.variables = true, .keeps_rounding = true},
              .grain = 1},
      variables_(std::move(variables)),
      room_(std::make_shared<std::int64_t>(megabytes << 20)) {
  target_.options.switches.dump_dir.clear();  // its plans would replace those of the step
}

FrozenFeatures::Split FrozenFeatures::split(const Graph& graph) {
  const Tensors frontier = frozen_.empty() ? Tensors() : frontier_of(graph, frozen_);
  if (frontier.empty()) return {graph};
  Split result{graph};
  Tensors rows;
  std::map<ValueId, Tensor> feeds;
  for (const Tensor& x : frontier) {
    rows.push_back(reshape(x, {Dim::batch(), -1}));
    result.keys.push_back(cat("frozen/", result.keys.size()));
    feeds.emplace(x, reshape(input(result.keys.back(), type_of(rows.back())), x.shape()));
  }
  const Graph own(rows);
  std::string identity = to_string(own);
  for (const NodePtr& node : own.nodes()) identity += node->op->attributes().fingerprint();
  const auto [entry, is_new] = parts_.try_emplace(std::move(identity));
  if (is_new) {
    entry->second = std::make_shared<FrozenPart>(own, target_, variables_, room_);
    if (!entry->second->is_worth_keeping()) entry->second.reset();
  }
  if (!entry->second) return {graph};
  result.part = entry->second;
  const Tensors before = graph.results(), after = substitute(before, std::move(feeds));
  std::map<ValueId, Tensor> replaced;
  for (std::size_t index = 0; index < before.size(); ++index) replaced.emplace(before[index], after[index]);
  result.rest = graph.with_results([&](const Tensor& x) { return replaced.at(x); });
  return result;
}

}  // namespace lockstep::detail::inline libtrain
