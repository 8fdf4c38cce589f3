// After Gorishniy, Rubachev and Babenko, "On Embeddings for Numerical Features in Tabular Deep Learning".

#include "dnn/number_embedding.h"

#include <map>
#include <numbers>

#include "dnn/separate_dense.h"
#include "lockstep/detail/column_encoding.h"
#include "lockstep/detail/shapes.h"
#include "lockstep/detail/trace.h"
#include "lockstep/layers.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libestimators {
namespace {

Tensor row_of(const std::vector<double>& values, DType dtype) {
  return constant(Array({std::ssize(values)}, values).cast(dtype));
}

/// [batch, numbers], from 0 to 1. Empty if there are none.
Tensor ranks(const Features& features, DType dtype) {
  std::map<std::string, const ColumnEncoding*> ranked;
  for (const auto& encoding : features.encodings()) {
    if (encoding->rule.kind == EncodingRule::Kind::number && encoding->rule.quantiles)
      ranked[encoding->name] = encoding.get();
  }
  if (ranked.empty()) return {};
  Tensors parts;
  std::vector<double> spreads, centers;
  for (const auto& [name, encoding] : ranked) {
    parts.push_back(slice(features[name], 1, 0, std::ssize(encoding->scales)));  // the marks of gaps follow
    for (const NumberScale& scale : encoding->scales) {
      // Too few rows give no quantiles, and the number is then standardised: two deviations each way.
      spreads.push_back(scale.knots.empty() ? 0.25 : scale.spread);
      centers.push_back(scale.knots.empty() ? 0.5 : scale.center);
    }
  }
  return cast(concat(parts, 1), dtype) * row_of(spreads, dtype) + row_of(centers, dtype);
}

/// How far each rank fills each bin.
Tensor filled_bins(const Tensor& ranks, std::int64_t bins) {
  const Tensor starts = constant(Array({bins}, first_axes(bins)).cast(ranks.dtype()));
  return clip(expand_dims(ranks, 2) * static_cast<double>(bins) - starts, 0, 1);
}

Tensor waves(const Scope& scope, const Tensor& ranks, const NumberEmbedding& options) {
  const Variable frequencies =
      scope.variable("frequencies", {ranks.dim(1).size(), options.frequencies},
                     {.initializer = initializers::truncated_normal(0, options.frequency_scale)});
  const Tensor angles = expand_dims(ranks * (2 * std::numbers::pi), 2) * frequencies.value();
  return concat({cos(angles), sin(angles)}, 2);
}

}  // namespace

Tensor embed_numbers(const Scope& scope, const Features& features, const NumberEmbedding& options) {
  const Scope own = scope.in("number_embedding");
  const OriginGuard origin(origin_in(own));
  const Tensor x = ranks(features, own.float_type());
  if (!x) return {};
  Tensor result = layers::flatten(
      options.type == NumberEmbedding::Type::periodic
          ? relu(separate_dense(own, waves(own, x, options), options.dimension, true))
          : separate_dense(own, filled_bins(x, options.bins) - 0.5, options.dimension, false));
  Trace::of(own).record_layer(own, "number_embedding", result);
  return result;
}

}  // namespace lockstep::detail::inline libestimators
