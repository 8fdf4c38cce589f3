// What has changed between releases of Keras.
#pragma once

#include <compare>

#include "lockstep/detail/layer_graph.h"

namespace lockstep::detail::inline libinterop::keras {

struct Version {
  int major = 0, minor = 0;
  auto operator<=>(const Version&) const = default;

  bool before(Version other) const { return *this < other; }

  /// Whether bilinear resizing puts pixels at their corners, as it did on TensorFlow 1.
  bool resizes_from_corners() const { return before({2, 4}); }
  /// Whether RandomCrop takes a part of the image outside training that is neither its centre nor all of it.
  bool crops_erratically() const { return !before({3, 6}) && before({3, 8}); }
  /// The file has a `training` argument for every call, and Keras overrides it.
  bool overrides_training() const { return major == 3 && before({3, 16}); }

  Dialect dialect() const {
    return {.merges_intersect_masks = before({3, 4}),
            .batch_norm_ignores_mask = before({2, 12}),
            .group_norm_ignores_mask = true,
            .initial_state_disables_mask = major == 3,
            .sequence_layers_drop_mask = !before({3, 16}),
            .attention_consumes_masks = !before({3, 8}),
            .masked_queries_always_average = before({3, 10}),
            .activity_is_summed = major == 3 && before({3, 14})};
  }
};

}  // namespace lockstep::detail::inline libinterop::keras
