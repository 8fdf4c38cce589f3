// A schema describes valid settings. The same schema validates a job and documents it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lockstep/detail/setting.h"

namespace lockstep::detail::inline libbase {

namespace schema {
struct Field;
}

/// An immutable description of a value, made by the functions in `schema`. Copies are cheap.
class Schema {
 public:
  struct Rules;
  static constexpr std::size_t kAnySize = std::numeric_limits<std::size_t>::max();

  explicit Schema(Rules rules);

  /// Bounds of an integer or a number.
  [[nodiscard]] Schema at_least(double bound) const;
  [[nodiscard]] Schema above(double bound) const;
  [[nodiscard]] Schema at_most(double bound) const;
  [[nodiscard]] Schema below(double bound) const;
  /// Bounds, both inclusive, of the size of a list or a map_of.
  [[nodiscard]] Schema sized(std::size_t min, std::size_t max = kAnySize) const;

  /// Rejects a value that does not fit, else resolves it: keys in the schema's order, nulls dropped, defaults
  /// filled in, paths absolute and scalars canonical. Checking the result again changes nothing.
  Setting check(const Setting& value) const;

  /// The key `name` of a map that this schema accepts. Null if there is none, as in a map_of.
  const schema::Field* field(const Setting& map, std::string_view name) const;
  /// The schema of a list's items or of a map_of's values. Null for any other kind.
  const Schema* element() const;

  const Rules& rules() const { return *rules_; }
  /// Describes the valid values: "an integer of at least 1".
  std::string expectation() const;

 private:
  std::shared_ptr<const Rules> rules_;
};

namespace schema {

enum class Kind : std::uint8_t {
  integer,
  number,
  boolean,
  text,
  path,
  choice,
  list,
  map_of,
  record,
  tagged,
  either
};

struct Bound {
  double value;
  bool inclusive;
};

/// What a new value of a key does to a model that has been trained already.
enum class Effect : std::uint8_t {
  meaning,   ///< the model would compute something else from its weights, so a resume refuses the change
  training,  ///< further steps lead to other weights, so a resume logs the change
  none,      ///< it only changes where or how fast the model runs, or what is reported
};

struct Field {
  std::string name;
  Schema schema;
  std::string doc;
  bool required = false;
  Setting default_value;              ///< Null if it has none.
  std::optional<Effect> effect = {};  ///< If unset, the enclosing key's effect applies.

  Field& affects(Effect what) {
    effect = what;
    return *this;
  }
};
using Fields = std::vector<Field>;

/// The fields that go with one value of a tag.
struct Variant {
  std::string name;
  Fields fields;
  std::string doc;
};

Schema integer();
/// An integer of at least 1.
inline Schema positive() { return integer().at_least(1); }
Schema number();
Schema boolean();
Schema text();
Schema path();
/// A path, or else a model's name on a hub: OWNER/NAME, where there is no such file or folder.
Schema path_or_hub_name();
Schema choice(std::vector<std::string> words);
Schema list(Schema item);
/// A map whose keys are the user's own.
Schema map_of(Schema value);
Schema record(Fields fields);
/// A record whose key `tag` names a variant. A variant's field hides a common one of the same name.
Schema tagged(std::string tag, std::vector<Variant> variants, Fields common = {});
/// Accepts any of the alternatives, chosen by the value's form. Among scalars or lists, the first that
/// accepts the value wins. Among maps, one whose tag is present wins, else the best match of keys.
Schema either(std::vector<Schema> alternatives);

/// One value, or a list of at least one.
inline Schema one_or_more(const Schema& item) { return either({item, list(item).sized(1)}); }

Field required(std::string name, Schema schema, std::string doc);
Field optional(std::string name, Schema schema, std::string doc);
/// `default_text` is a scalar, a flat list such as "[1, 1]", or "{}", which a record fills with its defaults.
Field defaulted(std::string name, Schema schema, std::string_view default_text, std::string doc);

/// The variants of a registry: a list of entries that each have a `schema` and the code that reads it.
template <class Entry>
std::vector<Variant> variants_of(const std::vector<Entry>& registry) {
  std::vector<Variant> variants;
  variants.reserve(registry.size());
  for (const Entry& entry : registry) variants.push_back(entry.schema);
  return variants;
}

template <class Entry>
const Entry& entry_named(const std::vector<Entry>& registry, const Setting& tag) {
  for (const Entry& entry : registry) {
    if (entry.schema.name == tag.text()) return entry;
  }
  tag.reject("'", tag.text(), "' is unknown");
}

}  // namespace schema

struct Schema::Rules {
  schema::Kind kind;
  std::optional<schema::Bound> lower;
  std::optional<schema::Bound> upper;
  std::size_t min_size = 0;
  std::size_t max_size = kAnySize;
  std::vector<std::string> words;  ///< For a choice.
  std::optional<Schema> element;   ///< For a list or a map_of.
  schema::Fields fields;           ///< A record's fields, or the fields common to all variants.
  std::string tag;
  std::vector<schema::Variant> variants;
  std::vector<Schema> alternatives;
  bool takes_hub_name = false;  ///< For a path.

  /// Every field of a tagged record of this variant: the tag, the variant's own, then the common ones.
  schema::Fields fields_of(const schema::Variant& variant) const;
};

}  // namespace lockstep::detail::inline libbase
