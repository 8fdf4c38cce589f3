// The encodings of text: by the words of the training data, or by the tokens of a pretrained network.

#include <nlohmann/json.hpp>

#include "lockstep/detail/cells.h"
#include "lockstep/detail/tokenizer.h"

namespace lockstep::detail::inline libdata {
namespace {

/// Texts as ids. `encode` gives at most as many as it is asked for.
struct IdReading {
  std::function<std::vector<std::int32_t>(std::string_view text, std::int64_t most)> encode;
  std::int64_t length;
  std::int32_t padding;
  const char* unit;
  bool reads_missing_words = false;  ///< whether a cell such as NA is text like any other
};

class IdSource final : public SourceAdapter {
 public:
  IdSource(SourcePtr inner, int column, IdReading reading)
      : SourceAdapter(std::move(inner)), column_(column), reading_(std::move(reading)) {
    columns_[column].dtype = DType::int32;
    columns_[column].dims = {reading_.length};
    columns_[column].is_text = false;
  }

  void read(int column, Rows rows, Array& out) const override {
    if (column != column_) return inner_->read(column, rows, out);
    check_read(*this, column, rows, out);
    auto to = out.values<std::int32_t>().begin();
    for (const std::int64_t row : rows) {
      std::vector<std::int32_t> ids = ids_of(row, reading_.length);
      ids.resize(reading_.length, reading_.padding);
      to = std::ranges::copy(ids, to).out;
    }
  }

  const IdReading& reading() const { return reading_; }
  bool is_cut(std::int64_t row) const {
    return std::ssize(ids_of(row, reading_.length + 1)) > reading_.length;
  }

 private:
  std::vector<std::int32_t> ids_of(std::int64_t row, std::int64_t most) const {
    std::string value = text(column_, row);
    if (Cells cells; value.empty() && reading_.reads_missing_words) {
      read_cells(*inner_, column_, {&row, 1}, cells);
      value = cells.values.front().missing_word;
    }
    try {
      return reading_.encode(value, most);
    } catch (const InputError& error) {
      reject(locate(column_, row), ": ", error.what());
    }
  }

  int column_;
  IdReading reading_;
};

/// Counts the texts that are longer than the model takes.
class LongTextAudit final : public Audit {
 public:
  LongTextAudit(std::shared_ptr<const IdSource> source, int column)
      : source_(std::move(source)), column_(column) {}

  void add(Rows rows) override {
    for (const std::int64_t row : rows) {
      if (source_->is_cut(row) && cut_++ == 0) first_ = source_->locate(column_, row);
    }
  }

  Notes finish() override {
    if (cut_ == 0) return {};
    const IdReading& reading = source_->reading();
    return {{cat("cut ", counted(cut_, "text"), " to the ", counted(reading.length, reading.unit),
                 " that the model takes, first ", first_, "; max_words sets that length for a new model"),
             LogLevel::warning}};
  }

 private:
  std::shared_ptr<const IdSource> source_;
  int column_;
  std::int64_t cut_ = 0;
  std::string first_;
};

std::vector<Column> text_source(const ModelInput& input) {
  return {{.name = input.column.name, .is_label = input.column.is_label, .is_text = true}};
}

EncodedColumn as_ids(const ModelInput& input, const RawData& raw, IdReading reading) {
  const int column = raw.column_for(input);
  const SourcePtr& texts = raw.dataset().source();
  if (const Column& given = texts->columns()[column];
      !given.is_text && column_profile(*texts, column) == nullptr) {
    reject(texts->origin(column), ": found rows of shape ", given.dims, ", but the model's '",
           input.column.name, "' takes text");
  }
  const auto ids = std::make_shared<const IdSource>(texts, column, std::move(reading));
  return {ids, column, {column}, [ids, column] { return std::make_unique<LongTextAudit>(ids, column); }};
}

}  // namespace

std::vector<Column> WordEncoding::sources(const ModelInput& input) const { return text_source(input); }

EncodedColumn WordEncoding::apply(const ModelInput& input, const RawData& raw) const {
  const auto encode = [this, keeps_alive = input.encoding](std::string_view text, std::int64_t /*most*/) {
    return vocabulary.encode(text).ids;
  };
  return as_ids(input, raw, {encode, input.column.dims.at(0), 0, "word"});
}

std::string WordEncoding::description(const ModelInput& /*input*/) const {
  return json_line(nlohmann::ordered_json{{"kind", "text"}, {"words", vocabulary.words()}});
}

std::vector<Column> TokenEncoding::sources(const ModelInput& input) const { return text_source(input); }

// No note is made of a cut at the network's own limit, which is a part of its definition.
EncodedColumn TokenEncoding::apply(const ModelInput& input, const RawData& raw) const {
  const auto encode = [this, keeps_alive = input.encoding](std::string_view text, std::int64_t most) {
    return tokenizer.encode(text, std::min(most, tokenizer.limit()));
  };
  return as_ids(input, raw, {encode, input.column.dims.at(0), tokenizer.padding_id(), "token", true});
}

std::string TokenEncoding::description(const ModelInput& /*input*/) const {
  return cat(R"({"kind":"tokens","tokenizer":)", tokenizer.definition(), '}');
}

}  // namespace lockstep::detail::inline libdata
