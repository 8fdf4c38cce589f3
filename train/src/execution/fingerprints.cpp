#include "lockstep/detail/fingerprints.h"

#include <link.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <map>

#include "execution/tracing.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/attributes.h"
#include "lockstep/detail/digest.h"
#include "lockstep/detail/directory_lock.h"

namespace lockstep::detail::inline libtrain {
namespace {

constexpr const char* kMixedBuilds = "LOCKSTEP_ALLOW_MIXED_BUILDS";
constexpr std::size_t kListedDifferences = 6;

std::string hex(std::uint64_t sum) {
  std::array<char, 16> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), sum, 16).ptr};
}

/// A callback of dl_iterate_phdr, which sums the segment of code that it is in itself.
int sum_own_code(dl_phdr_info* object, std::size_t /*size*/, void* sum) {
  const auto here = reinterpret_cast<std::uintptr_t>(&sum_own_code);
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    const std::uintptr_t offset = here - (object->dlpi_addr + segment.p_vaddr);
    if (segment.p_type != PT_LOAD || offset >= segment.p_filesz) continue;
    const std::byte* start = reinterpret_cast<const std::byte*>(&sum_own_code) - offset;
    *static_cast<std::uint32_t*>(sum) = checksum(0, {start, segment.p_filesz});
    return 1;
  }
  return 0;
}

/// One for each column. They are empty if a row cannot be read, which the step that needs that row reports.
std::vector<std::string> column_checksums(const data::Source& source) {
  std::vector<std::string> sums(source.columns().size());
  try {
    std::ranges::transform(digest_of(source).columns, sums.begin(), hex);
  } catch (const std::exception&) {
    std::ranges::fill(sums, "");
  }
  return sums;
}

std::string pack(const Fingerprint& fingerprint) {
  std::string packed = host_name();
  for (const auto& [name, value] : fingerprint.facts()) packed += cat('\0', name, '\0', value);
  return packed;
}

void compare(const Fingerprint& own, const std::vector<std::string>& first) {
  std::multimap<std::string, std::string> expected;
  for (std::size_t at = 1; at + 1 < first.size(); at += 2) expected.emplace(first[at], first[at + 1]);
  std::vector<std::string> differences;
  for (const auto& [name, value] : own.facts()) {
    const auto found = expected.lower_bound(name);
    if (found == expected.end() || found->first != name) {
      differences.push_back(cat(name, " is ", value, ", but absent on rank 0"));
      continue;
    }
    if (value != found->second && !value.empty() && !found->second.empty())
      differences.push_back(cat(name, " is ", value, ", but ", found->second, " on rank 0"));
    expected.erase(found);
  }
  for (const auto& [name, value] : expected)
    differences.push_back(cat(name, " is absent, but ", value, " on rank 0"));
  if (differences.empty()) return;
  reject("on ", host_name(), ", it differs from rank 0 on ", first.front(),
         "; all ranks need the same build, job and data:\n  ",
         abridged(differences, kListedDifferences, "\n  "));
}

}  // namespace

std::uint32_t build_checksum() {
  static const std::uint32_t kCode = [] {
    std::uint32_t sum = 0;
    dl_iterate_phdr(sum_own_code, &sum);
    return sum;
  }();
  return kCode;
}

std::uint32_t graph_checksum(std::uint32_t sum, const Graph& graph) {
  sum = checksum(sum, to_string(graph));
  for (const NodePtr& node : graph.nodes())
    sum = checksum(sum, node->op->attributes().fingerprint());  // the text leaves out arrays
  return sum;
}

void Fingerprint::add_build() {
  add("the checksum of the build", std::getenv(kMixedBuilds) == nullptr ? hex(build_checksum()) : "");
}

void Fingerprint::add_data(std::string_view role, const Dataset& dataset) {
  const data::Source& source = *dataset.source();
  add(cat("the row count of ", role), source.rows());
  add(cat("the batch size of ", role), dataset.batch_size());
  add(cat("the order of ", role), dataset.shuffled() ? "shuffled" : "as stored");
  const std::vector<data::Column>& columns = source.columns();
  const std::vector<std::string> checksums = column_checksums(source);
  for (int index = 0; index < std::ssize(columns); ++index) {
    const data::Column& column = columns[index];
    const std::string name =
        cat("the ", column.is_label ? "label" : "feature", " '", column.name, "' of ", role);
    add(name, column.is_text ? "text" : cat(column.dtype, ' ', column.dims));
    add("the checksum of " + name, checksums[index]);
  }
}

void Fingerprint::add_inputs(const std::vector<ModelInput>& inputs) {
  for (const ModelInput& input : inputs)
    add(cat("the checksum of what was learned about ", input.key()), hex(checksum(0, encode(input))));
}

void Fingerprint::add_graph(const Graph& graph) {
  add("the checksum of the model's graph", hex(graph_checksum(0, graph)));
  for (const auto& [name, type] : variables_read(graph)) add(cat("the variable '", name, '\''), type);
}

void require_same(Communicator& communicator, const std::function<void(Fingerprint&)>& describe) {
  if (communicator.rank().count == 1) return;
  Fingerprint own;
  on_all_ranks(communicator, [&] { describe(own); });
  const std::string first = from_first_rank(communicator, [&] { return pack(own); });
  on_all_ranks(communicator, [&] { compare(own, split_at(first, '\0')); });
}

}  // namespace lockstep::detail::inline libtrain
