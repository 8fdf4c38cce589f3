#include <algorithm>

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/text.h"
#include "predict/prediction_writer.h"
#include "predict/predictor_state.h"

namespace lockstep {
namespace detail::inline libtrain {
namespace {

/// The rows of several sources in turn, for a writer to name. Their arrays may differ in size.
class ChainedRows final : public Source {
 public:
  explicit ChainedRows(const std::vector<Dataset>& parts) {
    for (const Dataset& part : parts) {
      const SourcePtr& source = sources_.emplace_back(part.source());
      if (names_of(source->columns()) != names_of(columns()))
        reject("found data sets with the columns ", join(names_of(columns())), " and with ",
               join(names_of(source->columns())), ", expected the same in all");
      starts_.push_back(starts_.back() + source->rows());
    }
  }

  std::int64_t rows() const override { return starts_.back(); }
  const std::vector<Column>& columns() const override { return sources_.front()->columns(); }
  std::string text(int column, std::int64_t row) const override {
    return sources_[part_of(row)]->text(column, row - starts_[part_of(row)]);
  }
  /// A batch never spans two parts.
  void read(int column, Rows rows, Array& out) const override {
    const std::size_t part = part_of(rows.front());
    const Column& own = sources_[part]->columns()[column];
    if (own.dtype != columns()[column].dtype || own.dims != columns()[column].dims)
      reject("cannot keep the column '", own.name, "', since it differs among the data sets");
    std::vector<std::int64_t> within(rows.begin(), rows.end());
    for (std::int64_t& row : within) row -= starts_[part];
    sources_[part]->read(column, within, out);
  }

 private:
  std::size_t part_of(std::int64_t row) const {
    return std::ranges::upper_bound(starts_, row) - starts_.begin() - 1;
  }

  std::vector<SourcePtr> sources_;
  std::vector<std::int64_t> starts_ = {0};
};

/// A table or a grid holds predictions of one size. `sizes` are those so far.
void require_one_size(const Predictions& batch, std::vector<Dims>& sizes,
                      const std::filesystem::path& output) {
  for (std::size_t index = 0; const auto& [name, array] : batch.arrays) {
    const Dims row(array.dims().begin() + 1, array.dims().end());
    if (index == sizes.size()) sizes.push_back(row);
    if (sizes[index] != row) {
      reject(output, ": the prediction '", name, "' has rows of shape ", sizes[index], " and of ", row,
             "; write images of several sizes into a folder");
    }
    ++index;
  }
}

}  // namespace
}  // namespace detail::inline libtrain

void Predictor::write_predictions(const Dataset& dataset, const std::filesystem::path& output,
                                  const WriteOptions& options) const {
  write_predictions(std::vector{dataset}, output, options);
}

void Predictor::write_predictions(const std::vector<Dataset>& parts, const std::filesystem::path& output,
                                  const WriteOptions& options) const {
  if (parts.empty()) detail::reject("found no data to predict");
  Communicator& ranks = state_->session.communicator();
  std::unique_ptr<detail::PredictionWriter> writer;
  bool is_folder = false;
  detail::on_first_rank(ranks, [&] {
    is_folder = detail::is_folder_output(output);
    const bool of_images = is_folder || detail::extension_of(output) == ".png";
    const detail::SourcePtr rows =
        parts.size() == 1 ? parts.front().source() : std::make_shared<detail::ChainedRows>(parts);
    writer =
        (of_images ? detail::images_of_predictions : detail::table_of_predictions)(output, rows, options);
  });
  std::vector<Dims> sizes;
  const auto write = [&](const detail::SavedModel& model, Predictions batch) {
    if (!writer) return;
    if (!is_folder) detail::require_one_size(batch, sizes, output);
    writer->add(model, std::move(batch));
  };
  std::int64_t first_row = 0;
  for (const Dataset& part : parts) {
    state_->run(part, {options.seed, options.outputs, options.layers}, write, first_row);
    first_row += part.source()->rows();
  }
  detail::on_first_rank(ranks, [&] { writer->finish(); });
}

}  // namespace lockstep
