#include "lockstep/detail/input_encoding.h"

#include <nlohmann/json.hpp>

#include "lockstep/detail/images.h"
#include "lockstep/detail/label_columns.h"
#include "lockstep/detail/pixel_ranges.h"
#include "lockstep/detail/transforms.h"

namespace lockstep::detail::inline libdata {
namespace {

using Json = nlohmann::ordered_json;

[[noreturn]] void reject_form(const Source& source, int column, const ModelInput& input) {
  const Column& given = source.columns()[column];
  reject(source.origin(column), ": found ", given.is_text ? "text" : cat("rows of shape ", given.dims),
         ", but the model's '", input.column.name, "' takes ",
         input.vocabulary() ? "text" : cat("rows of shape ", input.column.dims));
}

/// Grey images come with or without an axis for their one channel.
bool differs_by_grey_axis(const Column& given, const Column& wanted) {
  return (given.pixels || wanted.pixels) && given.dims != wanted.dims && is_image(given.dims) &&
         is_image(wanted.dims) && given.dims[0] == wanted.dims[0] && given.dims[1] == wanted.dims[1] &&
         element_count(given.dims) == element_count(wanted.dims);
}

/// Counts the texts that have more known words than the model takes.
class LongTextAudit final : public Audit {
 public:
  LongTextAudit(SourcePtr source, int column, ModelInput input)
      : source_(std::move(source)), column_(column), input_(std::move(input)) {}

  void add(Rows rows) override {
    const std::int64_t length = input_.column.dims.front();
    for (const std::int64_t row : rows) {
      const std::string text = source_->text(column_, row);
      if (std::ssize(text) <= length || std::ssize(input_.vocabulary()->encode(text).ids) <= length) continue;
      if (cut_++ == 0) first_ = source_->locate(column_, row);
    }
  }

  Notes finish() override {
    if (cut_ == 0) return {};
    return {{cat("cut ", counted(cut_, "text"), " to the ", counted(input_.column.dims.front(), "word"),
                 " that the model takes, first ", first_, "; max_words sets that length for a new model"),
             LogLevel::warning}};
  }

 private:
  SourcePtr source_;
  int column_;
  ModelInput input_;
  std::int64_t cut_ = 0;
  std::string first_;
};

}  // namespace

std::vector<Column> ArrayEncoding::sources(const ModelInput& input) const { return {input.column}; }

EncodedColumn ArrayEncoding::apply(const ModelInput& input, const RawData& raw) const {
  const int column = raw.column_for(input);
  const Column& given = raw.dataset().source()->columns()[column];
  const Column& wanted = input.column;
  Dataset data = raw.dataset();
  if (differs_by_grey_axis(given, wanted)) {
    data = with_dims(data, column, wanted.dims);
  } else if (given.is_text || given.dims != wanted.dims) {
    reject_form(*data.source(), column, input);
  }
  data = with_class_numbers(data, column, wanted.classes);
  // An image that is a label must stay aligned with one that is a feature.
  if (wanted.is_label && needs_centre_crop(given, wanted)) {
    if (given.dtype != DType::float32 || !is_image(given.dims)) {
      reject(data.source()->origin(column), ": the label '", wanted.name,
             "' is cropped like the model's images, so it must be an image of float32, but it is ",
             given.dtype, ' ', given.dims);
    }
    data = with_centre_crop(data, column, wanted.random_crop);
  }
  return {(wanted.is_label ? data : conform_values(data, column, input)).source(), column, {column}};
}

std::string ArrayEncoding::description(const ModelInput& input) const {
  const std::optional<data::PixelRange>& range = input.column.pixels;
  if (!range) return {};
  return Json{
      {"kind", "pixels"}, {"range", {range->black, range->white}}, {"crop_margin", input.column.random_crop}}
      .dump();
}

std::vector<Column> WordEncoding::sources(const ModelInput& input) const {
  return {{.name = input.column.name, .is_label = input.column.is_label, .is_text = true}};
}

EncodedColumn WordEncoding::apply(const ModelInput& input, const RawData& raw) const {
  const int column = raw.column_for(input);
  const Source& source = *raw.dataset().source();
  if (!source.columns()[column].is_text) reject_form(source, column, input);
  return {with_tokens(raw.dataset(), column, vocabulary, input.column.dims.front()).source(),
          column,
          {column},
          [texts = raw.dataset().source(), column, input] {
            return std::make_unique<LongTextAudit>(texts, column, input);
          }};
}

std::string WordEncoding::description(const ModelInput& /*input*/) const {
  return json_line(Json{{"kind", "text"}, {"words", vocabulary.words()}});
}

}  // namespace lockstep::detail::inline libdata
