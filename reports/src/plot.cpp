#include "plot.h"

#include <algorithm>
#include <set>

#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libreports {
namespace {

/// Graphviz reads escapes and entities even between quotes.
std::string label(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) {
    for (const char letter : line) {
      if (letter == '\\' || letter == '"') text += '\\';
      text += letter == '&'                              ? "&amp;"
              : static_cast<unsigned char>(letter) < ' ' ? " "
                                                         : std::string(1, letter);
    }
    text += "\\n";
  }
  return cat("label=\"", text, '"');
}

struct Cluster {
  std::string name, boxes;
  std::vector<Cluster> children;

  Cluster& at(std::string_view path) {
    if (path.empty()) return *this;
    const std::string_view first = path.substr(0, path.find('/'));
    auto child = std::ranges::find(children, first, &Cluster::name);
    if (child == children.end()) child = children.insert(child, Cluster{.name = std::string(first)});
    return child->at(path.substr(std::min(path.size(), first.size() + 1)));
  }

  std::string text(int& count) const {
    std::string result = boxes;
    for (const Cluster& child : children) {
      result += cat("subgraph cluster_", count++, " {\n", label({child.name}), '\n');
      result += child.text(count) + "}\n";
    }
    return result;
  }
};

class Plot {
 public:
  /// A layer that holds others is the box around them. One without a node, as dropout in predict, is omitted.
  Plot(const Graph& graph, const std::vector<LayerRecord>& layers) {
    std::set<std::string> with_nodes;
    for (const NodePtr& node : graph.nodes()) with_nodes.insert(node->origin.layer);
    for (const LayerRecord& layer : layers) {
      const auto is_inside = [&](const LayerRecord& other) {
        return other.path.starts_with(layer.path + '/');
      };
      if (!with_nodes.contains(layer.path) || std::ranges::any_of(layers, is_inside)) continue;
      const std::size_t slash = layer.path.rfind('/');
      const std::string name = layer.path.substr(slash + 1);
      std::vector<std::string> lines = {name.starts_with(layer.type) ? name : cat(name, ": ", layer.type),
                                        to_string(layer.output)};
      if (const std::int64_t count = layer.trainable_parameters + layer.other_parameters; count > 0)
        lines.push_back(counted(count, "parameter"));
      layers_[layer.path] =
          add_box(slash == std::string::npos ? "" : layer.path.substr(0, slash), label(lines));
    }
  }

  /// Follows the values forwards through whatever lies between two layers. It skips gradients and updates.
  void connect(const Graph& graph) {
    std::map<const Node*, std::set<int>> sources;
    for (const NodePtr& node : graph.nodes()) {
      std::set<int>& own = sources[node.get()];
      if (node->origin.backward || is_assignment(*node)) continue;
      if (const auto* input = node->op_as<Input>(); input != nullptr && input->key.starts_with(kFeatures)) {
        const std::string name = input->key.substr(kFeatures.size());
        own = {add_box("", label({name, to_string(input->type)}) + " fillcolor=\"#fdebd3\"")};
      }
      for (const Tensor& x : node->inputs)
        own.insert(sources[&Node::of(x)].begin(), sources[&Node::of(x)].end());
      const auto layer = layers_.find(node->origin.layer);
      if (layer == layers_.end() || node->op_as<StoredValue>() != nullptr) continue;
      const int box = layer->second;
      for (const int source : own) {
        if (source != box) arrows_.emplace(source, box);
      }
      own = {box};
    }
  }

  std::string text() const {
    int clusters = 0;
    std::string dot = R"(digraph model {
graph [fontname="sans-serif" fontsize=12 labeljust=l style=rounded color="#9aa5b1" ranksep=0.3 newrank=true]
node [fontname="sans-serif" fontsize=11 shape=box style="rounded,filled" color="#52606d" fillcolor="#e3effc"]
edge [color="#52606d" arrowsize=0.7]
)" + root_.text(clusters);
    for (const auto& [from, to] : arrows_) dot += cat('n', from, " -> n", to, '\n');
    return dot + "}\n";
  }

 private:
  static constexpr std::string_view kFeatures = "features/";

  int add_box(std::string_view scope, const std::string& attributes) {
    root_.at(scope).boxes += cat('n', boxes_, " [", attributes, "]\n");
    return boxes_++;
  }

  Cluster root_;
  int boxes_ = 0;
  std::map<std::string, int> layers_;
  std::set<std::pair<int, int>> arrows_;
};

}  // namespace

std::string plot_of(const Graph& graph, const std::vector<LayerRecord>& layers) {
  Plot plot(graph, layers);
  plot.connect(graph);
  return plot.text();
}

}  // namespace lockstep::detail::inline libreports
