// A holdout through edits of its table. Each row has a number that the edits keep, so the test knows by
// itself which rows were trained on.

#include <algorithm>
#include <random>
#include <set>

#include "lockstep/csv.h"
#include "lockstep/detail/digest.h"
#include "lockstep/detail/holdout.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/text.h"
#include "support/rejects.h"
#include "support/scratch_dir.h"

namespace lockstep::test {
namespace {

using detail::cat;
using detail::Continuation;
using detail::RowHistory;
using Ids = std::set<int>;

struct Row {
  int id = 0;
  int edits = 0;  ///< of the cell `b`
};
using Rows = std::vector<Row>;

Rows rows_from(int first, int count) {
  Rows rows;
  for (int id = first; id < first + count; ++id) rows.push_back({id});
  return rows;
}

Ids held_ids(const Rows& rows, const RowHistory& history, bool side = true) {
  Ids ids;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    if (history.held[at % history.held.size()] == side) ids.insert(rows[at].id);
  }
  return ids;
}

class RowHistories : public testing::Test {
 protected:
  /// With pandas' index before the cells.
  Dataset table(const Rows& rows) const {
    std::string text = ",a,b,c\n";
    for (int index = 0; const Row& row : rows)
      text += cat(index++, ',', row.id * 7 % 1009, ".5,", row.id * 3 + row.edits * 10'000, ",w", row.id % 5,
                  '\n');
    return data::csv(dir_.write("t.csv", text));
  }

  RowHistory first(const Rows& rows, double share) const {
    const Dataset data = table(rows);
    RowHistory history = detail::compute_row_history(*data.source());
    draw_new_holdout(history, *data.source(), share, 3);
    return history;
  }

  RowHistory after(const RowHistory& before, const Rows& rows, double share,
                   Continuation continuation = Continuation::resume) const {
    const Dataset data = table(rows);
    RowHistory history = detail::compute_row_history(*data.source(), before.key_columns);
    continue_holdout(history, *data.source(), share, before, continuation);
    return history;
  }

  ScratchDir dir_;
};

TEST_F(RowHistories, NoTrainedRowIsEverHeldOutWhateverTheEdits) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    Rows rows = rows_from(0, 200), removed;
    RowHistory history = first(rows, 0.25);
    Ids trained = held_ids(rows, history, false);
    for (int round = 0, next_id = 200; round < 8; ++round) {
      const auto any_row = [&] { return rows.begin() + static_cast<int>(random() % rows.size()); };
      if (random() % 2 == 0) std::ranges::shuffle(rows, random);
      if (random() % 2 == 0) rows.insert(any_row(), {next_id++});
      if (random() % 3 == 0) ++any_row()->edits;
      if (random() % 3 == 0) rows.push_back(*any_row());
      if (random() % 3 == 0 && !removed.empty()) rows.push_back(removed.back());
      if (const auto row = any_row(); random() % 2 == 0) {
        removed.push_back(*row);
        rows.erase(row);
      }
      history =
          after(history, rows, 0.25, random() % 2 == 0 ? Continuation::resume : Continuation::warm_start);
      const Ids held = held_ids(rows, history);
      ASSERT_GE(held.size(), 40) << seed;
      for (const int id : held) ASSERT_FALSE(trained.contains(id)) << "seed " << seed << ", row " << id;
      trained.merge(held_ids(rows, history, false));
    }
  }
}

TEST_F(RowHistories, TheSameRowsStayHeldOutWhenSortedOrEditedInPlace) {
  Rows rows = rows_from(0, 100);
  const RowHistory history = first(rows, 0.3);
  const Ids held = held_ids(rows, history);
  ASSERT_EQ(held.size(), 30);
  for (Row& row : rows) ++row.edits;
  const RowHistory edited = after(history, rows, 0.3);
  EXPECT_EQ(held_ids(rows, edited), held);
  std::ranges::reverse(rows);
  EXPECT_EQ(held_ids(rows, after(edited, rows, 0.3)), held);
}

TEST_F(RowHistories, RowsAreFoundByTheColumnsThatAnEditLeft) {
  Rows rows = rows_from(0, 100);
  const RowHistory history = first(rows, 0.3);
  const Ids held = held_ids(rows, history);
  rows = rows_from(0, 150);
  for (Row& row : rows) ++row.edits;
  std::ranges::reverse(rows);
  for (const Continuation continuation : {Continuation::resume, Continuation::warm_start}) {
    const Ids found = held_ids(rows, after(history, rows, 0.3, continuation));
    EXPECT_EQ(found.size(), 45);
    EXPECT_EQ(Ids(found.begin(), found.lower_bound(100)), held);
  }
}

