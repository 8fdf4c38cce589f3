#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lockstep/detail/column_encoding.h"
#include "lockstep/feature_columns.h"

namespace lockstep::detail::inline libestimators {

/// A feature column: its rule for the input pipeline, and what the graph does after it.
struct ColumnDefinition {
  std::string name;
  EncodingRule rule;
  std::function<Tensor(const Tensor&)> normalizer_fn;
  std::optional<columns::EmbeddingOptions> embedding;
  std::string shared_table;

  /// What it needs learned: its values or ids, and then any weights for those ids.
  std::vector<ColumnEncoding> encodings() const;
};

/// In the order given. A name that is taken gets a number.
std::vector<ColumnDefinition> uniquely_named(const std::vector<FeatureColumn>& columns);

}  // namespace lockstep::detail::inline libestimators
