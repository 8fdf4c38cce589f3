#include "formats/signature_format.h"

#include "formats/encoding_format.h"
#include "lockstep/detail/table_encoding.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/tokenizer.h"

namespace lockstep::detail::inline libstore {

void store_input(const ModelInput& input, stored::Model::Input& out) {
  const data::Column& column = input.column;
  out.set_name(column.name);
  out.set_dtype(to_string(column.dtype));
  stored::Shape& row = *out.mutable_row();
  for (const std::int64_t size : column.dims) row.add_dims()->set_factor(size);
  if (const Vocabulary* vocabulary = input.vocabulary()) {
    out.set_is_text(true);
    store_list(vocabulary->words(), out.mutable_words());
  } else if (const auto* tokens = input.encoded_as<TokenEncoding>()) {
    out.set_tokenizer(tokens->tokenizer.definition());
  } else if (const auto* table = input.encoded_as<TableEncoding>()) {
    store_encoding(*table->learned, *out.mutable_encoding());
  } else if (!input.encoded_as<ArrayEncoding>()) {
    fail("the encoding of '", column.name, "' has no stored form");
  }
  out.set_is_label(column.is_label);
  if (column.pixels) {
    out.mutable_pixels()->set_black(column.pixels->black);
    out.mutable_pixels()->set_white(column.pixels->white);
  }
  out.set_pixel_evidence(static_cast<std::uint32_t>(input.pixels));
  out.set_random_crop(column.random_crop);
  if (column.fit) {
    out.mutable_fit()->set_shorter_side(column.fit->shorter_side);
    out.mutable_fit()->set_bicubic(column.fit->bicubic);
    out.mutable_fit()->set_rounds_margin(column.fit->rounds_margin);
  }
  store_list(column.classes, out.mutable_classes());
  if (!input.signs) return;
  stored::Model::Signs& signs = *out.mutable_signs();
  for (const auto& [name, sign] : *input.signs) {
    stored::Model::Signs::Column& entry = *signs.add_columns();
    entry.set_name(name);
    entry.set_sign(sign);
  }
}

ModelInput load_input(const stored::Model::Input& in) {
  if (in.pixel_evidence() > static_cast<std::uint32_t>(ModelInput::Pixels::known))
    reject("the input '", in.name(), "' has pixels of an unknown kind");
  ModelInput input{.column = {.name = in.name(),
                              .dtype = parse_dtype(in.dtype()),
                              .is_label = in.is_label(),
                              .random_crop = in.random_crop(),
                              .classes = list_of(in.classes())},
                   .pixels = static_cast<ModelInput::Pixels>(in.pixel_evidence())};
  for (const stored::Dim& dim : in.row().dims()) input.column.dims.push_back(dim.factor());
  if (in.has_pixels()) input.column.pixels = {in.pixels().black(), in.pixels().white()};
  if (in.is_text()) input.encoding = std::make_shared<WordEncoding>(Vocabulary(list_of(in.words())));
  if (!in.tokenizer().empty()) input.encoding = std::make_shared<TokenEncoding>(in.tokenizer());
  if (in.has_fit())
    input.column.fit = {in.fit().shorter_side(), in.fit().bicubic(), in.fit().rounds_margin()};
  if (in.has_signs()) input.signs.emplace();
  for (const stored::Model::Signs::Column& entry : in.signs().columns())
    (*input.signs)[entry.name()] = entry.sign();
  if (in.has_encoding()) {
    const auto learned = std::make_shared<ColumnEncoding>(load_encoding(input.column, in.encoding()));
    input.encoding = std::make_shared<TableEncoding>(learned);
    input.column.is_label = learned->rule.is_label();
  }
  return input;
}

void store_csv_options(const data::CsvOptions& options, stored::CsvOptions& out) {
  store_list(options.labels, out.mutable_labels());
  store_list(options.columns, out.mutable_columns());
  if (options.header) out.set_header(*options.header);
  if (options.separator) out.set_separator(*options.separator);
  if (options.quote) out.set_quote(*options.quote);
  if (options.decimal) out.set_decimal(*options.decimal);
  out.set_encoding(options.encoding);
  if (options.skip_lines) out.set_skip_lines(*options.skip_lines);
  if (options.skip_footer) out.set_skip_footer(*options.skip_footer);
  if (options.signs) out.set_signs(static_cast<std::uint32_t>(*options.signs));
  if (options.missing) store_list(*options.missing, out.mutable_missing()->mutable_words());
  for (const auto& [column, cells] : options.replace) {
    for (const auto& [cell, text] : cells) {
      stored::CsvOptions::Replacement& entry = *out.add_replace();
      entry.set_column(column);
      entry.set_cell(cell);
      entry.set_text(text);
    }
  }
}

data::CsvOptions load_csv_options(const stored::CsvOptions& in) {
  data::CsvOptions options{
      .labels = list_of(in.labels()), .columns = list_of(in.columns()), .encoding = in.encoding()};
  if (in.has_header()) options.header = in.header();
  if (in.has_separator()) options.separator = static_cast<char>(in.separator());
  if (in.has_quote()) options.quote = static_cast<char>(in.quote());
  if (in.has_decimal()) options.decimal = static_cast<char>(in.decimal());
  if (in.has_skip_lines()) options.skip_lines = in.skip_lines();
  if (in.has_skip_footer()) options.skip_footer = in.skip_footer();
  if (in.signs() > static_cast<std::uint32_t>(data::NumberSigns::drop))
    reject("`signs` has an unknown value");
  if (in.has_signs()) options.signs = static_cast<data::NumberSigns>(in.signs());
  if (in.has_missing()) options.missing = list_of(in.missing().words());
  for (const stored::CsvOptions::Replacement& entry : in.replace())
    options.replace[entry.column()][entry.cell()] = entry.text();
  return options;
}

}  // namespace lockstep::detail::inline libstore
