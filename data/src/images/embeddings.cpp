#include "images/embeddings.h"

#include <unordered_map>

#include "lockstep/detail/cell_text.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/images.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"

namespace lockstep::detail::inline libdata {
namespace {

/// A key for matching captions that ignores differences in white space and Unicode composition.
std::string key_of(std::string_view caption) {
  std::string key;
  for (const char c : normalized_text(caption)) {
    if (!is_blank(c) || !key.ends_with(' ')) key += is_blank(c) ? ' ' : c;
  }
  return key;
}

class EmbeddingSource final : public SourceAdapter {
 public:
  EmbeddingSource(SourcePtr captions, const std::filesystem::path& file)
      : SourceAdapter(std::move(captions)),
        vectors_(with_dtype(data::npy({{"embeddings", file}}), 0, DType::float32).source()) {
    const Dims& dims = vectors_->columns().front().dims;
    if (dims.size() != 1) reject(file, ": found rows of shape ", dims, ", expected one vector per caption");
    columns_ = {{.name = columns_.front().name, .dims = dims, .has_names = true}};

    const std::vector<std::string> lines = lines_of(captions_beside(file));
    if (std::ssize(lines) != vectors_->rows()) {
      reject(file, ": found ", counted(vectors_->rows(), "row"), ", but ", captions_beside(file), " has ",
             counted(std::ssize(lines), "line"));
    }
    std::unordered_map<std::string, std::int64_t> places;
    for (std::int64_t row = 0; const std::string& line : lines) places.emplace(key_of(line), row++);
    for (std::int64_t row = 0; row < rows(); ++row) {
      const auto found = places.find(key_of(text(0, row)));
      if (found == places.end()) {
        reject(locate(0, row), ": the caption ", quoted_excerpt(text(0, row)), " is not in ",
               captions_beside(file), "; make the embeddings again");
      }
      places_.push_back(found->second);
    }
  }

  std::string origin(int /*column*/) const override { return vectors_->origin(0); }

  void read(int column, Rows rows, Array& out) const override {
    check_read(*this, column, rows, out);
    std::vector<std::int64_t> places;
    for (const std::int64_t row : rows) places.push_back(places_[row]);
    vectors_->read(0, places, out);
  }

 private:
  SourcePtr vectors_;
  std::vector<std::int64_t> places_;  ///< for each row, the index of its vector
};

}  // namespace

SourcePtr caption_embeddings(SourcePtr captions, const std::filesystem::path& file) {
  return std::make_shared<EmbeddingSource>(std::move(captions), file);
}

}  // namespace lockstep::detail::inline libdata
