#include "loop/summaries.h"

#include <algorithm>
#include <cmath>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libtrain {
namespace {

constexpr std::int64_t kBuckets = 30;

Histogram histogram_of(const View& view) {
  Array all = copy_of(view).cast(DType::float64);
  const std::span<double> elements = all.values<double>();
  const std::span<const double> values =
      elements.first(elements.size() - std::ranges::remove_if(elements, [](double value) {
                                         return !std::isfinite(value);
                                       }).size());
  Histogram histogram{.not_finite = std::ssize(elements) - std::ssize(values)};
  if (values.empty()) return histogram;

  const auto [least, greatest] = std::ranges::minmax(values);
  const auto count = static_cast<double>(values.size());
  histogram.min = least;
  histogram.max = greatest;
  for (const double value : values) histogram.mean += value / count;
  histogram.counts.resize(greatest > least ? kBuckets : 1);
  double squares = 0;
  for (const double value : values) {
    squares += (value - histogram.mean) * (value - histogram.mean);
    const auto bucket = convert<std::int64_t>((value - least) / (greatest - least) * kBuckets);
    ++histogram.counts[std::min(bucket, std::ssize(histogram.counts) - 1)];
  }
  histogram.stddev = std::sqrt(squares / count);
  return histogram;
}

}  // namespace

Graph summary_graph(const std::map<std::string, Summary>& summaries) {
  Tensors outputs;
  for (const auto& [name, summary] : summaries) {
    if (name == "mode" || name == "step")
      reject("a summary cannot be named '", name, "', which the log uses");
    if (!summary.value) reject("the summary '", name, "' has no tensor");
    if (summary.kind == Summary::Kind::scalar && summary.value.rank() != 0) {
      reject("expected the summary '", name, "' to be a scalar, such as mean(values), found ",
             summary.value.shape());
    }
    outputs.push_back(summary.value);
  }
  return Graph(outputs);
}

SummaryValues summary_values(const std::map<std::string, Summary>& summaries, std::span<const View> outputs) {
  SummaryValues values;
  auto output = outputs.begin();
  for (const auto& [name, summary] : summaries) {
    if (summary.kind == Summary::Kind::scalar) {
      values.scalars[name] = output->get(0);
    } else {
      values.histograms[name] = histogram_of(*output);
    }
    ++output;
  }
  return values;
}

}  // namespace lockstep::detail::inline libtrain
