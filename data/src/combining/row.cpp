#include "lockstep/row.h"

#include <algorithm>
#include <cmath>

#include "lockstep/detail/elementary.h"
#include "lockstep/detail/permutation.h"
#include "lockstep/detail/text.h"
#include "read_settings.h"

namespace lockstep::data {
namespace {

using detail::reject;

/// The place of the value in that role, or the count of values.
std::size_t place_in_role(const std::vector<Row::Value>& values, std::string_view name, bool is_label) {
  const auto matches = [&](const Row::Value& value) {
    return value.name == name && value.is_label == is_label;
  };
  return std::ranges::find_if(values, matches) - values.begin();
}

std::size_t place_in_any_role(const std::vector<Row::Value>& values, std::string_view name) {
  const std::size_t feature = place_in_role(values, name, false);
  return feature < values.size() ? feature : place_in_role(values, name, true);
}

std::size_t required_place(const std::vector<Row::Value>& values, std::string_view name) {
  const std::size_t place = place_in_any_role(values, name);
  if (place == values.size())
    reject("the row has no column '", name, "'; ", detail::suggest(name, detail::names_of(values)));
  return place;
}

Array& array_in(Row::Value& value) {
  if (value.is_text) reject("the column '", value.name, "' is text; read it with Row::text()");
  return value.array;
}

std::uint64_t seed_of_row(std::int64_t row) {
  using detail::threefry;
  const detail::ReadDraws& draws = detail::read_draws;
  const std::uint64_t key = detail::draw_key(draws.training ? "rows" : "fixed rows", draws.seed, draws.epoch);
  return threefry(threefry(threefry(key, draws.variant), draws.function), row);
}

}  // namespace

Array& Row::operator[](std::string_view name) { return array_in(values_[required_place(values_, name)]); }

Array& Row::label(std::string_view name) {
  const std::size_t place = place_in_role(values_, name, true);
  if (place == values_.size()) reject("the row has no label '", name, "'");
  return array_in(values_[place]);
}

const std::string& Row::text(std::string_view name) const {
  const Value& value = values_[required_place(values_, name)];
  if (!value.is_text) reject("the column '", name, "' holds numbers, and no text");
  return value.text;
}

void Row::set(std::string name, Array array) {
  const std::size_t place = place_in_any_role(values_, name);
  if (place == values_.size()) values_.emplace_back();
  values_[place] = {std::move(name), std::move(array), values_[place].is_label};
}

void Row::set_label(std::string name, Array array) {
  const std::size_t place = place_in_role(values_, name, true);
  if (place == values_.size()) values_.emplace_back();
  values_[place] = {std::move(name), std::move(array), true};
}

void Row::erase(std::string_view name) {
  values_.erase(values_.begin() + static_cast<std::ptrdiff_t>(required_place(values_, name)));
}

RowContext::RowContext(std::int64_t row)
    : row_(row),
      epoch_(detail::read_draws.epoch),
      training_(detail::read_draws.training),
      seed_(seed_of_row(row)) {}

std::int64_t RowContext::integer(std::int64_t bound) {
  if (bound < 1) reject("found the bound ", bound, " for a random integer, expected at least 1");
  return detail::random_below(bound, seed_, draws_++);
}

double RowContext::uniform() {
  return static_cast<double>(detail::threefry(seed_, draws_++) >> 11) * 0x1p-53;
}

// Marsaglia's polar method.
double RowContext::normal() {
  while (true) {
    const double x = 2 * uniform() - 1;
    const double y = 2 * uniform() - 1;
    const double square = x * x + y * y;
    if (square > 0 && square < 1) return x * std::sqrt(-2 * detail::elementary::log(square) / square);
  }
}

}  // namespace lockstep::data
