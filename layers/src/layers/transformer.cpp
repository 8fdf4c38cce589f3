#include "lockstep/layers/transformer.h"

#include <algorithm>
#include <cmath>

#include "layers/layer.h"
#include "lockstep/detail/elementary.h"
#include "lockstep/layers/attention.h"
#include "lockstep/layers/basic.h"
#include "lockstep/layers/normalization.h"

namespace lockstep::layers {
namespace {

using detail::cat;
using detail::reject;

Tensor table_of(const Scope& scope, const std::string& embedding) {
  const std::vector<Variable> variables = scope.root().variables();
  for (const std::string& path : {cat(scope.path(), '/', embedding), embedding}) {
    const auto found = std::ranges::find(variables, path + "/embeddings", &Variable::name);
    if (found != variables.end()) return found->value();
  }
  constexpr std::string_view kEnding = "/embeddings";
  std::vector<std::string> known;
  for (const Variable& variable : variables) {
    if (variable.name().ends_with(kEnding))
      known.push_back(variable.name().substr(0, variable.name().size() - kEnding.size()));
  }
  reject("no earlier embedding is called '", embedding, "'; ", detail::suggest(embedding, known));
}

Tensor self_attention(const Scope& block, const Tensor& x, const TransformerBlockOptions& options) {
  return multi_head_attention(block, {.query = x, .value = x, .value_mask = options.mask},
                              {.num_heads = options.num_heads,
                               .key_dim = x.dim(-1).size() / options.num_heads,
                               .dropout = options.dropout,
                               .use_bias = options.use_bias,
                               .use_causal_mask = options.use_causal_mask,
                               .rotary = options.rotary,
                               .blind_queries_average = !options.mask,  // else left padding would see ahead
                               .kernel_initializer = options.kernel_initializer,
                               .kernel_regularizer = options.kernel_regularizer,
                               .name = "attention"})
      .output;
}

Tensor feed_forward(const Scope& block, const Tensor& x, const TransformerBlockOptions& options) {
  const std::int64_t features = x.dim(-1).size();
  DenseOptions layer{.units = options.hidden_units == 0 ? 4 * features : options.hidden_units,
                     .activation = options.activation,
                     .use_bias = options.use_bias,
                     .kernel_initializer = options.kernel_initializer,
                     .kernel_regularizer = options.kernel_regularizer,
                     .name = "hidden"};
  const Tensor hidden = dense(block, x, layer);
  layer.units = features;
  layer.activation = {};
  layer.name = "output";
  return dense(block, hidden, layer);
}

}  // namespace

Tensor learned_positions(const Scope& scope, const Tensor& x, const LearnedPositionsOptions& options) {
  return detail::layer(scope, "learned_positions", options.name, [&](const Scope& own) {
    detail::require_rank(x, 3, "[batch, time, features]");
    const std::int64_t length = x.dim(1).size();
    const std::int64_t most = options.max_length == 0 ? length : options.max_length;
    if (length > most) reject("expected at most max_length, ", most, ", steps, found ", length);
    const Tensor table = detail::weight(own, "positions", {most, x.dim(2)}, options.embeddings_initializer,
                                        options.embeddings_regularizer);
    return cast(x, own.float_type()) + slice(table, 0, 0, length);
  });
}

Tensor rotary_positions(const Tensor& x, double base) {
  if (x.rank() < 3 || x.dim(-1).size() % 2 != 0 || !(base > 0)) {
    reject("rotary positions need a positive base and [batch, time, ..., an even number of features], found ",
           base, " and ", x.shape());
  }
  const std::int64_t length = x.dim(1).size(), half = x.dim(-1).size() / 2;
  Dims dims(x.rank() - 1, 1);
  dims.front() = length;
  dims.back() = 2 * half;
  Array cosines(x.dtype(), dims), sines(x.dtype(), dims);
  for (std::int64_t at = 0; at < half; ++at) {
    const double rate = detail::elementary::exp(-detail::elementary::log(base) * static_cast<double>(at) /
                                                static_cast<double>(half));
    for (std::int64_t time = 0; time < length; ++time) {
      const auto [sine, cosine] = detail::elementary::sincos(static_cast<double>(time) * rate);
      for (const std::int64_t side : {0, 1}) {
        cosines.set((2 * time + side) * half + at, cosine);
        sines.set((2 * time + side) * half + at, side == 0 ? -sine : sine);
      }
    }
  }
  return x * constant(std::move(cosines)) + roll(x, half, -1) * constant(std::move(sines));
}

Tensor tied_embedding(const Scope& scope, const Tensor& x, const TiedEmbeddingOptions& options) {
  return detail::layer(scope, "tied_embedding", options.name, [&](const Scope& own) {
    const Tensor table = table_of(scope, options.embedding);
    if (detail::channels_of(x) != table.dim(1))
      reject("expected the embedding's ", table.dim(1), " features, found ", x.shape());
    return matmul(cast(x, own.float_type()), table, false, true);
  });
}

Tensor transformer_block(const Scope& scope, const Tensor& x, const TransformerBlockOptions& options) {
  return detail::layer(scope, "transformer_block", options.name, [&](const Scope& own) {
    detail::require_rank(x, 3, "[batch, time, features]");
    if (options.num_heads < 1 || x.dim(-1).size() % options.num_heads != 0)
      reject("expected num_heads that divide the ", x.dim(-1), " features, found ", options.num_heads);
    const auto residual = [&](const Tensor& input, const char* norm_name, decltype(feed_forward) part) {
      const auto norm = [&](const Tensor& value) {
        return options.norm == BlockNorm::rms
                   ? rms_norm(own, value, {.epsilon = options.epsilon, .name = norm_name})
                   : layer_norm(own, value,
                                {.epsilon = options.epsilon, .center = options.use_bias, .name = norm_name});
      };
      const Tensor change = part(own, options.norm_first ? norm(input) : input, options);
      const Tensor total = input + detail::training_dropout(own, change, options.dropout);
      return options.norm_first ? total : norm(total);
    };
    return residual(residual(cast(x, own.float_type()), "attention_norm", self_attention), "hidden_norm",
                    feed_forward);
  });
}

}  // namespace lockstep::layers
