// Keys that stand for the members of an options struct. One function states each key once, and gives both the
// schema and the reading:
//
//   void bind(Keys& keys, EarlyStopping& options) {
//     keys.defaulted("patience", options.patience, schema::integer().at_least(1), "Evaluations to wait.");
//   }
//   schema::record(fields_of(bind));
//   const EarlyStopping options = read_keys(job["eval"]["early_stopping"], bind);
#pragma once

#include <algorithm>
#include <filesystem>
#include <map>

#include "lockstep/detail/schema.h"

namespace lockstep::detail::inline libbase {

/// Reads a checked value into a member of any usual type. An enum has the order of its schema's words.
struct ReadValue {
  void operator()(const Setting& value, bool& member) const { member = value.boolean(); }
  void operator()(const Setting& value, std::int64_t& member) const { member = value.integer(); }
  void operator()(const Setting& value, double& member) const { member = value.number(); }
  void operator()(const Setting& value, std::string& member) const { member = value.text(); }
  void operator()(const Setting& value, std::filesystem::path& member) const { member = value.text(); }

  template <class Enum>
    requires std::is_enum_v<Enum>
  void operator()(const Setting& value, Enum& member) const {
    const std::vector<std::string>& words = schema.rules().words;
    member = static_cast<Enum>(std::ranges::find(words, value.text()) - words.begin());
  }
  template <class T>
  void operator()(const Setting& value, std::optional<T>& member) const {
    (*this)(value, member.emplace());
  }
  template <class T>
  void operator()(const Setting& value, std::vector<T>& member) const {
    member.clear();
    if (value.is_scalar()) return (*this)(value, member.emplace_back());
    for (const Setting& item : value.items()) (*this)(item, member.emplace_back());
  }
  template <class T>
  void operator()(const Setting& value, std::map<std::string, T>& member) const {
    for (const auto& [name, entry] : value.entries()) (*this)(entry, member[name]);
  }

  const Schema& schema;
};

/// Collects the schema of a map's keys, and sets a member for each key that the map has.
class Keys {
 public:
  /// `given` has been checked against the same keys. Without it, no member is set.
  explicit Keys(Setting given = {}) : given_(std::move(given)) {}

  template <class T>
  schema::Field& required(std::string name, T& member, const Schema& schema, std::string doc) {
    return bind(schema::required(std::move(name), schema, std::move(doc)), member);
  }
  /// The member keeps its value if the key is absent.
  template <class T>
  schema::Field& optional(std::string name, T& member, const Schema& schema, std::string doc) {
    return bind(schema::optional(std::move(name), schema, std::move(doc)), member);
  }
  /// The member's value is the default, which the manual shows and a stored job records.
  template <class T>
  schema::Field& defaulted(std::string name, T& member, const Schema& schema, std::string doc) {
    std::string text;
    if constexpr (std::is_enum_v<T>) {
      text = schema.rules().words.at(static_cast<std::size_t>(member));
    } else if constexpr (std::is_same_v<T, bool>) {
      text = member ? "true" : "false";
    } else {
      text = cat(member);
    }
    return bind(schema::defaulted(std::move(name), schema, text, std::move(doc)), member);
  }

  /// Adds a key that no one member stands for, and returns its value.
  Setting add(schema::Field field) { return given_[fields_.emplace_back(std::move(field)).name]; }

  const Setting& given() const { return given_; }
  const schema::Fields& fields() const { return fields_; }
  Schema record() const { return schema::record(fields_); }

 private:
  template <class T>
  schema::Field& bind(schema::Field field, T& member) {
    if (const Setting value = add(std::move(field))) ReadValue{fields_.back().schema}(value, member);
    return fields_.back();
  }

  Setting given_;
  schema::Fields fields_;
};

template <class Options>
schema::Fields fields_of(void (*bind)(Keys&, Options&)) {
  Keys keys;
  Options defaults{};
  bind(keys, defaults);
  return keys.fields();
}

/// Returns `options` with the values that `given` has for the keys.
template <class Options>
Options read_keys(const Setting& given, void (*bind)(Keys&, Options&), Options options = {}) {
  Keys keys(given);
  bind(keys, options);
  return options;
}

}  // namespace lockstep::detail::inline libbase
