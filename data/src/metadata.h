#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace lockstep::detail {

struct CaptionedFile {
  std::string file_name, text;
  std::int64_t line = 0;  ///< counted from 1
};

/// The entries of an image folder's metadata.jsonl, of which there is at least one.
std::vector<CaptionedFile> read_metadata(const std::filesystem::path& path);

}  // namespace lockstep::detail
