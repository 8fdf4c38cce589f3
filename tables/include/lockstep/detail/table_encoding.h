#pragma once

#include "lockstep/detail/column_encoding.h"
#include "lockstep/detail/input_encoding.h"

namespace lockstep::detail::inline libtables {

/// An input that is made from the cells of a table: a feature column, or what a head reads.
class TableEncoding final : public InputEncoding {
 public:
  explicit TableEncoding(std::shared_ptr<const ColumnEncoding> encoding) : learned(std::move(encoding)) {}
  std::vector<Column> sources(const ModelInput& /*input*/) const override { return learned->sources; }
  EncodedColumn apply(const ModelInput& input, const RawData& raw) const override;
  std::string description(const ModelInput& input) const override;

  std::shared_ptr<const ColumnEncoding> learned;
};

/// The encodings of the inputs that have a TableEncoding.
Encodings encodings_of(std::span<const ModelInput> inputs);

}  // namespace lockstep::detail::inline libtables
