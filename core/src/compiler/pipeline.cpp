#include "compiler/pipeline.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>

#include "lockstep/detail/attributes.h"
#include "lockstep/detail/text.h"
#include "ops/exchanges.h"

namespace lockstep::detail::inline libcore {
namespace {

// Every node is checked by its shape rule when it is made. These checks add what holds across nodes.

void verify_results(std::string_view pass, const Types& expected, const Graph& graph) {
  if (types_of(graph.results()) != expected) fail("the pass '", pass, "' changed the types of the results");
}

Graph in_precision(const Graph& graph, const Target& target) {
  switch (target.options.precision) {
    case Precision::float32: break;
    case Precision::tf32: return allow_rounding(graph);
    case Precision::mixed_bfloat16:
      if (!target.fixed.only_predicts()) return round_activations(allow_rounding(graph));
  }
  return graph;
}

Graph for_batch(const Graph& graph, const BatchSplit& split) {
  if (std::ranges::none_of(graph.nodes(), [](const NodePtr& node) { return node->op->depends_on_batch(); }))
    return graph;
  return rewrite(graph, [&](const Node& node, Tensors inputs) {
    if (!node.op->depends_on_batch()) return detail::apply(node.op, std::move(inputs));
    Origin origin = node.origin;
    origin.fused_op = node.op->name();
    const OriginGuard guard(std::move(origin));
    return node.op->for_batch(inputs, split);
  });
}

/// The graph reduced to the results that every rank holds whole.
Graph whole_results(const Graph& graph, std::size_t outputs, const VariableLayout& layout) {
  std::vector<Update> updates = graph.updates();
  std::erase_if(updates, [&](const Update& update) {
    return layout.shared.contains(update.variable) || layout.partitioned.contains(update.variable);
  });
  return Graph({graph.outputs().begin(), graph.outputs().begin() + static_cast<std::ptrdiff_t>(outputs)},
               std::move(updates));
}

void verify_order(const Graph& graph, const std::vector<PlacedStep>& steps) {
  std::set<ValueId> ready;
  for (const NodePtr& node : graph.nodes()) {
    if (node->op->kind() == OpKind::leaf) ready.insert(node->output(0));
  }
  const auto require = [&](const Tensors& tensors, std::string_view reader) {
    if (!std::ranges::all_of(tensors, [&](const Tensor& tensor) { return ready.contains(tensor); })) {
      fail("the pass 'lower' left ", reader, " without an input");
    }
  };
  for (const Step& step : steps) {
    require(step.inputs, step.name);
    ready.insert(step.outputs.begin(), step.outputs.end());
  }
  require(graph.results(), "a result");
}

/// Two live blocks may share memory only where one step reads the first and writes the second in its place.
void verify_memory(const MemoryPlan& memory) {
  using Place = std::pair<const Backend*, std::size_t>;
  std::map<Place, const Block*> latest;  // the blocks that nothing has overwritten yet, which are disjoint
  for (const Block& block : memory.blocks) {  // in order of their first steps
    if (!block.in_arena() || block.bytes == 0) continue;
    for (auto after = latest.lower_bound({block.backend, block.offset + block.bytes});
         after != latest.begin();) {
      const Block& other = *std::prev(after)->second;
      if (other.backend != block.backend || other.offset + other.bytes <= block.offset) break;
      const bool in_place = other.first_step < block.first_step && other.last_step == block.first_step &&
                            other.offset == block.offset && other.bytes == block.bytes;
      if (other.last_step >= block.first_step && !in_place)
        fail("the pass 'plan_memory' gave two live tensors the same memory");
      latest.erase(std::prev(after));
    }
    latest.emplace(Place(block.backend, block.offset), &block);
  }
}

std::string steps_text(const Compiled& compiled, bool with_memory) {
  std::string text;
  for (const PlacedStep& step : compiled.steps) {
    text += cat(step.backend->name(), ' ', step.name, " (", step.implementation, ')');
    for (const Tensor& output : step.outputs) {
      text += cat(" -> ", type_of(output));
      if (!with_memory) continue;
      const Block& block = compiled.memory.blocks[compiled.memory.block_of.at(output)];
      if (block.leaf == nullptr && !block.kept)
        text += block.in_arena() ? cat(" at ", block.offset) : cat(" in ", block.variable);
    }
    text += '\n';
  }
  return text;
}

class Dumper {
 public:
  Dumper(const Target& target, std::int64_t batch)
      : folder_(target.rank.index == 0 ? target.options.switches.dump_dir : ""), batch_(batch) {}

  void operator()(std::string_view stage, const std::function<std::string()>& text) {
    if (folder_.empty()) return;
    const std::filesystem::path file = folder_ / cat("batch", batch_, '-', count_++, '-', stage, ".txt");
    std::error_code ignored;  // the write then fails, with the file's name
    std::filesystem::create_directories(folder_, ignored);
    if (!(std::ofstream(file) << text() << std::flush)) reject("cannot write ", file);
  }

