#include "gan_quality/quality.h"

#include <algorithm>

#include "gan_quality/distances.h"
#include "lockstep/detail/permutation.h"
#include "lockstep/detail/shapes.h"
#include "lockstep/layers.h"

namespace lockstep::detail::inline libestimators {
namespace {

using Arrays = std::vector<Array>;

constexpr std::int64_t kPatchSide = 7;
constexpr std::int64_t kPatchesPerImage = 16;
constexpr std::int64_t kMaxSlicedSamples = 1024;
constexpr std::int64_t kSmallestLevel = 14;
constexpr std::int64_t kDirections = 128;

/// A random choice of the rows that it is offered, in bounded memory. All of one capacity choose alike.
class Reservoir {
 public:
  explicit Reservoir(std::int64_t capacity) : capacity_(capacity) {}

  const Matrix& rows() const { return rows_; }
  std::int64_t offered() const { return offered_; }

  void offer(std::span<const double> row) {
    constexpr std::uint64_t kKey = stream_key("reservoir");
    if (++offered_ <= capacity_) return rows_.append(row);
    if (const std::int64_t slot = random_below(offered_, kKey, offered_); slot < capacity_)
      std::ranges::copy(row, rows_[slot].begin());
  }

  void offer_all(const Matrix& rows) {
    for (std::int64_t row = 0; row < rows.rows(); ++row) offer(rows[row]);
  }

 private:
  std::int64_t capacity_, offered_ = 0;
  Matrix rows_;
};

/// A Metric's merge, which gathers rows in `kept` instead of its totals. Each evaluation starts afresh.
template <class Kept, class Add>
auto keeping(const std::shared_ptr<Kept>& kept, const Add& add) {
  return [kept, empty = *kept, add](Arrays& totals, const Arrays& batch) {
    if (totals.empty()) *kept = empty;
    totals.resize(1);
    add(*kept, batch);
  };
}

Tensor total_distance(const Tensor& a, const Tensor& b) {
  return sum(cast(sqrt(sum(square(layers::flatten(a - b)), {1})), DType::float64));
}

/// Each level but the last holds the detail that the next, at half the size, lacks.
Tensors laplacian_pyramid(Tensor images) {
  Tensors levels;
  while (std::min(images.dim(1).size(), images.dim(2).size()) >= 2 * kSmallestLevel) {
    const Tensor half = average_pool2d(images, 2, 2, Padding::same);
    const Tensor blurred = layers::up_sampling(half, {2, 2}, layers::Interpolation::bilinear);
    levels.push_back(images - slice(slice(blurred, 1, 0, images.dim(1)), 2, 0, images.dim(2)));
    images = half;
  }
  levels.push_back(images);
  return levels;
}

void offer_patches(const Array& images, Reservoir& patches) {
  constexpr std::uint64_t kKey = stream_key("patches");
  const Dims& dims = images.dims();
  const std::int64_t across = dims[2] - kPatchSide + 1;
  std::vector<double> patch;
  for (std::int64_t count = 0; count < dims[0] * kPatchesPerImage; ++count) {
    const std::int64_t corner = random_below((dims[1] - kPatchSide + 1) * across, kKey, patches.offered());
    const std::int64_t top = count / kPatchesPerImage * dims[1] + corner / across;
    patch.clear();
    for (std::int64_t row = top; row < top + kPatchSide; ++row) {
      const auto line =
          images.values<double>().subspan((row * dims[2] + corner % across) * dims[3], kPatchSide * dims[3]);
      patch.insert(patch.end(), line.begin(), line.end());
    }
    patches.offer(patch);
  }
}

void offer_whole(const Array& samples, Reservoir& rows) {
  const std::int64_t width = samples.dims().back();
  for (std::int64_t at = 0; at < samples.size(); at += width)
    rows.offer(samples.values<double>().subspan(at, width));
}

}  // namespace

Metric diversity(const Tensor& real, const Tensor& fake, const Tensor& other_fake) {
  return {{total_distance(fake, other_fake), total_distance(fake, real)},
          [](const Arrays& totals) { return totals[1].at(0) == 0 ? 0 : totals[0].at(0) / totals[1].at(0); }};
}

Metric sliced_wasserstein(const Tensor& real, const Tensor& fake, bool images) {
  const bool by_patches = images && (real.rank() == 3 || real.rank() == 4) &&
                          std::min(real.dim(1).size(), real.dim(2).size()) >= kPatchSide;
  Tensors state;  // the levels of the real samples, then those of the generated ones
  for (const Tensor& samples : {real, fake}) {
    const Tensors levels =
        by_patches ? laplacian_pyramid(reshape(samples, {real.dim(0), real.dim(1), real.dim(2), -1}))
                   : Tensors{reshape(samples, {real.dim(0), -1})};
    state.insert(state.end(), levels.begin(), levels.end());
  }
  using Sets = std::vector<Reservoir>;
  const auto sets = std::make_shared<Sets>(
      state.size(), Reservoir(kMaxSlicedSamples * (by_patches ? kPatchesPerImage : 1)));
  const auto add = [offer = by_patches ? offer_patches : offer_whole](Sets& kept, const Arrays& batch) {
    for (std::size_t index = 0; index < batch.size(); ++index) offer(batch[index], kept[index]);
  };
  const auto result = [sets](const Arrays& /*totals*/) {
    const std::size_t levels = sets->size() / 2;
    double total = 0;
    for (std::size_t level = 0; level < levels; ++level) {
      const Matrix& of_real = (*sets)[level].rows();
      total += sliced_wasserstein_distance(of_real, (*sets)[levels + level].rows(),
                                           random_directions(of_real.columns, kDirections)) /
               spread_of(of_real);
    }
    return total / static_cast<double>(levels);
  };
  return {.state = state, .result = result, .merge = keeping(sets, add)};
}

std::map<std::string, Metric> feature_metrics(const std::shared_ptr<const Extractor>& extractor,
                                              const Tensor& real, const Tensor& fake) {
  extractor->check_fit(dims_of(Shape(real.shape().begin() + 1, real.shape().end())));
  struct Readings {
    Reservoir real, fake, probabilities;
  };
  const Reservoir empty(extractor->max_samples());
  const auto readings = std::make_shared<Readings>(Readings{empty, empty, empty});
  const auto add = [extractor](Readings& kept, const Arrays& batch) {
    kept.real.offer_all(extractor->read(batch[0]).features);
    const Extractor::Reading generated = extractor->read(batch[1]);
    kept.fake.offer_all(generated.features);
    kept.probabilities.offer_all(generated.probabilities);
  };
  const auto between = [readings](double (*distance)(const Matrix&, const Matrix&)) {
    return [=](const Arrays& /*totals*/) { return distance(readings->real.rows(), readings->fake.rows()); };
  };
  const auto precision = [](const Matrix& of_real, const Matrix& of_fake) {
    return share_within(of_fake, of_real);
  };
  // The first of these runs the extractor for all.
  std::map<std::string, Metric> metrics = {{extractor->is_standard_fid() ? "fid" : "frechet_distance",
                                            {.state = {real, fake},
                                             .result = between(frechet_distance),
                                             .merge = keeping(readings, add),
                                             .feature_extractor = extractor->name()}},
                                           {"kernel_distance", {.result = between(kernel_distance)}},
                                           {"precision", {.result = between(precision)}},
                                           {"recall", {.result = between(share_within)}}};
  if (extractor->classifies()) {
    metrics["classifier_score"].result = [readings](const Arrays& /*totals*/) {
      return classifier_score(readings->probabilities.rows());
    };
  }
  return metrics;
}

}  // namespace lockstep::detail::inline libestimators
