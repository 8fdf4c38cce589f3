// Fused loops. A thread computes all the element-wise nodes for an element, and adds it to the reductions.
// Where the elements need a result of their own row, as in a softmax, the loop passes over the row again.
// Each pass computes what it needs from the inputs, which are then in cache, and only the last one stores.

#include <algorithm>
#include <ranges>

#include "cuda/steps/loop_grid.h"
#include "cuda/steps/steps.h"
#include "lockstep/detail/ops/reductions.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

using Nodes = std::vector<const Node*>;
using Names = std::map<ValueId, std::string>;

/// A loop's nodes by their kinds, and the pass before which each value is known.
struct LoopNodes {
  Nodes of_elements, reductions, of_groups;
  std::map<ValueId, int> pass;
  int last_pass = 0;
  Tensors stored;  ///< of the elements' values
  LoopShape shape;

  explicit LoopNodes(const StepGroup& group) : shape{.domain = *group.domain} {
    for (const NodePtr& node : group.nodes) add(*node, group.read_elsewhere.contains(node->output(0)));
    if (!shape.folded && !of_groups.empty()) shape.folded = Axes{std::ssize(shape.domain) - 1};
    shape.reduces = !reductions.empty();
    shape.holds_groups = last_pass > 0;
  }

 private:
  void add(const Node& node, bool is_read_elsewhere) {
    int own = 0;
    for (const Tensor& input : node.inputs) own = std::max(own, pass.contains(input) ? pass.at(input) : 0);
    const auto* reduction = node.op_as<Reduction>();
    const bool is_of_group = reduction == nullptr && dims_of(node.types[0].shape) != shape.domain;
    if (!is_of_group) add_operands(node);
    for (const Tensor& output : node.outputs()) pass[output] = reduction != nullptr ? own + 1 : own;
    (reduction != nullptr ? reductions : is_of_group ? of_groups : of_elements).push_back(&node);
    if (is_of_group) return;
    last_pass = std::max(last_pass, own);
    shape.widest = std::max(shape.widest, size_of(node.types[0].dtype));
    if (reduction != nullptr) {
      shape.folded = reduction->axes;
    } else if (is_read_elsewhere) {
      stored.push_back(node.output(0));
      shape.narrowest = std::min(shape.narrowest, size_of(node.types[0].dtype));
    }
  }

  void add_operands(const Node& node) {
    for (const Tensor& input : node.inputs) {
      const auto is_same = [&](ValueId other) { return other == input; };
      if (pass.contains(input) || literal_of(input) || std::ranges::any_of(shape.operands, is_same)) continue;
      shape.operands.push_back(input);
      if (elements_of(input) == element_count(shape.domain))
        shape.narrowest = std::min(shape.narrowest, size_of(input.dtype()));
    }
  }
};

/// The types of device/folds.cuh for one thread's terms, and for those of several.
std::string fold_type(const Node& node, bool of_one_thread) {
  const Combiner combiner = node.op_as<Reduction>()->combiner();
  const char* const moments = of_one_thread ? "ShiftedSums<" : "Moments<";
  return cat(combiner == Combiner::sum   ? "Sum<"
             : combiner == Combiner::max ? "Max<"
                                         : moments,
             type_name(node.types[0].dtype), '>');
}

class LoopWriter {
 public:
  LoopWriter(StepBuilder& step, const StepGroup& group)
      : step_(step), group_(group), nodes_(group), grid_(nodes_.shape) {}

  void write() {
    step_.index_up_to(element_count(*group_.domain));
    find_place();
    for (int pass = 0; pass <= nodes_.last_pass; ++pass) {
      compute_group_values(pass);
      write_pass(pass);
    }
    if (nodes_.shape.folded) finish_groups();
    step_.launch(grid_.tiles() * grid_.shares, code_);
  }

 private:
  void find_place() {
    code_.line("using Grid = ", grid_.type(), ';');
    code_.line("const Index groups = ", number(grid_.groups), ", terms = ", number(grid_.terms),
               ", shares = ", number(grid_.shares), ';');
    if (grid_.tiles() == 1) {
      code_.line("const Index tile = 0, share = block;");
    } else if (grid_.shares == 1) {
      code_.line("const Index tile = block, share = 0;");
    } else {
      code_.line("const unsigned tiles = ", number(grid_.tiles()),
                 ", tile = block % tiles, share = block / tiles;");
    }
    code_.line("const Index first_group = Index(tile) * Grid::kGroups, stride = shares * Grid::kTerms;");
    code_.line("const bool has_group = first_group + Grid::group() < groups;");
    code_.line("Index group = has_group ? first_group + Grid::group() : 0;");
  }