TEST_F(RowHistories, ColumnsOfFewValuesTellRowsTogether) {
  const auto digits = [&](const Rows& rows, const char* unit) {
    std::string text = "a,b,c,d\n";
    for (const Row& row : rows)
      text += cat('x', row.id % 5, ",x", row.id / 5 % 5, ",x", row.id / 25, ',', unit, '\n');
    return data::csv(dir_.write("t.csv", text));
  };
  Rows rows = rows_from(0, 100);
  const Dataset data = digits(rows, "m");
  RowHistory history = detail::compute_row_history(*data.source());
  draw_new_holdout(history, *data.source(), 0.3, 0);
  const Ids held = held_ids(rows, history);
  std::ranges::reverse(rows);
  const Dataset edited = digits(rows, "km");
  RowHistory now = detail::compute_row_history(*edited.source(), history.key_columns);
  continue_holdout(now, *edited.source(), 0.3, history, Continuation::warm_start);
  EXPECT_EQ(held_ids(rows, now), held);
}

TEST_F(RowHistories, ArraysAreFoundUnderOtherNamesTypesAndScales) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same data every time
  Array x(DType::float32, {100, 1}), scaled(DType::float32, {100, 1}), y(DType::int64, {100});
  Array reversed_x(DType::float64, {100, 1}), reversed_y(DType::int32, {100});
  for (std::int64_t row = 0; row < 100; ++row) {
    x.set(row, static_cast<double>(row) + 0.25);
    scaled.set(row, x.values<float>()[row] / 3);
    y.set(row, static_cast<double>(random() % 2));
    reversed_x.set(99 - row, x.values<float>()[row]);
    reversed_y.set(99 - row, static_cast<double>(y.values<std::int64_t>()[row]));
  }
  const Dataset data = data::from_arrays({{"x", x}, {"y", y}});
  RowHistory history = detail::compute_row_history(*data.source());
  draw_new_holdout(history, *data.source(), 0.3, 0);
  const auto held_in = [&](const Dataset& edited, Continuation continuation) {
    RowHistory now = detail::compute_row_history(*edited.source(), history.key_columns);
    continue_holdout(now, *edited.source(), 0.3, history, continuation);
    return now.held;
  };
  EXPECT_EQ(held_in(data::from_arrays({{"x", scaled}, {"y", y}}), Continuation::resume), history.held);
  EXPECT_EQ(held_in(data::from_arrays({{"input", reversed_x}, {"y", reversed_y}}), Continuation::warm_start),
            detail::HeldRows(history.held.rbegin(), history.held.rend()));
}

TEST_F(RowHistories, AddedRowsFillTheShare) {
  const Rows few = rows_from(0, 100), more = rows_from(0, 300);
  const RowHistory history = first(few, 0.2);
  const Ids held = held_ids(more, after(history, more, 0.2));
  EXPECT_EQ(held.size(), 60);
  EXPECT_EQ(Ids(held.begin(), held.lower_bound(100)), held_ids(few, history));

  const Ids of_new_rows = held_ids(more, after(first(few, 0), more, 0.2));
  EXPECT_EQ(of_new_rows.size(), 60);
  EXPECT_GE(*of_new_rows.begin(), 100);
}

TEST_F(RowHistories, TheShareMayShrinkButNotGrow) {
  const Rows rows = rows_from(0, 100);
  const RowHistory history = first(rows, 0.3);
  const Ids fewer = held_ids(rows, after(history, rows, 0.1));
  EXPECT_EQ(fewer.size(), 10);
  EXPECT_TRUE(std::ranges::includes(held_ids(rows, history), fewer));
  EXPECT_TRUE(rejects([&] { after(history, rows, 0.4); }, {"trained on", "held out 0.3"}));
  EXPECT_TRUE(rejects([&] { after(after(history, rows, 0), rows, 0.3); }, {"had no holdout"}));
}

TEST_F(RowHistories, OnlyAWarmStartTakesOtherRowsForAnotherDataSet) {
  const RowHistory history = first(rows_from(0, 100), 0.2);
  const Rows other = rows_from(500, 150);
  EXPECT_EQ(held_ids(other, after(history, other, 0.4, Continuation::warm_start)).size(), 60);
  EXPECT_TRUE(rejects([&] { after(history, other, 0.2); }, {"cannot be told"}));
}

