// What has changed between releases of Keras.
#pragma once

#include <compare>

#include "lockstep/detail/layer_graph.h"

namespace lockstep::detail::inline libinterop::keras {

struct Version {
  int major = 0, minor = 0;
  auto operator<=>(const Version&) const = default;

  bool before(Version other) const { return *this < other; }

  /// Keras on TensorFlow 1 took pixels to be at their corners.
  bool resizes_from_corners() const { return before({2, 4}); }
  /// The file has a `training` argument for every call, and Keras overrides it.
  bool overrides_training() const { return major == 3 && before({3, 16}); }

  Dialect dialect() const {
    return {.merges_need_all_masks = before({3, 4}),
            .statistics_ignore_masks = before({2, 12}),
            .groups_ignore_masks = true,
            .state_hides_mask = major == 3,
            .loops_end_masks = !before({3, 16}),
            .attention_takes_masks = !before({3, 8}),
            .softmax_keeps_masked = before({3, 10}),
            .activity_is_summed = major == 3 && before({3, 14})};
  }
};

}  // namespace lockstep::detail::inline libinterop::keras