 private:
  std::filesystem::path folder_;
  std::int64_t batch_;
  int count_ = 0;
};

std::int64_t total_bytes(const Tensors& tensors) {
  std::size_t bytes = 0;
  for (const Tensor& tensor : tensors) bytes += byte_size(type_of(tensor));
  return static_cast<std::int64_t>(bytes);
}

std::string signature_of(const PlacedStep& step) {
  std::string text = cat(step.backend->name(), ' ', step.name, ' ', step.implementation, " (",
                         join(types_of(step.inputs)), ") -> (", join(types_of(step.outputs)), ')');
  for (const NodePtr& node : step.nodes) {
    if (node->op->kind() != OpKind::view)
      text += cat(' ', node->op->name(), '(', node->op->attributes().text(), ')');
  }
  return text;
}

KernelReport report_of(const PlacedStep& step) {
  KernelReport kernel{.name = step.name,
                      .device = step.backend->name(),
                      .implementation = step.implementation,
                      .once = step.once,
                      .launches = step.launches,
                      .signature = signature_of(step)};
  if (step.nodes.empty()) {
    const Origin& origin = Node::of(step.outputs.front()).origin;
    kernel.layer = origin.layer;
    kernel.backward = origin.backward;
  }
  double most_flops = 0;  // a kernel is attributed to the layer with the most flops in it
  for (const NodePtr& node : step.nodes) {
    const double flops = node->op->flops(*node);
    if (!node->origin.layer.empty() && flops >= most_flops) {
      kernel.layer = node->origin.layer;
      most_flops = flops;
    }
    kernel.backward = node->origin.backward;
    kernel.flops += flops;
    const std::string op(node->origin.fused_op.empty() ? node->op->name() : node->origin.fused_op);
    if (std::ranges::find(kernel.ops, op) == kernel.ops.end()) kernel.ops.push_back(op);
  }
  if (step.nodes.empty() || step.nodes.front()->op->kind() != OpKind::collective) {
    kernel.bytes = total_bytes(step.inputs) + total_bytes(step.outputs);
  } else if (const std::optional<std::int64_t> given = bytes_contributed(*step.nodes.front())) {
    kernel.collective = true;
    kernel.bytes = *given;
  }
  return kernel;
}

}  // namespace

Compiled compile(const Graph& graph, std::int64_t batch, const Target& target, const VariableLayout& layout) {
  Dumper dump(target, batch);
  dump("traced", [&] { return to_string(graph); });

  const Graph simple =
      target.options.switches.simplify ? fold_normalization(simplify(graph), target.fixed) : graph;
  verify_results("simplify", types_of(graph.results()), simple);
  dump("simplify", [&] { return to_string(simple); });

  const BatchSplit split = target.share().split(batch);
  const Graph widened = widen_arithmetic(for_batch(in_precision(simple, target), split));
  verify_results("precision", types_of(graph.results()), widened);
  const Graph global = order_sums(widened, split);
  verify_results("order_sums", types_of(graph.results()), global);

  std::vector<Fallback> fallbacks;
  const LocalGraph local = distribute(global, split, target, layout, fallbacks);
  const std::size_t outputs = graph.outputs().size();
  Types results = types_of(whole_results(simple, outputs, layout).results());
  for (TensorType& type : results) type.shape = at_batch(type.shape, batch);
  verify_results("distribute", results, whole_results(local.graph, outputs, layout));
  dump("distribute", [&] { return to_string(local.graph); });

  Compiled compiled{.placed = place(local.graph, target, layout, fallbacks),
                    .outputs = outputs,
                    .writes_shared_memory = local.writes_shared_memory};
  compiled.fallbacks = std::move(fallbacks);
  verify_results("place", types_of(local.graph.results()), compiled.placed.graph);
  dump("place", [&] { return to_string(compiled.placed.graph); });

  compiled.steps = lower(compiled.placed, target);
  verify_order(compiled.placed.graph, compiled.steps);
  dump("lower", [&] { return steps_text(compiled, false); });

  compiled.memory = plan_memory(compiled.placed, compiled.steps, target.options.switches.reuse_memory);
  verify_memory(compiled.memory);
  dump("plan_memory", [&] { return steps_text(compiled, true); });
  return compiled;
}

PlanReport report_of(const Compiled& compiled) {
  PlanReport report{.fallbacks = compiled.fallbacks};
  for (const PlacedStep& step : compiled.steps) {
    if (step.kernel) report.kernels.push_back(report_of(step));
  }
  for (const auto& [backend, bytes] : compiled.memory.arena_bytes) {
    report.arena_bytes += static_cast<std::int64_t>(bytes);
  }
  for (const Block& block : compiled.memory.blocks) {
    if (block.kept) report.arena_bytes += static_cast<std::int64_t>(block.bytes);
  }
  return report;
}

std::string to_string(const Fallback& fallback) {
  const std::string node =
      cat('\'', fallback.op, '\'', fallback.layer.empty() ? "" : " in " + fallback.layer);
  switch (fallback.kind) {
    case Fallback::Kind::gather: return node + " mixes rows, so every rank gathers the whole batch for it";
    case Fallback::Kind::table:
      return node + " is no look-up, so every rank gathers a partitioned variable for it";
    case Fallback::Kind::host: break;
  }
  return node + " has no kernel on the device, so it runs on the host";
}

}  // namespace lockstep::detail::inline libcore
