#include "onnx/raw_columns.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "lockstep/csv_options.h"
#include "lockstep/detail/cells.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/written_numbers.h"

namespace lockstep::detail::inline libinterop::onnx {
namespace {

using Kind = EncodingRule::Kind;

bool reads_one_value(const ColumnEncoding& encoding) {
  const EncodingRule& rule = encoding.rule;
  return encoding.sources.size() == 1 && encoding.sources.front().dims.empty() && rule.separators.empty() &&
         !rule.split_words && rule.bins == 0 && rule.form != EncodingRule::Form::id_weights &&
         encoding.width <= 1;
}

bool reads_number(const ColumnEncoding& encoding) {
  return reads_one_value(encoding) &&
         (encoding.rule.kind == Kind::number || encoding.rule.kind == Kind::bucket);
}

bool has_integer_categories(const ColumnEncoding& encoding) {
  const auto is_integer = [](const std::string& name) {
    const double number = number_in(name);
    return number == std::trunc(number) && !exceeds_double_precision(number);
  };
  return !encoding.matching.by_spelling && std::ranges::all_of(encoding.vocabulary.names(), is_integer);
}

/// "7", "7.0", "7,00" and so on for any of these, since ONNX can match text only by its spelling. Other text
/// gives only itself.
std::vector<std::string> with_zero_fractions(const std::string& text) {
  const std::string whole = text.substr(0, text.find('.'));
  if (std::isnan(plain_number(whole)) || whole.find_first_of("eE") != std::string::npos) return {text};
  std::vector<std::string> forms = {"", ".0", ".00", ".000", ".0000", ".00000", ".000000", ",0", ",00"};
  for (std::string& form : forms) form.insert(0, whole);
  return std::ranges::count(forms, text) > 0 ? forms : std::vector{text};
}

/// The cells that a vocabulary stores as `name`: "1200.0" and "1,200" as "1200", and "1,5" as "1.5".
std::vector<std::string> forms_of_number(const std::string& name) {
  if (std::isnan(number_in(name))) return {};
  std::vector<std::string> forms = with_zero_fractions(name);
  std::string marked = name;
  if (const std::size_t point = name.find('.'); point != std::string::npos) {
    marked[point] = ',';
  } else {
    for (std::size_t end = name.size(); end > 3 && name[end - 4] != '-'; end -= 3)
      marked.insert(end - 3, ",");
  }
  forms.push_back(marked);
  return forms;
}

Value doubles(Writer& out, const std::vector<double>& values) {
  return out.constant(Array({std::ssize(values)}, values));
}

/// As NumberScale::rank(): the mean share of each gap between knots that lies below the value.
Value rank_among(Writer& out, const Value& x, const std::vector<double>& knots) {
  if (knots.size() == 1) return out.cast(out.op("GreaterOrEqual", {x, doubles(out, knots)}), DType::float64);
  std::vector<double> gaps(knots.size() - 1);
  for (std::size_t at = 0; at < gaps.size(); ++at) gaps[at] = knots[at + 1] - knots[at];
  const Value shares =
      out.op("Div", {out.op("Sub", {x, doubles(out, {knots.begin(), knots.end() - 1})}), doubles(out, gaps)});
  const Value filled = out.op("Min", {out.op("Max", {shares, doubles(out, {0})}), doubles(out, {1})});
  return out.op("Div", {out.op("ReduceSum", {filled, out.integers({1})}),
                        doubles(out, {static_cast<double>(gaps.size())})});
}

}  // namespace

RawColumns::RawColumns(Writer& out, const OnnxExport& model) : out_(&out) {
  if (model.csv) {
    missing_ = model.csv->missing.value_or(missing_);
    for (const auto& [name, cells] : model.csv->replace) replaced_.insert(name_key(name));
  }
  for (const OnnxExport::Input& input : model.inputs) {
    if (input.encoding && reads_number(*input.encoding))
      is_text_[input.encoding->sources.front().name] = false;
  }
}

Value RawColumns::column(const std::string& name, bool is_text) {
  Value& known = columns_[name];
  if (!known.empty()) return known;
  is_text_[name] = is_text;
  const Value input = is_text ? out_->text_input(name) : out_->input(name, {DType::float64, {Dim::batch()}});
  descriptions_[input] =
      json_line(nlohmann::json{{"kind", is_text ? "raw_category" : "raw_number"}, {"columns", {name}}});
  known = out_->op("Unsqueeze", {input, out_->integers({1})});
  for (const std::string& word : missing_) {
    const double number = number_in(word);
    if (is_text || std::isnan(number)) continue;
    known = out_->op("Where",
                     {out_->op("Equal", {known, doubles(*out_, {number})}), doubles(*out_, {NAN}), known});
  }
  return known;
}

/// With the forms in which Python and spreadsheets write integers and truth values.
std::map<std::string, std::int64_t> RawColumns::spellings_of(const ColumnEncoding& encoding) const {
  std::map<std::string, std::int64_t> spellings = {{"", -1}};
  for (std::int64_t id = 0; const std::string& name : encoding.vocabulary.names()) {
    spellings[name] = id;
    for (const std::string& form : forms_of_number(name)) {
      if (form.find(',') != std::string::npos || encoding.vocabulary.find(form, encoding.matching) == id)
        spellings.emplace(form, id);
    }
    if (const std::optional<double> truth = truth_in(name)) {
      for (const char* word :
           *truth == 1 ? std::array{"true", "True", "TRUE"} : std::array{"false", "False", "FALSE"})
        spellings[word] = id;
    }
    ++id;
  }
  for (const std::string_view word : kPlaceholders) spellings.emplace(word, -1);
  for (const std::string& word : missing_) {
    for (const std::string& form : with_zero_fractions(word)) spellings[form] = -1;
  }
  return spellings;
}

Value RawColumns::number(const ColumnEncoding& encoding) {
  Writer& out = *out_;
  const NumberScale& scale = encoding.scales.front();
  const Value raw = column(encoding.sources.front().name, false);
  const Value is_present = out.op("Equal", {raw, raw});
  Value x = out.op("Where", {is_present, raw, doubles(out, {scale.fill})});
  if (encoding.rule.clip)
    x = out.op("Min", {out.op("Max", {x, doubles(out, {scale.low})}), doubles(out, {scale.high})});
  if (!scale.knots.empty()) x = rank_among(out, x, scale.knots);
  x = out.cast(
      out.op("Div", {out.op("Sub", {x, doubles(out, {scale.center})}), doubles(out, {scale.spread})}),
      DType::float32);
  if (!encoding.rule.mark_missing) return x;
  return out.op("Concat", {x, out.cast(out.op("Not", {is_present}), DType::float32)}, {{"axis", 1}});
}

Value RawColumns::bucket(const ColumnEncoding& encoding) {
  Writer& out = *out_;
  const Value raw = column(encoding.sources.front().name, false);
  const Value passed =
      out.cast(out.op("GreaterOrEqual", {raw, doubles(out, encoding.rule.boundaries)}), DType::int64);
  return out.op("Where", {out.op("Equal", {raw, raw}), out.op("ReduceSum", {passed, out.integers({1})}),
                          out.scalar(-1)});
}

std::optional<Value> RawColumns::vocabulary_id(const ColumnEncoding& encoding) {
  Writer& out = *out_;
  const data::Column& source = encoding.sources.front();
  const auto settled = is_text_.find(source.name);
  const bool has_integers = has_integer_categories(encoding);
  const bool is_text = settled != is_text_.end() ? settled->second : source.is_text;
  if (encoding.rule.oov_buckets > 1 || encoding.vocabulary.empty() || (!is_text && !has_integers))
    return std::nullopt;

  const std::vector<std::string>& names = encoding.vocabulary.names();
  const std::int64_t unknown =
      encoding.rule.oov_buckets == 1 ? std::ssize(names) : encoding.rule.default_id.value_or(-1);
  const Value raw = column(source.name, is_text);
  Dims ids = first_axes(std::ssize(names));
  if (is_text) {
    std::vector<std::string> keys;
    ids.clear();
    for (const auto& [key, id] : spellings_of(encoding)) {
      keys.push_back(key);
      ids.push_back(id);
    }
    return out.label_encoder(raw, {"keys_strings", keys}, ids, unknown);
  }
  Dims keys(names.size());
  std::ranges::transform(names, keys.begin(),
                         [](const std::string& name) { return std::llround(number_in(name)); });
  const Value whole = out.cast(raw, DType::int64);
  const Value id = out.op("Where", {out.op("Equal", {out.cast(whole, DType::float64), raw}),
                                    out.label_encoder(whole, {"keys_int64s", keys}, ids, unknown),
                                    out.scalar(static_cast<double>(unknown))});
  return out.op("Where", {out.op("Equal", {raw, raw}), id, out.scalar(-1)});
}

std::optional<Value> RawColumns::encode(const ColumnEncoding& encoding) {
  const EncodingRule& rule = encoding.rule;
  if (!reads_one_value(encoding) || replaced_.contains(name_key(encoding.sources.front().name)))
    return std::nullopt;
  out_->set_layer("features/" + encoding.name);
  if (rule.kind == Kind::number) return number(encoding);
  const std::optional<Value> id = rule.kind == Kind::bucket       ? bucket(encoding)
                                  : rule.kind == Kind::vocabulary ? vocabulary_id(encoding)
                                                                  : std::nullopt;
  if (!id) return std::nullopt;
  if (rule.form == EncodingRule::Form::ids) return out_->cast(*id, DType::int32);
  return out_->cast(out_->op("Equal", {*id, out_->integers(first_axes(encoding.id_count()))}),
                    DType::float32);
}

}  // namespace lockstep::detail::inline libinterop::onnx
