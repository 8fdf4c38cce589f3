#include "lockstep/detail/run_status.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libstore {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kFormat = "lockstep.status";
constexpr int kVersion = 1;
constexpr std::array<std::string_view, 7> kStates = {"starting", "training", "finished", "stopped",
                                                     "refused",  "diverged", "failed"};

Json json_of(const std::optional<std::int64_t>& step) { return step ? Json(*step) : Json(); }

std::optional<std::int64_t> optional_step(const Json& step) {
  return step.is_null() ? std::nullopt : std::optional(step.get<std::int64_t>());
}

Json json_of(const RunStatus& status) {
  return {{"format", kFormat},
          {"version", kVersion},
          {"state", kStates.at(static_cast<std::size_t>(status.state))},
          {"reason", status.reason},
          {"step", status.step},
          {"checkpoint", json_of(status.checkpoint)},
          {"hash", status.hash.empty() ? Json() : Json(status.hash)},
          {"ranks", status.ranks},
          {"deadline", status.deadline}};
}

}  // namespace

std::string to_json(const RunStatus& status) { return json_line(json_of(status)); }

std::string to_json(const Heartbeat& heartbeat) {
  Json record = json_of(heartbeat.status);
  record["progress"] = heartbeat.progress;
  record["settings"] = heartbeat.identity.settings;
  record["build"] = heartbeat.identity.build;
  return json_line(record);
}

std::optional<RunStatus> parse_status(std::string_view text) {
  try {
    const Json record = Json::parse(text);
    const auto* state = std::ranges::find(kStates, record.at("state").get<std::string>());
    if (record.at("format") != kFormat || record.at("version") != kVersion || state == kStates.end())
      return std::nullopt;
    const Json hash = record.value("hash", Json());
    return RunStatus{.state = static_cast<RunStatus::State>(state - kStates.begin()),
                     .step = record.at("step"),
                     .checkpoint = optional_step(record.at("checkpoint")),
                     .ranks = record.at("ranks"),
                     .deadline = record.at("deadline"),
                     .reason = record.at("reason"),
                     .hash = hash.is_null() ? "" : hash.get<std::string>()};
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::optional<Heartbeat> parse_heartbeat(std::string_view text) {
  const std::optional<RunStatus> status = parse_status(text);
  if (!status) return std::nullopt;
  try {
    const Json record = Json::parse(text);
    return Heartbeat{*status,
                     record.value("progress", std::int64_t{0}),
                     {record.value("settings", ""), record.value("build", "")}};
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::string Supervision::text() const {
  return Json::array({restarts, json_of(checkpoint), seconds_used, identity.settings, identity.build}).dump();
}

std::optional<Supervision> Supervision::from_environment() {
  const char* text = std::getenv(kVariable);
  if (text == nullptr) return std::nullopt;
  try {
    const Json fields = Json::parse(text);
    return Supervision{fields.at(0), optional_step(fields.at(1)), fields.at(2), {fields.at(3), fields.at(4)}};
  } catch (const Json::exception&) {
    reject(kVariable, " is '", text, "', but only `lockstep launch` should set it");
  }
}

}  // namespace lockstep::detail::inline libstore