TEST_F(RowHistories, AChainOfWarmStartsRemembersRowsAcrossOtherColumns) {
  const RowHistory history = first(rows_from(0, 100), 0);
  const Dataset other = data::from_arrays({{"x", Array(DType::float32, {10, 2})}});
  RowHistory between = detail::compute_row_history(*other.source(), history.key_columns);
  continue_holdout(between, *other.source(), 0, history, Continuation::warm_start);
  const Rows rows = rows_from(0, 200);
  const Ids held = held_ids(rows, after(between, rows, 0.2, Continuation::warm_start));
  ASSERT_EQ(held.size(), 40);
  EXPECT_GE(*held.begin(), 100);
}

TEST_F(RowHistories, APicturesCaptionsStayOnOneSide) {
  Array pictures(DType::float32, {40, 2, 2}), captions(DType::float32, {40, 1});
  for (std::int64_t row = 0; row < 40; ++row) {
    pictures.set(row * 4, static_cast<double>(row % 8));
    captions.set(row, static_cast<double>(row));
  }
  const Dataset data = data::from_arrays({{"image", pictures}, {"caption", captions}});
  RowHistory history = detail::compute_row_history(*data.source());
  draw_new_holdout(history, *data.source(), 0.25, 0);
  EXPECT_EQ(std::ranges::count(history.held, true), 10);
  for (std::size_t row = 8; row < 40; ++row) EXPECT_EQ(history.held[row], history.held[row - 8]) << row;
}

TEST_F(RowHistories, CopiesOfARowStayOnOneSide) {
  Rows rows = rows_from(0, 100);
  for (int copy = 0; copy < 3; ++copy) std::ranges::copy(rows_from(0, 30), std::back_inserter(rows));
  const RowHistory history = first(rows, 0.3);
  const Ids held = held_ids(rows, history);
  EXPECT_EQ(held.size(), 30);
  for (const int id : held_ids(rows, history, false)) EXPECT_FALSE(held.contains(id)) << id;
}

TEST_F(RowHistories, RowsThatAreEqualByChanceAreDrawnOneByOne) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed): the same data every time
  std::string text = "town,zip,y\n";
  for (int row = 0; row < 400; ++row)
    text += cat('t', row * 7 % 100, ",z", row * 7 % 100, ',', random() % 2, '\n');
  const Dataset data = data::csv(dir_.write("t.csv", text));
  RowHistory history = detail::compute_row_history(*data.source());
  draw_new_holdout(history, *data.source(), 0.25, 0);
  EXPECT_EQ(history.held, detail::draw_held_rows(400, 0.25, 0));
}

TEST_F(RowHistories, AnAddedCopyWithAnEditedCellFollowsItsOriginal) {
  Rows rows = rows_from(0, 100);
  const RowHistory history = first(rows, 0.3);
  const Ids held = held_ids(rows, history);
  for (int id = 0; id < 60; ++id) rows.push_back({id, 1});
  const RowHistory later = after(history, rows, 0.3);
  EXPECT_EQ(held_ids(rows, later), held);
  for (const int id : held_ids(rows, later, false)) EXPECT_FALSE(held.contains(id)) << id;
}

TEST_F(RowHistories, ARoundedAndSortedCopyIsNoOtherDataSet) {
  const auto measured = [&](const Rows& rows, const char* digits, unsigned seed) {
    std::string text = "id,a,b,y\n";
    for (const Row& row : rows)
      text += cat(row.id, ',', row.id * 7, digits, ',', row.id * 3, digits, ',',
                  std::mt19937(seed + row.id)() % 2, '\n');
    return data::csv(dir_.write("t.csv", text));
  };
  Rows rows = rows_from(0, 100);
  const Dataset data = measured(rows, ".123", 0);
  RowHistory history = detail::compute_row_history(*data.source());
  draw_new_holdout(history, *data.source(), 0.3, 0);
  std::ranges::reverse(rows);
  const auto held_in = [&](const Dataset& later) {
    RowHistory now = detail::compute_row_history(*later.source(), history.key_columns);
    continue_holdout(now, *later.source(), 0.3, history, Continuation::warm_start);
    return std::ranges::count(now.held, true);
  };
  EXPECT_TRUE(rejects([&] { held_in(measured(rows, ".1", 0)); }, {"cannot be told"}));
  EXPECT_EQ(held_in(measured(rows, ".1", 1000)), 30);
}

