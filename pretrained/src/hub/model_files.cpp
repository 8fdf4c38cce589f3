#include "hub/model_files.h"

#include <algorithm>
#include <cstdlib>
#include <random>

#include "lockstep/detail/files.h"
#include "lockstep/detail/json.h"
#include "lockstep/detail/weight_source.h"

namespace lockstep::detail::inline libpretrained {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kCommitDigits = 40, kSha256Digits = 64;

std::string variable(const char* name, const std::string& fallback = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

fs::path hub_home() {
  return variable(
      "HF_HOME",
      fs::path(variable("XDG_CACHE_HOME", fs::path(variable("HOME", ".")) / ".cache")) / "huggingface");
}

std::string endpoint() { return variable("HF_ENDPOINT", "https://huggingface.co"); }

std::string first_line(const fs::path& file) {
  std::error_code ignored;
  const std::vector<std::string> lines =
      fs::exists(file, ignored) ? lines_of(file) : std::vector<std::string>();
  return lines.empty() ? "" : lines.front();
}

/// A server's hashes become the names of files, so they may be nothing else.
bool is_hash(const std::string& text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

}  // namespace

ModelFiles::ModelFiles(const std::string& model) {
  if (model.starts_with('/')) {
    folder_ = model;
    return;
  }
  const std::vector<std::string> parts = split_at(model, '@');
  repository_ = parts.front();
  if (parts.size() > 1) revision_ = parts.back();
  cache_ = fs::path(variable("HF_HUB_CACHE", hub_home() / "hub")) /
           ("models--" + join(split_at(repository_, '/'), "--"));
  commit_ = is_hash(revision_, kCommitDigits) ? revision_ : first_line(cache_ / "refs" / revision_);
  if (!is_hash(commit_, kCommitDigits)) commit_.clear();
  constexpr std::array kYes = {"1", "true", "True", "TRUE", "yes", "YES", "on", "ON"};
  if (std::ranges::count(kYes, variable("HF_HUB_OFFLINE")) > 0) unreachable_ = "HF_HUB_OFFLINE is set";
}

std::optional<fs::path> ModelFiles::find(const std::string& name) {
  if (fs::path(name).is_absolute() || std::ranges::count(fs::path(name), "..") > 0)
    reject("it names the file '", name, "', which is outside its folder");
  if (!folder_.empty()) return is_present(folder_ / name) ? std::optional(folder_ / name) : std::nullopt;
  if (!commit_.empty() && is_present(absence_mark(name))) return std::nullopt;
  const bool is_cached = !commit_.empty() && is_present(snapshot() / name);
  return is_cached || fetch(name) ? std::optional(snapshot() / name) : std::nullopt;
}

fs::path ModelFiles::require(const std::string& name) {
  if (const std::optional<fs::path> file = find(name)) return *file;
  reject_missing(name);
}

void ModelFiles::reject_missing(const std::string& name) const {
  if (!unreachable_.empty()) reject_unreachable(name);
  reject("it has no ", name);
}

Setting ModelFiles::settings(const std::string& name) {
  const std::optional<fs::path> file = find(name);
  if (!file) return {};
  const std::string text = read_file(*file);
  return located(name, [&] { return parse_json(text); });
}

bool ModelFiles::has_cached_weights() const {
  return !commit_.empty() &&
         std::ranges::any_of(std::array{kHubWeights, kHubWeightIndex, "onnx/model.onnx"},
                             [&](const char* name) { return is_present(snapshot() / name); });
}

bool ModelFiles::fetch(const std::string& name) {
  if (unreachable_.empty()) {
    const fs::path file = cache_ / "blobs" / cat(std::random_device()(), ".incomplete");
    const std::string token = variable("HF_TOKEN", first_line(hub_home() / "token"));
    const Download answer = download(
        cat(endpoint(), '/', repository_, "/resolve/", commit_.empty() ? revision_ : commit_, '/', name),
        token, file, cat(name, " of ", repository_));
    if (answer.has_file()) {
      keep(name, file, answer);
      return true;
    }
    if (answer.status == 404 && !commit_.empty() && is_present(snapshot())) {
      write_file(absence_mark(name), "");
      return false;
    }
    if ((answer.status == 401 || answer.status == 403 || answer.status == 404) && !has_cached_weights()) {
      reject("there is no such file or folder here, and ", endpoint(), " answers ", answer.status,
             " for its ", name, "; check the name, or set HF_TOKEN if the model is private or gated");
    }
    unreachable_ = answer.failure.empty() ? cat("it answers ", answer.status) : answer.failure;
  }
  // Hugging Face's `download` marks no file as absent, so a cache with the weights may well be whole.
  if (!has_cached_weights()) reject_unreachable(name);
  unasked_.insert(name);
  return false;
}

void ModelFiles::keep(const std::string& name, const fs::path& file, Download answer) {
  std::string tag = answer.headers[answer.headers.contains("x-linked-etag") ? "x-linked-etag" : "etag"];
  if (tag.starts_with("W/")) tag.erase(0, 2);
  std::erase(tag, '"');
  const std::string commit = commit_.empty() ? answer.headers["x-repo-commit"] : commit_;
  if (!is_hash(commit, kCommitDigits) || (is_hash(tag, kSha256Digits) && tag != answer.sha256)) {
    fs::remove(file);
    reject("the ", name, " that ", endpoint(), " sent is damaged, or is not from a hub; try again");
  }
  if (commit_.empty()) write_file(cache_ / "refs" / revision_, commit);
  commit_ = commit;
  const fs::path blob = cache_ / "blobs" / (is_hash(tag, kCommitDigits) ? tag : answer.sha256),
                 link = snapshot() / name;
  fs::rename(file, blob);
  fs::create_directories(link.parent_path());
  // By way of a rename, since another process may be making the same link.
  fs::create_symlink(blob.lexically_relative(link.parent_path()), file);
  fs::rename(file, link);
}

void ModelFiles::reject_unreachable(const std::string& name) const {
  reject("its ", name, " is not in ", cache_, ", and cannot be fetched from ", endpoint(), ": ", unreachable_,
         ". On a machine with a network, run `hf download ", repository_,
         revision_ == "main" ? "" : " --revision " + revision_,
         " --local-dir FOLDER`; then copy that folder here, and give it as the model");
}

}  // namespace lockstep::detail::inline libpretrained
