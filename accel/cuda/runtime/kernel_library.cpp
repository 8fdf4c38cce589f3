#include "cuda/runtime/kernel_library.h"

#include <fstream>
#include <future>
#include <thread>

#include "cuda/runtime/cubin_cache.h"
#include "lockstep/detail/shapes.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

/// Each call of NVRTC parses the headers again.
constexpr std::int64_t kFewestKernelsForAThread = 6;

std::string with_parameters(const Routine& routine, std::string_view words) {
  std::string text;
  for (std::size_t at = 0; at < routine.parameter_types.size(); ++at)
    text += cat("  const auto p", at, " = Parameter<", routine.parameter_types[at], ">::from(", words, '[',
                at, "]);\n");
  return text + routine.body;
}

}  // namespace

std::string type_name(DType dtype) {
  switch (dtype) {
    case DType::float32: return "float";
    case DType::float64: return "double";
    case DType::int32: return "int";
    case DType::int64: return "Long";
    case DType::uint8: return "Byte";
    case DType::float16: return "Float16";
    case DType::bfloat16: return "BFloat16";
    case DType::boolean: break;
  }
  return "bool";
}

std::string digest(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  std::string digits;
  for (int shift = 60; shift >= 0; shift -= 4) digits += kDigits[hash >> shift & 15];
  return digits;
}

TaskPtr KernelLibrary::add(const Routine& routine) {
  return add(routine.name, routine.parameter_types.size(),
             "  const unsigned block = blockIdx.x;\n" + with_parameters(routine, "words.at"));
}

TaskPtr KernelLibrary::add(std::span<const Routine> routines, std::size_t words) {
  std::string body = "  const auto [routine, block, first] = find_part(words);\n";
  for (std::size_t at = 0; at < routines.size(); ++at)
    body += cat("if (routine == ", at, ") {\n", with_parameters(routines[at], "(words.at + first)"), "}\n");
  return add("batch", words, body);
}

TaskPtr KernelLibrary::add(std::string_view name, std::size_t words, const std::string& body) {
  const std::string text = cat("(const __grid_constant__ Words<", words, "> words) {\n", body, "}\n");
  const std::scoped_lock lock(mutex_);
  if (const auto entry = by_text_.find(text); entry != by_text_.end()) return entry->second;

  const std::string unique_name = cat(name, '_', digest(text));
  const std::string source = cat("\nextern \"C\" __global__ void __launch_bounds__(kBlockThreads, ",
                                 kLeastResidentBlocks, ") ", unique_name, text);
  list(source);
  const auto function = std::make_shared<Gpu::Function>();
  pending_.push_back({unique_name, source, function});
  return by_text_[text] =
             std::make_shared<Task>([function](Gpu& gpu, std::span<const Word> given, StreamId stream_id) {
               gpu.launch(*function, given[0], given.subspan(1), stream_id);
             });
}

void KernelLibrary::load(Gpu& gpu) {
  const std::scoped_lock lock(mutex_);
  if (pending_.empty()) return;
  const auto modules = static_cast<std::size_t>(
      std::min<std::int64_t>(ceil_div(std::ssize(pending_), kFewestKernelsForAThread),
                             std::max(std::thread::hardware_concurrency(), 1U)));
  std::vector<std::string> sources(modules, std::string(kDeviceHeaders));
  std::vector<std::vector<std::string>> names(modules);
  for (std::size_t at = 0; at < pending_.size(); ++at) {
    sources[at % modules] += pending_[at].source;
    names[at % modules].push_back(pending_[at].name);
  }
  std::vector<std::future<std::string>> cubins;
  cubins.reserve(modules);
  for (const std::string& source : sources)
    cubins.push_back(std::async(std::launch::async, cubin_of, std::cref(source), gpu.info().architecture));
  for (std::size_t module = 0; module < modules; ++module) {
    const std::vector<Gpu::Function> loaded = gpu.load(cubins[module].get(), names[module]);
    for (std::size_t at = 0; at < loaded.size(); ++at) *pending_[at * modules + module].function = loaded[at];
  }
  pending_.clear();
}

void KernelLibrary::list(const std::string& source) const {
  if (listing_.empty()) return;
  const bool first = by_text_.empty();
  std::error_code ignored;  // the write then fails, with the file's name
  std::filesystem::create_directories(listing_.parent_path(), ignored);
  std::ofstream file(listing_, first ? std::ios::trunc : std::ios::app);
  if (!(file << (first ? kDeviceHeaders : "") << source << std::flush)) reject("cannot write ", listing_);
}

}  // namespace lockstep::detail::inline libaccel::cuda
