// A holdout: the rows of the training data that are set aside for evaluation.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "lockstep/dataset.h"

namespace lockstep::detail::inline libdata {

/// Which rows are held out. Where there are more rows than flags, the flags repeat.
using HeldRows = std::vector<bool>;

/// A seeded random share of `count` rows, which leaves at least one on each side.
HeldRows draw_held_rows(std::int64_t count, double fraction, std::int64_t seed);
/// The same for a source. If that stays on disk the flags repeat, which bounds their memory.
HeldRows draw_held_rows(const data::Source& source, double fraction, std::int64_t seed);

struct Holdout {
  Dataset train, eval;
};

/// `eval` has the held rows, and is never shuffled.
Holdout split_rows(const Dataset& dataset, const HeldRows& held);

/// The source of which split_rows() made this one a part, else itself.
const data::Source& whole_of(const data::Source& source);

/// The rows that a model has met, so that a later run can tell them from new ones whatever their order.
struct RowHistory {
  /// Larger data is known only as a whole.
  static constexpr std::int64_t kMostKeys = 1 << 22;
  /// Larger data has no `parts`.
  static constexpr std::int64_t kMaxRowsWithParts = 1 << 20;

  std::int64_t rows = 0;
  std::uint64_t checksum = 0;                    ///< of all the data
  std::map<std::string, std::uint64_t> columns;  ///< the checksum of each, by its name_key()
  std::vector<std::string> key_columns;          ///< those that tell one row from another
  std::vector<std::uint64_t> keys;               ///< a checksum of those for each row
  bool grouped = false;  ///< whether rows of one key stay together: copies, or a picture's captions
  /// Checksums of parts of the key columns, for each row. They find rows in which a column was edited.
  std::vector<std::vector<std::uint64_t>> parts = {};
  /// Those of `columns` that two data sets would not share by chance.
  std::vector<std::uint64_t> distinctive_columns = {};
  /// For each row of a folder, a checksum of the picture's name with its class or caption.
  std::vector<std::uint64_t> file_names = {};
  /// For each row of a table, a checksum of its text and whole numbers. Empty if those only count the rows.
  std::vector<std::uint64_t> exact_cells = {};

  double share = 0;  ///< of the holdout; 0 if there is none
  std::int64_t seed = 0;
  HeldRows held = {false};
  std::vector<std::uint64_t> former_keys;  ///< of rows that were trained on, and have since left the data

  bool operator==(const RowHistory&) const = default;
};

/// Reads all of a source, and holds none of it out. Its keys can be compared with those that
/// `earlier_key_columns` gave, if it has those columns.
RowHistory survey_rows(const data::Source& source, const std::vector<std::string>& earlier_key_columns = {});

/// Draws the holdout of a model that has met no rows. `now` is the survey of `source`.
void hold_out_afresh(RowHistory& now, const data::Source& source, double share, std::int64_t seed);

enum class Descent : std::uint8_t {
  resume,     ///< rows that are not recognised may be edits of trained ones
  warm_start  ///< data that is mostly not recognised is another data set
};

/// Holds out the rows that `before` held, and new ones up to `share`, which may be 0. Rejects a share that
/// cannot be had without rows that were trained on, or may have been.
void hold_out_after(RowHistory& now, const data::Source& source, double share, const RowHistory& before,
                    Descent descent);

}  // namespace lockstep::detail::inline libdata
