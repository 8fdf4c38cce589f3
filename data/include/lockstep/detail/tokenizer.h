// Text as the token ids of a pretrained network.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lockstep/detail/input_encoding.h"

namespace lockstep::detail::inline libdata {

/// Runs a definition in the form of Hugging Face's tokenizer.json. Several threads may use it at once.
class Tokenizer {
 public:
  /// Rejects a definition with a part that is not supported. It must have `padding` and `truncation`.
  explicit Tokenizer(std::string definition);
  ~Tokenizer();

  const std::string& definition() const { return definition_; }
  /// The number of ids.
  std::int64_t size() const;
  std::int32_t padding_id() const;
  /// The most tokens that the network takes, the special ones included.
  std::int64_t limit() const;
  /// Whether the network takes exactly limit() tokens.
  bool has_fixed_length() const;
  /// The tokens that are put around every text.
  std::int64_t special_tokens() const;

  /// The ids, with the special tokens around them. The text is cut so that there are at most `most`.
  std::vector<std::int32_t> encode(std::string_view text, std::int64_t most) const;

 private:
  struct Parts;
  std::string definition_;
  std::unique_ptr<const Parts> parts_;
};

/// Text, as the ids of its tokens, cut or padded to the input's length.
class TokenEncoding final : public InputEncoding {
 public:
  explicit TokenEncoding(std::string definition) : tokenizer(std::move(definition)) {}
  std::vector<Column> sources(const ModelInput& input) const override;
  EncodedColumn apply(const ModelInput& input, const RawData& raw) const override;
  std::string description(const ModelInput& input) const override;

  Tokenizer tokenizer;
};

}  // namespace lockstep::detail::inline libdata
