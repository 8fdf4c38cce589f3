#include "lockstep/detail/setting.h"

#include <algorithm>
#include <variant>

#include "settings/scalars.h"

namespace lockstep::detail::inline libbase {
namespace {

using Items = std::vector<Setting>;
using Entries = std::vector<Setting::Entry>;

template <class T>
T parsed(const Setting& setting, std::optional<T> (*parse)(std::string_view), std::string_view expected) {
  const std::optional<T> value = setting.is_scalar() ? parse(setting.text()) : std::nullopt;
  if (!value) setting.reject("found ", setting.summary(), ", expected ", expected);
  return *value;
}

template <class Value>
std::vector<std::decay_t<Value>> each(const Setting& list, Value (Setting::*read)() const) {
  if (list.is_scalar()) return {(list.*read)()};
  std::vector<std::decay_t<Value>> values;
  for (const Setting& item : list.items()) values.push_back((item.*read)());
  return values;
}

}  // namespace

Place Place::child(std::string_view name) const {
  return {source, cat(key, key.empty() ? "" : ".", name), folder};
}

Place Place::item(std::size_t index) const { return {source, cat(key, '[', index, ']'), folder}; }

struct Setting::Contents {
  std::variant<std::string, Items, Entries> value;
};

Setting::Setting(Contents contents, Place place)
    : contents_(std::make_shared<const Contents>(std::move(contents))), place_(std::move(place)) {}

Setting Setting::null(Place place) {
  Setting setting;
  setting.place_ = std::move(place);
  return setting;
}

Setting Setting::scalar(std::string text, Place place) { return {{std::move(text)}, std::move(place)}; }
Setting Setting::list(Items items, Place place) { return {{std::move(items)}, std::move(place)}; }
Setting Setting::list_of(const std::vector<std::string>& texts) {
  std::vector<Setting> items;
  items.reserve(texts.size());
  for (const std::string& text : texts) items.push_back(scalar(text));
  return list(std::move(items));
}

Setting Setting::map(Entries entries, Place place) { return {{std::move(entries)}, std::move(place)}; }

bool Setting::is_scalar() const { return contents_ && std::holds_alternative<std::string>(contents_->value); }
bool Setting::is_list() const { return contents_ && std::holds_alternative<Items>(contents_->value); }
bool Setting::is_map() const { return contents_ && std::holds_alternative<Entries>(contents_->value); }

Setting Setting::operator[](std::string_view key) const {
  const auto found = std::ranges::find(entries(), key, &Entry::first);
  return found != entries().end() ? found->second : null(place_.child(key));
}

const Items& Setting::items() const {
  static const Items kNone;
  if (!contents_) return kNone;
  if (!is_list()) reject("found ", summary(), ", expected a list");
  return std::get<Items>(contents_->value);
}

const Entries& Setting::entries() const {
  static const Entries kNone;
  if (!contents_) return kNone;
  if (!is_map()) reject("found ", summary(), ", expected a map");
  return std::get<Entries>(contents_->value);
}

const std::string& Setting::text() const {
  if (!is_scalar()) reject("found ", summary(), ", expected text");
  return std::get<std::string>(contents_->value);
}

std::int64_t Setting::integer() const { return parsed(*this, parse_integer, "an integer"); }
double Setting::number() const { return parsed(*this, parse_number, "a number"); }
bool Setting::boolean() const { return parsed(*this, parse_boolean, "true or false"); }

std::vector<std::int64_t> Setting::integers() const { return each(*this, &Setting::integer); }
std::vector<double> Setting::numbers() const { return each(*this, &Setting::number); }
std::vector<std::string> Setting::texts() const { return each(*this, &Setting::text); }

void Setting::set(std::string_view key, Setting value) {
  if (value.where().empty()) value.place_ = place_.child(key);
  Entries changed = entries();
  if (const auto found = std::ranges::find(changed, key, &Entry::first); found != changed.end()) {
    found->second = std::move(value);
  } else {
    changed.emplace_back(key, std::move(value));
  }
  *this = map(std::move(changed), place_);
}

void Setting::erase(std::string_view key) {
  Entries kept = entries();
  if (std::erase_if(kept, [&](const Entry& entry) { return entry.first == key; }) > 0) {
    *this = map(std::move(kept), place_);
  }
}

std::string Setting::where() const {
  return cat(place_.source, place_.source.empty() || place_.key.empty() ? "" : ": ", place_.key);
}

std::string Setting::summary() const {
  if (is_list()) return cat("a list of ", counted(std::ssize(items()), "item"));
  if (is_map()) return entries().empty() ? "an empty map" : "a map";
  if (!is_scalar()) return "nothing";

  // The wrong file altogether often reads as one long scalar.
  constexpr std::size_t kLongest = 80;
  const std::string& whole = text();
  std::size_t cut = std::min({whole.size(), whole.find('\n'), kLongest});
  while (cut > 0 && (whole[cut] & 0xC0) == 0x80) --cut;  // Not inside a UTF-8 character.
  return cat('\'', whole.substr(0, cut), cut < whole.size() ? "...'" : "'");
}

bool Setting::operator==(const Setting& other) const {
  if (is_scalar()) return other.is_scalar() && text() == other.text();
  if (is_list()) return other.is_list() && items() == other.items();
  if (!is_map()) return !other;
  const auto in_other = [&](const Entry& entry) {
    return std::ranges::find(other.entries(), entry) != other.entries().end();
  };
  return other.is_map() && entries().size() == other.entries().size() &&
         std::ranges::all_of(entries(), in_other);
}

}  // namespace lockstep::detail::inline libbase
