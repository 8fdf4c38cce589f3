#include "job/column_settings.h"

#include <algorithm>

#include "lockstep/detail/registries.h"

namespace lockstep::detail {
namespace {

using columns::EmbeddingOptions;
using schema::Fields;
using schema::optional;
using schema::required;

Schema positive() { return schema::integer().at_least(1); }
Schema boundaries() { return schema::list(schema::number()).sized(1); }
schema::Field key() { return required("key", schema::text(), "The column to read."); }
schema::Field flag(std::string name, std::string doc) {
  return optional(std::move(name), schema::boolean(), std::move(doc));
}

Fields operator+(Fields first, const Fields& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Fields category_fields() {
  return {optional("vocabulary", schema::list(schema::text()).sized(1),
                   "The values. The default is to learn them."),
          optional("vocabulary_file", schema::path(), "The values, one per line."),
          optional("hash_buckets", positive(), "Hashes the values to this many ids."),
          optional("num_buckets", positive(), "The values are ids below this number."),
          optional("boundaries", boundaries(), "The values are numbers, and these cut them into buckets."),
          optional("default_value", schema::integer().at_least(-1), "The id of an unknown value."),
          optional("num_oov_buckets", schema::integer().at_least(0),
                   "Further ids, to which unknown values are hashed."),
          optional("vocabulary_size", positive(), "Keeps the first, or the most frequent, values."),
          optional("min_count", positive(), "The training rows that a value needs to be learned."),
          optional("separator", schema::text(), "The characters between the values of one cell."),
          flag("words", "Whether the values are the words of a text."),
          optional("weight_key", schema::text(), "A column with a weight for each value.")};
}

Fields key_or_cross_fields() {
  const Schema part = schema::either({schema::text(), schema::record(Fields{key()} + category_fields())});
  return Fields{optional("key", schema::text(), "The column to read."),
                optional("cross", schema::list(part).sized(2),
                         "In place of key, columns whose combinations are hashed."),
                optional("hash_key", schema::integer(), "Picks another hash for a cross.")} +
         category_fields();
}

schema::Field combiner() {
  return optional(
      "combiner", schema::choice({"sum", "mean", "sqrtn"}),
      "How a row's values are joined. The default is sum for an indicator, and mean for an embedding.");
}

Fields embedding_fields() {
  return {
      required("dimension", positive(), "The length of a vector."),
      combiner(),
      optional("initializer", initializer_schema(),
               "The default is a truncated normal of 1 / sqrt(dimension)."),
      optional("max_norm", schema::number().above(0), "Longer vectors are scaled down to it."),
      flag("trainable", "The default is true."),
      flag("partitioned", "Spreads the table's rows over the ranks."),
      optional("max_values", positive(), "The most values in a row. The default follows the training rows.")};
}

bool is_set(const Setting& flag) { return flag && flag.boolean(); }
std::optional<std::int64_t> integer_in(const Setting& s) {
  return s ? std::optional(s.integer()) : std::nullopt;
}
std::optional<double> number_in(const Setting& s) { return s ? std::optional(s.number()) : std::nullopt; }

std::vector<double> numbers_in(const Setting& list) {
  std::vector<double> numbers;
  for (const Setting& item : list.items()) numbers.push_back(item.number());
  return numbers;
}

/// Rejects the category fields that `way` of numbering has no use for.
void allow_only(const Setting& s, std::string_view way, std::initializer_list<std::string_view> allowed) {
  for (const schema::Field& field : category_fields()) {
    const std::string& name = field.name;
    const bool general =
        name == way || name == "weight_key" || (way != "cross" && (name == "separator" || name == "words"));
    if (s[name] && !general && std::ranges::find(allowed, name) == allowed.end())
      reject("'", name, "' does not go with '", way, '\'');
  }
}

CategoricalColumn numbered(const Setting& s, const std::string& key) {
  if (const Setting buckets = s["hash_buckets"]) {
    allow_only(s, "hash_buckets", {});
    return columns::hashed(key, buckets.integer());
  }
  if (const Setting buckets = s["num_buckets"]) {
    allow_only(s, "num_buckets", {"default_value"});
    return columns::identity(key, buckets.integer(), integer_in(s["default_value"]));
  }
  if (s["boundaries"]) {
    allow_only(s, "boundaries", {});
    return columns::bucketized(key, numbers_in(s["boundaries"]));
  }
  const columns::VocabularyOptions options{.default_value = integer_in(s["default_value"]),
                                           .num_oov_buckets = integer_in(s["num_oov_buckets"]).value_or(0),
                                           .vocabulary_size = integer_in(s["vocabulary_size"]).value_or(0),
                                           .min_count = integer_in(s["min_count"]).value_or(1)};
  if (s["vocabulary"] && s["vocabulary_file"]) reject("give vocabulary or vocabulary_file, not both");
  if (s["vocabulary"]) return columns::vocabulary_list(key, s["vocabulary"].texts(), options);
  if (s["vocabulary_file"]) return columns::vocabulary_file(key, s["vocabulary_file"].text(), options);
  return columns::vocabulary(key, options);
}

CategoricalColumn with_weights(const Setting& s, const CategoricalColumn& column) {
  return s["weight_key"] ? columns::weighted(column, s["weight_key"].text()) : column;
}

CategoricalColumn categories(const Setting& s, const std::string& key) {
  CategoricalColumn column = numbered(s, key);
  if (s["separator"] && is_set(s["words"])) reject("give separator or words, not both");
  if (s["separator"]) column = columns::multi_valued(column, s["separator"].text());
  return with_weights(s, is_set(s["words"]) ? columns::words(column) : column);
}

CategoricalColumn key_or_cross(const Setting& s) {
  if (!s["key"] == !s["cross"]) reject("expected key or cross, found ", s["key"] ? "both" : "neither");
  if (s["key"] && s["hash_key"]) reject("hash_key is for a cross");
  if (s["key"]) return categories(s, s["key"].text());
  if (!s["hash_buckets"]) reject("a cross needs hash_buckets");
  allow_only(s, "cross", {"hash_buckets"});
  std::vector<CategoricalColumn> parts;
  const Setting listed = s["cross"];
  for (const Setting& part : listed.items())
    parts.push_back(part.is_map() ? categories(part, part["key"].text()) : CategoricalColumn(part.text()));
  return with_weights(
      s, columns::crossed(parts, s["hash_buckets"].integer(), integer_in(s["hash_key"]).value_or(0)));
}

columns::Combiner combiner_in(const Setting& s, columns::Combiner usual) {
  if (!s["combiner"]) return usual;
  if (s["combiner"].text() == "sum") return columns::Combiner::sum;
  return s["combiner"].text() == "mean" ? columns::Combiner::mean : columns::Combiner::sqrtn;
}

EmbeddingOptions embedding_options(const Setting& s) {
  return {.dimension = s["dimension"].integer(),
          .combiner = combiner_in(s, columns::Combiner::mean),
          .initializer = s["initializer"] ? make_initializer(s["initializer"]) : Initializer(),
          .max_norm = number_in(s["max_norm"]),
          .trainable = !s["trainable"] || s["trainable"].boolean(),
          .partitioned = is_set(s["partitioned"]),
          .max_values = integer_in(s["max_values"]).value_or(0)};
}

using Columns = std::vector<FeatureColumn>;

struct ColumnType {
  schema::Variant schema;
  Columns (*make)(const Setting&);
};

Columns numeric(const Setting& s) {
  return {columns::numeric(s["key"].text(), {.default_value = number_in(s["default_value"]),
                                             .standardize = is_set(s["standardize"]),
                                             .quantiles = is_set(s["quantiles"]),
                                             .clip = is_set(s["clip"]),
                                             .mark_missing = is_set(s["mark_missing"]),
                                             .lenient = is_set(s["lenient"]),
                                             .min_count = integer_in(s["min_count"]).value_or(1)})};
}

Columns date(const Setting& s) {
  return {columns::date(s["key"].text(),
                        {.day_first = s["day_first"] ? std::optional(s["day_first"].boolean()) : std::nullopt,
                         .mark_missing = is_set(s["mark_missing"]),
                         .lenient = is_set(s["lenient"]),
                         .min_count = integer_in(s["min_count"]).value_or(1)})};
}

Columns shared_embedding(const Setting& s) {
  std::vector<CategoricalColumn> parts;
  for (const std::string& key : s["keys"].texts()) parts.push_back(categories(s, key));
  return columns::shared_embeddings(parts, embedding_options(s), s["name"] ? s["name"].text() : "");
}

const std::vector<ColumnType>& column_types() {
  static const schema::Field mark_missing =
      flag("mark_missing", "Adds a number that is 1 where the value is missing.");
  static const schema::Field lenient = flag("lenient", "Takes text that it cannot read for missing.");
  static const schema::Field min_count =
      optional("min_count", positive(), "The model stores no value that fewer training rows have.");
  static const std::vector<ColumnType> types = {
      {{"numeric",
        {key(),
         optional("default_value", schema::number(),
                  "For a missing value. The default is the mean in training."),
         flag("standardize", "Scales to mean 0 and variance 1 in training."),
         flag("quantiles", "Takes the value's rank among those of training, standardised."),
         flag("clip", "Keeps values within the range of training."), mark_missing, lenient, min_count}},
       numeric},
      {{"date",
        {key(), flag("day_first", "Whether 1/2/2024 is in February. The default follows the data."),
         mark_missing, lenient, min_count}},
       date},
      {{"bucketized",
        {key(), required("boundaries", boundaries(), "Where each bucket but the first begins.")}},
       [](const Setting& s) { return Columns{categories(s, s["key"].text())}; }},
      {{"indicator", key_or_cross_fields() + Fields{combiner()}},
       [](const Setting& s) {
         return Columns{columns::indicator(key_or_cross(s), combiner_in(s, columns::Combiner::sum))};
       }},
      {{"embedding", key_or_cross_fields() + embedding_fields()},
       [](const Setting& s) { return Columns{columns::embedding(key_or_cross(s), embedding_options(s))}; }},
      {{"shared_embedding",
        Fields{required("keys", schema::list(schema::text()).sized(1), "The columns that share the table."),
               optional("name", schema::text(), "Of the table's scope.")} +
            category_fields() + embedding_fields()},
       shared_embedding},
  };
  return types;
}

}  // namespace

Schema feature_columns_schema() {
  return schema::list(schema::tagged("type", schema::variants_of(column_types()))).sized(1);
}

std::vector<FeatureColumn> make_feature_columns(const Setting& settings) {
  Columns all;
  for (const Setting& column : settings.items()) {
    const auto make = schema::entry_named(column_types(), column["type"]).make;
    for (FeatureColumn& made : located(column.where(), [&] { return make(column); }))
      all.push_back(std::move(made));
  }
  return all;
}

}  // namespace lockstep::detail
