#include "gan/loss_terms.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "lockstep/detail/graph.h"
#include "lockstep/detail/text.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libestimators {

void require_weights(std::initializer_list<std::pair<const char*, double>> weights) {
  for (const auto& [name, value] : weights) {
    if (!(value >= 0 && std::isfinite(value))) reject("expected 0 or more for ", name, ", found ", value);
  }
}

void require_share(const char* name, double value) {
  if (!(value >= 0 && value < 1)) reject("expected a ", name, " in [0, 1), found ", value);
}

void check_loss_terms(const std::vector<LossTerm>& terms) {
  std::set<std::string> names;
  for (const LossTerm& term : terms) {
    if (term.name.empty() || !term.value) reject("a loss term needs a name and a function");
    if (!names.insert(term.name).second) reject("two loss terms are named '", term.name, "'");
    require_weights({{"a loss term's weight", term.weight}});
  }
}

Tensor with_loss_terms(const Scope& root, Tensor loss, const std::vector<LossTerm>& terms,
                       LossTerm::Network network, const GanSamples& samples) {
  for (const LossTerm& term : terms) {
    if (term.network != network) continue;
    const Tensor value = located(cat("the loss term '", term.name, '\''), [&] {
      const Tensor own = term.value(root.in("loss_terms", Reuse::automatic).in(term.name).frozen(), samples);
      if (network == LossTerm::Network::generator &&
          std::ranges::none_of(ancestors({own}), [&](const NodePtr& node) {
            return node.get() == &Node::of(samples.generated);
          }))
        reject("it would do nothing, since it does not read `generated`");
      return mean(cast(own, loss.dtype()));
    });
    add_summary(root.in("loss_terms"), term.name, Summary::scalar(value));
    loss = loss + value * term.weight;
  }
  return loss;
}

}  // namespace lockstep::detail::inline libestimators