TEST_F(RowHistories, PicturesThatWereSavedAgainAreFoundByNameAndNeverByPlace) {
  const auto folder = [&](const char* name, const Rows& rows, int shade, const char* prefix = "") {
    for (const Row& row : rows) {
      Array picture(DType::uint8, {2, 2, 3});
      picture.set(0, row.id);
      picture.set(1, shade);
      detail::write_png(dir_ / cat(name, row.id % 2 == 0 ? "/a/" : "/b/", prefix, 100 + row.id, ".png"),
                        picture);
    }
    return data::image_folder(dir_ / name);
  };
  const auto held_files = [](const Dataset& data, const RowHistory& history) {
    std::set<std::string> names;
    for (std::int64_t row = 0; row < history.rows; ++row) {
      if (history.held[row]) names.insert(std::filesystem::path(data.source()->locate(0, row)).filename());
    }
    return names;
  };
  const Dataset data = folder("first", rows_from(0, 40), 0);
  RowHistory history = detail::compute_row_history(*data.source());
  draw_new_holdout(history, *data.source(), 0.25, 0);
  const auto held_in = [&](const Dataset& later, Continuation continuation) {
    RowHistory now = detail::compute_row_history(*later.source(), history.key_columns);
    continue_holdout(now, *later.source(), 0.25, history, continuation);
    return held_files(later, now);
  };
  for (const Continuation continuation : {Continuation::resume, Continuation::warm_start})
    EXPECT_TRUE(std::ranges::includes(held_files(data, history),
                                      held_in(folder("shifted", rows_from(4, 40), 1), continuation)));
  EXPECT_TRUE(rejects([&] { held_in(folder("renamed", rows_from(0, 40), 1, "x"), Continuation::resume); },
                      {"cannot be told"}));
}

TEST_F(RowHistories, NumberedNamesDoNotTellPictures) {
  const auto folder = [&](const char* name, int first, int count, int shade) {
    for (int number = 0; number < count; ++number) {
      Array picture(DType::uint8, {2, 2, 3});
      picture.set(0, first + number);
      picture.set(1, shade);
      detail::write_png(dir_ / cat(name, '/', number, ".png"), picture);
    }
    return data::image_folder(dir_ / name);
  };
  const auto held_after = [&](double earlier_share, const Dataset& later, Continuation continuation) {
    const Dataset data = folder("first", 0, 40, 0);
    RowHistory before = detail::compute_row_history(*data.source()),
               now = detail::compute_row_history(*later.source());
    draw_new_holdout(before, *data.source(), earlier_share, 0);
    continue_holdout(now, *later.source(), 0.25, before, continuation);
    return std::ranges::count(now.held, true);
  };
  EXPECT_EQ(held_after(0.25, folder("saved", 0, 40, 1), Continuation::resume), 10);
  EXPECT_TRUE(rejects([&] { held_after(0.25, folder("renumbered", 1, 39, 1), Continuation::resume); },
                      {"cannot be told"}));
  EXPECT_EQ(held_after(0, folder("others", 100, 40, 1), Continuation::warm_start), 10);
}

TEST_F(RowHistories, CopiesOfAnArrayStayOnOneSide) {
  Array x(DType::float32, {900, 5}), y(DType::int32, {900});
  for (std::int64_t row = 0; row < 900; ++row) {
    x.set(row * 5, static_cast<double>(row % 100));
    y.set(row, static_cast<double>(row % 2));
  }
  const Dataset data = data::from_arrays({{"x", x}}, {{"y", y}});
  RowHistory history = detail::compute_row_history(*data.source());
  draw_new_holdout(history, *data.source(), 0.3, 0);
  EXPECT_EQ(std::ranges::count(history.held, true), 270);
  for (std::size_t row = 100; row < 900; ++row) ASSERT_EQ(history.held[row], history.held[row - 100]) << row;
}

TEST_F(RowHistories, AChecksumFollowsTheValuesAndNotTheirSpelling) {
  const auto total = [&](std::string_view text) {
    return detail::digest_of(*data::csv(dir_.write("t.csv", text)).source()).total;
  };
  const std::uint64_t plain = total("a,b\n0.5,x\n900000000000000001,y\n");
  EXPECT_EQ(total("B;A\r\nx;0,50\r\ny;900000000000000001\r\n"), plain);
  EXPECT_NE(total("a,b\n0.5,x\n900000000000000002,y\n"), plain);
  EXPECT_NE(total("a,b\n900000000000000001,y\n0.5,x\n"), plain);
}

}  // namespace
}  // namespace lockstep::test
