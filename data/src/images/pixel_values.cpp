// Columns of images, brought to the range and the scale that a model takes.

#include <algorithm>
#include <cmath>
#include <limits>

#include "lockstep/detail/images.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"
#include "read_settings.h"

namespace lockstep::detail::inline libdata {
namespace {

using data::PixelRange;

Dataset with_declared_range(const Dataset& dataset, const std::vector<int>& images, PixelRange range) {
  std::vector<Column> columns = dataset.source()->columns();
  for (const int column : images) columns[column].pixels = range;
  return with_descriptions(dataset, std::move(columns));
}

class RescaledSource final : public SourceAdapter {
 public:
  RescaledSource(SourcePtr inner, int column, PixelRange from, PixelRange to, DType dtype)
      : SourceAdapter(std::move(inner)), column_(column), from_(from), to_(to) {
    columns_[column].dtype = dtype;
    columns_[column].pixels = to;
  }

  void read(int column, Rows rows, Array& out) const override {
    if (column != column_) return inner_->read(column, rows, out);
    check_read(*this, column, rows, out);
    const Column& stored = inner_->columns()[column];
    Array copy = array_for(stored, stored.dtype == out.dtype() ? 0 : std::ssize(rows));
    Array& given = stored.dtype == out.dtype() ? out : copy;
    inner_->read(column, rows, given);
    with_type(given.dtype(), [&]<class From>(From) {
      with_type(out.dtype(), [&]<class To>(To) { rescale<From>(given.values<From>(), out.values<To>()); });
    });
  }

 private:
  template <class From, class To>
  void rescale(std::span<const From> from, std::span<To> to) const {
    const double scale = (to_.white - to_.black) / (from_.white - from_.black);
    const double offset = to_.black - from_.black * scale;
    std::ranges::transform(from, to.begin(), [=](From value) {
      const double result = static_cast<double>(value) * scale + offset;
      return convert<To>(std::is_floating_point_v<To> ? result : std::round(result));
    });
  }

  int column_;
  PixelRange from_, to_;
};

class CentreCropSource final : public SourceAdapter {
 public:
  CentreCropSource(SourcePtr inner, int column, std::int64_t margin)
      : SourceAdapter(std::move(inner)), column_(column), margin_(margin) {}

  void read(int column, Rows rows, Array& out) const override {
    if (column != column_) return inner_->read(column, rows, out);
    // A file has more detail than the fitted image, so its reader does the enlarging.
    const ScopedSetting crop(centre_crop_margin, columns_[column].is_file ? margin_ : 0);
    inner_->read(column, rows, out);
    if (!columns_[column].is_file && !rows.empty()) enlarge_and_crop(out);
  }

 private:
  void enlarge_and_crop(Array& images) const {
    Dims dims = images.dims();
    dims.resize(4, 1);
    const std::int64_t height = dims[1] + margin_, width = dims[2] + margin_, channels = dims[3];
    const Array larger = fit_images(images, height, width, channels);
    float* to = images.values<float>().data();
    for (std::int64_t line = 0; line < dims[0] * dims[1]; ++line) {
      const std::int64_t y = line / dims[1] * height + line % dims[1] + margin_ / 2;
      to = std::copy_n(&larger.values<float>()[(y * width + margin_ / 2) * channels], dims[2] * channels, to);
    }
  }

  int column_;
  std::int64_t margin_;
};

class RefittedSource final : public SourceAdapter {
 public:
  RefittedSource(SourcePtr inner, int column, std::optional<data::ImageFit> fit)
      : SourceAdapter(std::move(inner)) {
    columns_[column].fit = fit;
  }

  void read(int column, Rows rows, Array& out) const override {
    const ScopedSetting fit(image_fit, &columns_[column].fit);
    inner_->read(column, rows, out);
  }
};

template <class T>
void widen(ValueRange& range, std::span<const T> values) {
  T lowest = std::numeric_limits<T>::max(), highest = std::numeric_limits<T>::lowest();
  for (const T value : values) {
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  range.lowest = std::min<double>(range.lowest, lowest);
  range.highest = std::max<double>(range.highest, highest);
  if constexpr (std::is_floating_point_v<T>)
    range.whole = range.whole && std::ranges::all_of(values, [](T x) { return x == std::trunc(x); });
}

}  // namespace

ValueRange range_of_values(const Source& source, int column) {
  ValueRange range{.lowest = HUGE_VAL, .highest = -HUGE_VAL};
  scan_values(source, column, source.rows(), [&](Rows /*rows*/, const Array& values) {
    with_type(values.dtype(), [&]<class T>(T) { widen<T>(range, values.values<T>()); });
  });
  return range;
}

Dataset with_pixels(const Dataset& dataset, int column, PixelRange from, PixelRange to, DType dtype) {
  const SourcePtr& source = dataset.source();
  if (numeric_column(*source, column).dtype == dtype && from == to)
    return with_declared_range(dataset, {column}, to);
  return with_batching_of(dataset, std::make_shared<RescaledSource>(source, column, from, to, dtype));
}

Dataset with_fit(const Dataset& dataset, int column, std::optional<data::ImageFit> fit) {
  const Column& given = dataset.source()->columns()[column];
  if (!given.is_file || given.fit == fit) return dataset;
  return with_batching_of(dataset, std::make_shared<RefittedSource>(dataset.source(), column, fit));
}

Dataset with_centre_crop(const Dataset& dataset, int column, std::int64_t margin) {
  return with_batching_of(dataset, std::make_shared<CentreCropSource>(dataset.source(), column, margin));
}

}  // namespace lockstep::detail::inline libdata

namespace lockstep::data {

Dataset with_pixel_range(const Dataset& dataset, PixelRange range) {
  if (!(range.black < range.white))
    detail::reject("found the pixel range [", range.black, ", ", range.white,
                   "], expected black below white");
  std::vector<int> arrays, images;
  for (int index = 0; const Column& column : dataset.source()->columns()) {
    if (!column.is_label && !column.is_text && !column.pixels && !column.dims.empty())
      (column.dims.size() > 1 ? images : arrays).push_back(index);
    ++index;
  }
  // Flat rows are taken for images only if nothing else can be meant.
  if (images.empty() && arrays.size() == 1) images = arrays;
  if (images.empty()) detail::reject("a pixel range needs an array of pictures, and the data has none");
  return detail::with_declared_range(dataset, images, range);
}

}  // namespace lockstep::data
