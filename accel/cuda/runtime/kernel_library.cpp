#include "cuda/runtime/kernel_library.h"

#include <fstream>

#include "cuda/runtime/cubin_cache.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cuda {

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

TaskPtr KernelLibrary::add(std::string_view name, std::string_view parameters, std::string_view body) {
  const std::string text = cat('(', parameters, ") {\n", body, "}\n");
  const std::scoped_lock lock(mutex_);
  if (const auto entry = by_text_.find(text); entry != by_text_.end()) return entry->second;

  const std::string unique_name = cat(name, '_', digest(text));
  const std::string source =
      cat("\nextern \"C\" __global__ void __launch_bounds__(kBlockThreads) ", unique_name, text);
  list(source);
  source_ += source;
  names_.push_back(unique_name);
  const auto function = functions_.emplace_back(std::make_shared<Gpu::Function>());
  return by_text_[text] =
             std::make_shared<Task>([function](Gpu& gpu, std::span<const Word> words, StreamId stream_id) {
               gpu.launch(*function, words[0], words.subspan(1), stream_id);
             });
}

void KernelLibrary::load(Gpu& gpu) {
  const std::scoped_lock lock(mutex_);
  if (names_.empty()) return;
  const std::vector<Gpu::Function> loaded =
      gpu.load(cubin_of(cat(kDeviceHeaders, source_), gpu.info().architecture), names_);
  for (std::size_t at = 0; at < loaded.size(); ++at) *functions_[at] = loaded[at];
  source_.clear();
  names_.clear();
  functions_.clear();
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