  std::string define(const Tensor& tensor, const std::string& expression) {
    std::string name = cat('v', names_used_++);
    code_.line("const ", type_name(tensor.dtype()), ' ', name, " = ", expression, ';');
    return name;
  }

  std::string apply(const Node& node, const std::function<std::string(const Tensor&)>& value_of) {
    std::vector<std::string> operands;
    operands.reserve(node.inputs.size());
    for (const Tensor& input : node.inputs) operands.push_back(value_of(input));
    const std::string function = node.op->primitive() == Primitive::copy
                                     ? cat("convert<", type_name(node.types[0].dtype), '>')
                                     : cat("op::", node.op->name());
    return define(node.output(0), cat(function, '(', join(operands), ')'));
  }

  // The values of a group.

  void compute_group_values(int pass) {
    for (const Node* node : nodes_.of_groups) {
      if (nodes_.pass.at(node->output(0)) == pass) compute_for_group(*node);
    }
  }

  void compute_for_group(const Node& node) {
    const Dims domain = dims_of(node.types[0].shape);
    std::string name = apply(node, [&](const Tensor& input) {
      if (const auto known = of_group_.find(without_reshapes(input)); known != of_group_.end())
        return known->second;
      if (std::optional<std::string> constant = literal_of(input)) return std::move(*constant);
      if (elements_of(input) == grid_.groups) read_by_group_.push_back(input);
      const Strides strides = broadcast_strides(dims_of(input.shape()), domain.size());
      return code_.text(step_.read(input), '[', offset_of("group", domain, strides), ']');
    });
    of_group_[node.output(0)] = std::move(name);
  }

  void name_results(const Node& reduction) {
    for (int index = 0; index < std::ssize(reduction.types); ++index)
      of_group_[reduction.output(index)] = cat(total_of(reduction), ".result(", index, ')');
  }

  std::string total_of(const Node& reduction) const { return cat("total", number_of(reduction)); }
  std::int64_t number_of(const Node& reduction) const {
    return std::ranges::find(nodes_.reductions, &reduction) - nodes_.reductions.begin();
  }

  void merge_shares() {
    std::vector<Argument> partials;
    partials.reserve(nodes_.reductions.size());
    for (const Node* node : nodes_.reductions) {
      partials.push_back(step_.scratch(fold_type(*node, false), 3 * size_of(node->types[0].dtype),
                                       grid_.tiles() * grid_.shares * grid_.groups_of_tile()));
      code_.line("if (Grid::keeps_result()) ", partials.back(),
                 "[(tile * shares + share) * Grid::kGroups + Grid::group_of_result()] = ", total_of(*node),
                 ';');
    }
    code_.line("if (!arrives_last(", counters(grid_.tiles()), " + tile, shares)) return;");
    for (const Node* node : nodes_.reductions)
      code_.line(total_of(*node), " = Grid::merge_shares(", partials[number_of(*node)],
                 " + tile * shares * Grid::kGroups, shares);");
  }

  // Every load comes before every store, so a sequel may update a variable in place.
  void finish_groups() {
    if (grid_.shares > 1) nodes_.shape.reduces ? merge_shares() : void(code_.line("if (share != 0) return;"));
    code_.line("group = first_group + Grid::group_of_result();");
    code_.line("if (group >= groups || !Grid::keeps_result()) return;");
    compute_group_values(nodes_.last_pass + 1);
    const Tensors read_earlier = joined(nodes_.shape.operands, std::exchange(read_by_group_, {}));
    std::set<ValueId> kept = group_.read_elsewhere;
    Nodes all = joined(nodes_.reductions, nodes_.of_groups);
    for (const FusionGroup& sequel : group_.sequels) {
      for (const NodePtr& node : sequel.nodes) compute_for_group(*all.emplace_back(node.get()));
      kept.insert(sequel.read_elsewhere.begin(), sequel.read_elsewhere.end());
    }
    std::erase_if(read_by_group_, [&](ValueId input) {
      return std::ranges::any_of(read_earlier, [&](ValueId other) { return other == input; });
    });
    for (const Node* node : all) {
      for (const Tensor& result : node->outputs()) {
        if (kept.erase(result) == 0) continue;
        code_.line(step_.write(result), "[group] = ", of_group_.at(result), ';');
        allow_in_place(read_by_group_, result);
      }
    }
  }

  template <class T>
  static std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

  void allow_in_place(const Tensors& inputs, const Tensor& result) {
    for (const Tensor& input : inputs) {
      if (elements_of(input) == elements_of(result) && size_of(input.dtype()) == size_of(result.dtype()))
        step_.allow_in_place(step_.read(input), step_.write(result));
    }
  }

  // The values of an element.

