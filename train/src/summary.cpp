#include "lockstep/summary.h"

#include "lockstep/detail/text.h"
#include "lockstep/detail/trace.h"

namespace lockstep {

void add_summary(const Scope& scope, std::string_view name, const Summary& summary) {
  if (scope.mode() != Mode::train) return;
  std::map<std::string, detail::TracedSummary>& summaries = detail::Trace::of(scope).summaries();
  const std::string path = scope.in(name).path();
  std::string unused = path;
  for (int count = 1; summaries.contains(unused); ++count) unused = detail::cat(path, '_', count);
  summaries[unused] = {summary.value, summary.kind == Summary::Kind::histogram};
}

}  // namespace lockstep
