#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::detail::inline libdata {

enum class Split : std::uint8_t { none, train, validation, test };

/// The split that a name such as "Train" or "val_set" stands for.
Split split_named(std::string_view name);

/// If all `images` lie in splits such as train/ and test/, the one for training or for evaluation. Otherwise
/// empty.
std::string choose_split(const std::vector<std::string>& images, bool for_evaluation);

/// Rejects a folder whose `images` lie in folders such as train/ and test/. Reading it as one would train
/// on the test images, and could take the splits for classes.
void require_one_split(const std::filesystem::path& folder, const std::vector<std::string>& images,
                       bool has_classes, bool for_evaluation);

}  // namespace lockstep::detail::inline libdata