  void write_pass(int pass) {
    Nodes reductions = nodes_.reductions;
    std::erase_if(reductions, [&](const Node* node) { return nodes_.pass.at(node->output(0)) != pass + 1; });
    const Tensors stored = pass == nodes_.last_pass ? nodes_.stored : Tensors();
    std::set<ValueId> needed(stored.begin(), stored.end());
    for (const Node* node : reductions) {
      needed.insert(node->inputs[0]);
      code_.line("Folds<", fold_type(*node, true), ", Grid::kFolds> folds", number_of(*node), ';');
    }
    for (const Node* node : std::views::reverse(nodes_.of_elements)) {
      if (needed.contains(node->output(0))) needed.insert(node->inputs.begin(), node->inputs.end());
    }

    code_.line("if (has_group) {");
    Names names = load_operands(needed);
    for_each_pack();
    compute_pack(names, needed, reductions, stored);
    code_.line('}').line('}').line('}');
    for (const Node* node : reductions) {
      code_.line("auto ", total_of(*node), " = Grid::gather(folds", number_of(*node), ");");
      name_results(*node);
    }
  }

  void for_each_pack() {
    code_.line("#pragma unroll");
    code_.line("for (int turn = 0; turn < ", grid_.depth, "; ++turn) {");
    code_.line("const Index term = first + turn * stride;");
    code_.line("if (term >= terms) continue;");
  }

  /// Opens the loop over the terms. A thread loads several packs before it stores any, so that the loads
  /// overlap although an output may take the memory of an input.
  Names load_operands(const std::set<ValueId>& needed) {
    Names names = of_group_;
    std::vector<std::string> declarations, loads;
    for (const Tensor& operand : nodes_.shape.operands) {
      if (!needed.contains(operand)) continue;
      const Dims dims = dims_of(operand.shape());
      const std::int64_t width = grid_.varies_in_a_pack(dims) ? grid_.width : 1;
      const std::string pack = cat('v', names_used_++), element = width == 1 ? ".at[0]" : ".at[e]";
      const std::string load =
          code_.text("load<", width, ">(", step_.read(operand), " + ", grid_.offset_in(dims), ");");
      if (grid_.varies_by_term(dims)) {
        declarations.push_back(
            cat("Pack<", type_name(operand.dtype()), ", ", width, "> ", pack, '[', grid_.depth, "];"));
        loads.push_back(cat(pack, "[turn] = ", load));
        names[operand] = cat(pack, "[turn]", element);
      } else {
        if (grid_.terms > 0) code_.line("const auto ", pack, " = ", load);
        names[operand] = grid_.terms > 0 ? pack + element : type_name(operand.dtype()) + "{}";
      }
    }
    code_.line("#pragma unroll 1");
    code_.line("for (Index first = Index(share) * Grid::kTerms + Grid::term(); first < terms; first += ",
               grid_.depth, " * stride) {");
    for (const std::string& line : declarations) code_.line(line);
    for_each_pack();
    for (const std::string& line : loads) code_.line(line);
    code_.line('}');
    return names;
  }

  void compute_pack(Names& names, const std::set<ValueId>& needed, const Nodes& reductions,
                    const Tensors& stored) {
    const auto value_of = [&](const Tensor& tensor) {
      return names.contains(tensor) ? names.at(tensor) : *literal_of(tensor);
    };
    for (std::size_t at = 0; at < stored.size(); ++at)
      code_.line("Pack<", type_name(stored[at].dtype()), ", ", grid_.width, "> result", at, ';');
    code_.line("#pragma unroll");
    code_.line("for (int e = 0; e < ", grid_.width, "; ++e) {");
    for (const Node* node : nodes_.of_elements) {
      if (needed.contains(node->output(0))) names.emplace(node->output(0), apply(*node, value_of));
    }
    for (const Node* node : reductions)
      code_.line("folds", number_of(*node), ".at[", grid_.by_columns() ? 'e' : '0', "].add(",
                 value_of(node->inputs[0]), ");");
    for (std::size_t at = 0; at < stored.size(); ++at)
      code_.line("result", at, ".at[e] = ", value_of(stored[at]), ';');
    code_.line('}');
    for (std::size_t at = 0; at < stored.size(); ++at) {
      code_.line("store(", step_.write(stored[at]), " + ", grid_.offset_in(*group_.domain), ", result", at,
                 ");");
      allow_in_place(nodes_.shape.operands, stored[at]);
    }
  }

  StepBuilder& step_;
  const StepGroup& group_;
  LoopNodes nodes_;
  LoopGrid grid_;
  Code code_;
  int names_used_ = 0;
  Names of_group_;
  Tensors read_by_group_;  ///< the inputs of which a group's thread reads its own element alone
};

}  // namespace

void loop(StepBuilder& step, const StepGroup& group) { LoopWriter(step, group).write(); }

}  // namespace lockstep::detail::inline libaccel::cuda
