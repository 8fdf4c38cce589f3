#include <algorithm>
#include <cmath>
#include <map>

#include "dnn/column_definition.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/trace.h"
#include "lockstep/feature_columns.h"
#include "lockstep/layers.h"

namespace lockstep {
namespace {

using columns::EmbeddingOptions;
using detail::ColumnDefinition;
using detail::ColumnEncoding;

/// In the order in which they are joined.
using Parts = std::map<std::string, Tensor>;

Scope table_scope(const Scope& scope, std::string name, const EmbeddingOptions& options, bool shared) {
  std::ranges::replace(name, '/', '_');
  const Scope own = shared ? scope.in(name, Reuse::automatic) : scope.in(name);
  return options.partitioned ? own.partitioned() : own;
}

/// `vectors` are [batch, ids, dimension] and `weights` [batch, ids].
Tensor combine(const Tensor& vectors, const Tensor& weights, columns::Combiner combiner) {
  Tensor shares = weights;
  if (combiner != columns::Combiner::sum) {
    const Tensor total =
        combiner == columns::Combiner::mean ? sum(weights, {1}, true) : sqrt(sum(square(weights), {1}, true));
    shares = weights / select(equal(total, 0), 1 + total, total);
  }
  const Tensor terms = vectors * expand_dims(shares, 2);
  return terms.dim(1) == Dim(1) ? layers::flatten(terms) : sum(terms, {1});
}

/// `ids` are padded with -1. `weights` may be empty.
Tensor embed(const Scope& scope, const Tensor& ids, const Tensor& weights, std::int64_t id_count,
             const EmbeddingOptions& options) {
  const detail::OriginGuard origin(detail::origin_in(scope));
  const Initializer initializer =
      options.initializer
          ? options.initializer
          : initializers::truncated_normal(0, 1 / std::sqrt(static_cast<double>(options.dimension)));
  const Variable table = scope.variable("embeddings", {id_count, options.dimension},
                                        {.initializer = initializer, .trainable = options.trainable});
  Tensor vectors = gather(table.value(), maximum(ids, 0));
  if (const std::optional<double> limit = options.max_norm)
    vectors = vectors * (*limit / sqrt(maximum(sum(square(vectors), {2}, true), *limit * *limit)));
  Tensor result =
      combine(vectors, cast(weights ? weights : greater(ids, -1), vectors.dtype()), options.combiner);
  detail::Trace::of(scope).record_layer(scope, "embedding", result);
  return result;
}

Parts given_columns(const Scope& scope, const Features& features, const std::vector<FeatureColumn>& given) {
  Parts parts;
  for (const ColumnDefinition& column : detail::uniquely_named(given)) {
    const std::vector<ColumnEncoding> wanted = column.encodings();
    const ColumnEncoding& learned = encoding_for(features.encodings(), wanted.front());
    Tensor& part = parts[column.name] = features[column.name];
    if (column.normalizer_fn) part = column.normalizer_fn(part);
    if (!column.embedding) continue;
    const bool shared = !column.shared_table.empty();
    part = embed(table_scope(scope, shared ? column.shared_table : column.name, *column.embedding, shared),
                 part, wanted.size() > 1 ? features[wanted.back().name] : Tensor(), learned.id_count(),
                 *column.embedding);
  }
  return parts;
}

Parts all_features(const Scope& scope, const Features& features) {
  Parts parts;
  for (const auto& [name, tensor, vocabulary_size] : features) {
    if (vocabulary_size > 0) detail::reject("the input layer takes numbers, but '", name, "' is text");
    const ColumnEncoding* encoding = find_encoding(features.encodings(), name);
    if (encoding && !encoding->chosen) {
      detail::reject("the model was made with the feature column '", name,
                     "', and now has none; restore the earlier settings or use another model_dir");
    }
    parts[name] = tensor;
    if (!encoding || encoding->chosen_dimension == 0) continue;
    const EmbeddingOptions options{.dimension = encoding->chosen_dimension};
    parts[name] = embed(table_scope(scope, name, options, false), tensor, {}, encoding->id_count(), options);
  }
  return parts;
}

}  // namespace

Tensor input_layer(const Scope& scope, const Features& features,
                   const std::vector<FeatureColumn>& feature_columns) {
  const Scope own = scope.in("input_layer");
  Tensors parts;
  for (const auto& [name, part] : feature_columns.empty() ? all_features(own, features)
                                                          : given_columns(own, features, feature_columns)) {
    parts.push_back(layers::flatten(cast(part, scope.float_type())));
  }
  if (parts.empty()) detail::reject("the data has no features");
  return concat(parts, 1);
}

}  // namespace lockstep
