// How far generated samples are from real ones. Each matrix has a row for each sample, and the two have one
// shape. A figure is NaN if there are too few rows for it.
#pragma once

#include "gan_quality/matrix.h"

namespace lockstep::detail::inline libestimators {

/// The squared distance between the Gaussians that fit the rows (Heusel et al. 2017).
double frechet_distance(const Matrix& real, const Matrix& fake);
/// The unbiased squared maximum mean discrepancy under the kernel (x·y / columns + 1)³ (Bińkowski et al.
/// 2018). Many rows are dealt into blocks of up to 1,024, whose figures are averaged.
double kernel_distance(const Matrix& real, const Matrix& fake);
/// The share of `points` that are as near to a row of `cloud` as that row's third neighbour is. Precision and
/// recall are its two directions (Kynkäänniemi et al. 2019). Larger sets are thinned to 10,000 rows or fewer.
double share_within(const Matrix& points, const Matrix& cloud);
/// The exponential of the mean divergence of a row of class probabilities from their mean (Salimans et al.
/// 2016).
double classifier_score(const Matrix& probabilities);

/// The root of the mean variance of the columns, or 1 if they have none.
double spread_of(const Matrix& samples);
/// Unit vectors, one in each column, that are the same at every call.
Matrix random_directions(std::int64_t size, std::int64_t count);
/// The mean, over `directions`, of the earth mover's distance between the rows' projections.
double sliced_wasserstein_distance(const Matrix& real, const Matrix& fake, const Matrix& directions);

}  // namespace lockstep::detail::inline libestimators
