// How raw data becomes the inputs of a model. Each input has one InputEncoding, which is learned from the
// first training data and stored with the model. Training, evaluation and prediction all read through it.
#pragma once

#include <map>
#include <unordered_map>

#include "lockstep/detail/sources.h"
#include "lockstep/detail/vocabulary.h"

namespace lockstep::detail::inline libdata {

struct ModelInput;
class RawData;

/// Checks all rows before a run, so that a bad value fails early. It reports unknown and missing values.
class Audit {
 public:
  virtual ~Audit() = default;
  virtual void add(Rows rows) = 0;
  virtual Notes finish() = 0;
};

/// One input of a model, as read from one data set.
struct EncodedColumn {
  SourcePtr source;
  int column;                    ///< of `source`, with the input's dtype and shape
  std::vector<int> raw_columns;  ///< the raw columns that the input is made from
  std::function<std::unique_ptr<Audit>()> audit = {};
};

class InputEncoding {
 public:
  virtual ~InputEncoding() = default;
  /// The columns that raw data must have for this input.
  virtual std::vector<Column> sources(const ModelInput& input) const = 0;
  /// Rejects data from which the input cannot be made.
  virtual EncodedColumn apply(const ModelInput& input, const RawData& raw) const = 0;
  /// A JSON object that tells the user of an ONNX export how to make the input. Empty if it needs no work.
  virtual std::string description(const ModelInput& input) const = 0;
};

/// Numbers, which are converted to the input's dtype, range of pixels and class numbers.
class ArrayEncoding final : public InputEncoding {
 public:
  std::vector<Column> sources(const ModelInput& input) const override;
  EncodedColumn apply(const ModelInput& input, const RawData& raw) const override;
  std::string description(const ModelInput& input) const override;
};

/// Text, as the ids of its words, cut or padded with 0 to the input's length.
class WordEncoding final : public InputEncoding {
 public:
  explicit WordEncoding(Vocabulary words) : vocabulary(std::move(words)) {}
  std::vector<Column> sources(const ModelInput& input) const override;
  EncodedColumn apply(const ModelInput& input, const RawData& raw) const override;
  std::string description(const ModelInput& input) const override;

  Vocabulary vocabulary;
};

/// A feature or label, as the model function gets it.
struct ModelInput {
  /// How sure `column.pixels` is. The numbers are stored.
  enum class Pixels : std::uint8_t {
    unrecorded,  ///< a checkpoint before version 3, whose model takes all data as it is read
    unknown,     ///< the input has no range
    inferred,    ///< the training array's values lie in the range, though they may be no images
    known,
  };

  static constexpr const char* kPredictOnlyPrefix = "inputs/";

  Column column;
  std::shared_ptr<const InputEncoding> encoding = std::make_shared<ArrayEncoding>();
  Pixels pixels = Pixels::unrecorded;
  /// The sign, such as "%", of each numeric column that the input reads. Unset before checkpoint version 3.
  std::optional<std::map<std::string, std::string>> signs = {};
  /// Set for one of prediction_input(), which is no part of a stored signature.
  bool predict_only = false;

  /// The input's name in the graph.
  std::string key() const {
    if (predict_only) return kPredictOnlyPrefix + column.name;
    return (column.is_label ? "labels/" : "features/") + column.name;
  }
  std::vector<Column> sources() const { return encoding->sources(*this); }
  /// Null if the encoding is of another kind.
  template <class Encoding>
  const Encoding* encoded_as() const {
    return dynamic_cast<const Encoding*>(encoding.get());
  }
  /// Null unless the input is text.
  const Vocabulary* vocabulary() const {
    const auto* words = encoded_as<WordEncoding>();
    return words != nullptr ? &words->vocabulary : nullptr;
  }
};

/// Finds the columns of a source by name, in constant time. Copies are cheap.
class ColumnIndex {
 public:
  explicit ColumnIndex(const Source& source);
  const Source& source() const { return *source_; }
  /// Rejects an unknown name, and suggests the nearest.
  int find(std::string_view name) const;

 private:
  const Source* source_;
  std::shared_ptr<const std::unordered_map<std::string_view, int>> columns_;
};

/// A data set that is about to be encoded for a model.
class RawData {
 public:
  /// Rejects labels that are not those of the model.
  RawData(const Dataset& dataset, std::span<const ModelInput> inputs);
  const Dataset& dataset() const { return dataset_; }
  const ColumnIndex& index() const { return index_; }
  std::span<const ModelInput> inputs() const { return inputs_; }
  /// The column for an input that is made from just one. Columns go by name, but a model's only feature takes
  /// the data's only feature whatever its name.
  int column_for(const ModelInput& input) const;

 private:
  Dataset dataset_;
  ColumnIndex index_;
  std::span<const ModelInput> inputs_;
  std::map<std::string, int> labels_;  ///< the column of each label that is an array
};

/// The data set whose columns are `columns`, with the order and batch size of `raw`.
Dataset joined(const Dataset& raw, std::vector<EncodedColumn> columns);

}  // namespace lockstep::detail::inline libdata
