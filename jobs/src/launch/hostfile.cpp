#include "launch/hostfile.h"

#include <algorithm>
#include <charconv>
#include <regex>
#include <set>
#include <sstream>

#include "lockstep/detail/text.h"
#include "lockstep/detail/text_encoding.h"

namespace lockstep::detail::inline libjobs {
namespace {

struct Line {
  int number = 0;
  std::string text = {};
};

/// Comments start with # or //, or stand between /* and */. For Open MPI, each of them also ends a line.
std::vector<Line> uncommented_lines(std::string_view text) {
  std::vector<Line> lines = {{.number = 1}};
  while (!text.empty()) {
    std::size_t skipped = text.starts_with('\n') || text.starts_with('\r') ? 1 : 0;
    if (text.starts_with('#') || text.starts_with("//")) skipped = std::min(text.find('\n'), text.size());
    if (text.starts_with("/*")) skipped = std::min(text.find("*/", 2), text.size() - 2) + 2;
    if (skipped == 0) {
      lines.back().text += text.front();
    } else {
      lines.push_back(
          {lines.back().number + static_cast<int>(std::ranges::count(text.substr(0, skipped), '\n'))});
    }
    text.remove_prefix(std::max<std::size_t>(skipped, 1));
  }
  return lines;
}

int slot_count(const std::string& text) {
  int slots = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), slots).ptr;
  if (slots < 1 || *end != '\0') reject("expected slots of 1 or more, found '", text, "'");
  return slots;
}

/// Empty for a blank line.
std::optional<Host> host_in(const std::string& line, Dialect dialect) {
  static const std::regex kSpacedEquals(R"(\s*=\s*)");
  std::istringstream words(std::regex_replace(line, kSpacedEquals, "="));
  Host host;
  if (!(words >> host.name)) return std::nullopt;
  if (host.name.find('=') != std::string::npos)
    reject("expected a host's name first, found '", host.name, "'");
  if (host.name == "rank") reject("found a line of a rankfile, expected a host");
  if (std::ranges::count(host.name, ':') == 1) {  // an IPv6 address has more
    const std::size_t colon = host.name.find(':');
    host.slots = slot_count(host.name.substr(colon + 1));
    host.name.erase(colon);
  }
  std::optional<int> most;
  for (std::string word; words >> word;) {
    const std::string key = word.substr(0, word.find('='));
    const std::string value = word.substr(std::min(key.size() + 1, word.size()));
    if (key == "slots" || key == "count" || key == "cpu") {
      host.slots = slot_count(value);
    } else if (key == "max_slots" || key == "max-slots") {
      most = slot_count(value);
      if (dialect == Dialect::open_mpi) host.options += ' ' + word;
    } else {
      host.options += ' ' + word;
    }
  }
  if (!host.slots) host.slots = dialect == Dialect::hydra ? most.value_or(1) : most;
  return host;
}

}  // namespace

Hosts read_hostfile(const std::filesystem::path& file, Dialect dialect) {
  Hosts hosts;
  std::set<std::string> excluded;
  for (const auto& [number, line] : uncommented_lines(read_text_file(file))) {
    const std::optional<Host> host = located(cat(file, ':', number), [&] { return host_in(line, dialect); });
    if (!host) continue;
    if (host->name.starts_with('^')) {
      excluded.insert(host->name.substr(1));
    } else if (const auto known = std::ranges::find(hosts, host->name, &Host::name); known != hosts.end()) {
      known->slots =
          known->slots.value_or(1) + host->slots.value_or(1);  // as schedulers write a line per slot
      if (known->options != host->options) known->options += host->options;
    } else {
      hosts.push_back(*host);
    }
  }
  std::erase_if(hosts, [&](const Host& host) { return excluded.contains(host.name); });
  if (hosts.empty()) reject(file, ": expected a host on each line, found none");
  return hosts;
}

std::string hostfile_text(const Hosts& hosts, Dialect dialect) {
  std::string text;
  for (const auto& [name, slots, options] : hosts)
    text += cat(name, slots ? cat(dialect == Dialect::hydra ? ":" : " slots=", *slots) : "", options, '\n');
  return text;
}

}  // namespace lockstep::detail::inline libjobs
