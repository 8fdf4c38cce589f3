// Cells and rows that could be read in two ways get the right reading, or a message with the key that settles
// it.
#include "lockstep/detail/number_signs.h"
#include "lockstep/detail/transforms.h"
#include "support/csv_files.h"
#include "support/holdout.h"

namespace lockstep::test {
namespace {

using data::NumberSigns;
using detail::cat;

class CsvGuesses : public CsvFiles {
 protected:
  /// The rows of `file`, as a model that was trained on the file `trained` reads them.
  Lines after(std::string_view trained, std::string_view file, const data::CsvOptions& options = {}) const {
    const detail::ColumnSigns signs = detail::signs_of(*open(trained).source());
    return lines_of(detail::with_signs(open(file, options), signs));
  }
};

TEST_F(CsvGuesses, APercentageIsTheSameNumberAsItsFraction) {
  EXPECT_EQ(read("x\n12%\n0.12\n-5 %\n(7%)\n150%\n\uFF11\uFF12\uFF05\n0\n"),
            (Lines{"x", "0.12", "0.12", "-0.05", "-0.07", "1.5", "0.12", "0"}));
  EXPECT_EQ(read("x;y\n12,5%;1\n")[1], "0.125|1");
  std::string percents = "x\n", fractions = "x\n";
  for (int tenths = 100; tenths < 1000; ++tenths) {
    percents += cat(tenths / 10, '.', tenths % 10, "%\n");
    fractions += cat("0.", tenths, '\n');
  }
  EXPECT_EQ(read(percents), read(fractions));
  EXPECT_EQ(numbers(read_all(open("x\n25%\n0.5\n"))), (Numbers{0.25, 0.5}));
}

TEST_F(CsvGuesses, AColumnThatMixesSignsIsRefusedOnceItIsRead) {
  const std::string_view percents = "x,y\n12%,1\n12,2\n";
  EXPECT_TRUE(rejects([&] { read_all(open(percents)); }, {"line 3, column 'x'", "'12'", "'12%'", "`signs`"}));
  EXPECT_TRUE(rejects([&] { after(percents, percents); }, {"line 3, column 'x'", "`signs`"}));
  EXPECT_EQ(numbers(read_all(detail::with_signs(open(percents), detail::ColumnSigns()), 1)), (Numbers{1, 2}));
  EXPECT_EQ(after(percents, percents, {.signs = NumberSigns::convert}), (Lines{"x|y", "0.12|1", "12|2"}));
  EXPECT_EQ(after(percents, percents, {.signs = NumberSigns::drop}), (Lines{"x|y", "12|1", "12|2"}));

  const std::string_view prices = "x\n$5\n6\n7 \u20AC\n";
  EXPECT_TRUE(rejects([&] { read_all(open(prices)); }, {"line 4", "'$5'", "`signs: drop`"}));
  EXPECT_EQ(numbers(read_all(open(prices, {.signs = NumberSigns::drop}))), (Numbers{5, 6, 7}));
  EXPECT_EQ(numbers(read_all(open("x\n$5\n6\n"))), (Numbers{5, 6}));
}

TEST_F(CsvGuesses, SignsMustFitThoseOfTraining) {
  EXPECT_EQ(after("x\n0.5\n", "X\n12%\n")[1], "0.12");
  EXPECT_EQ(after("x\n50%\n", "X\n0.12\n")[1], "0.12");
  EXPECT_EQ(after("x\n$50\n", "X\n12\n")[1], "12");
  EXPECT_TRUE(rejects([&] { after("x\n50\n", "X\n12%\n"); }, {"line 2", "'12%'", "`signs`"}));
  EXPECT_EQ(after("x\n50\n", "X\n12%\n", {.signs = NumberSigns::drop})[1], "12");
  EXPECT_TRUE(rejects([&] { after("x\n50%\n", "X\n12\n"); }, {"'12'", "numbers in %", "`signs: convert`"}));
  EXPECT_TRUE(rejects([&] { after("x\n4\n$50\n", "X\n\u00A312\n"); }, {"numbers in $", "`signs: drop`"}));
}

TEST_F(CsvGuesses, AModelThatStoresNoSignsReadsNumbersWithoutThem) {
  const Dataset dataset = detail::with_signs(open("x,y\n12.5%,$1\n12,\u20AC2\n"), std::nullopt);
  EXPECT_EQ(lines_of(dataset), (Lines{"x|y", "12.5|1", "12|2"}));
  EXPECT_EQ(numbers(read_all(dataset, 0)), (Numbers{12.5, 12}));
  EXPECT_EQ(numbers(read_all(dataset, 1)), (Numbers{1, 2}));
}

TEST_F(CsvGuesses, ExcelsAccountingFormatIsNumbers) {
  const Dataset dataset = open("x\n\" $1,200.50 \"\n\" $(1,034.25)\"\n $-   \n$ (5.00)\n");
  EXPECT_EQ(numbers(read_all(dataset)), (Numbers{1200.5, -1034.25, 0, -5}));
  EXPECT_EQ(numbers(read_all(open("x;y\n2,50 \u20AC;1\n -   \u20AC ;2\n"))), (Numbers{2.5, 0}));
  // The weights of a model that stores no signs suit the reading of these cells as text.
  detail::Cells cells;
  detail::read_cells(*detail::with_signs(dataset, std::nullopt).source(), 0,
                     std::vector<std::int64_t>{0, 1, 2}, cells);
  EXPECT_EQ(cells.values[0].number, 1200.5);
  EXPECT_FALSE(cells.values[1].is_number() || cells.values[2].is_number());
}

TEST_F(CsvGuesses, AReadingOfSignsCoversHeldOutRows) {
  const Dataset part = holdout(open("x,y\n12%,1\n13%,2\n14,3\n15%,4\n"), 0.5, 0).train;
  const Dataset dropped = detail::with_signs(part, std::nullopt);
  const Dataset guarded = detail::with_signs(part, detail::ColumnSigns());
  EXPECT_EQ(detail::whole_of(*guarded.source()).rows(), 4);
  detail::Cells cells;
  detail::read_cells(detail::whole_of(*dropped.source()), 0, std::vector<std::int64_t>{0, 3}, cells);
  EXPECT_EQ(cells.values[0].number, 12);
  EXPECT_EQ(cells.values[1].number, 15);
}

TEST_F(CsvGuesses, IntegersThatFloat32WouldMergeAreRefused) {
  const Dataset dataset = open("id,time\n900000001,1600000000\n900000006,1700000000\n");
  EXPECT_TRUE(rejects([&] { read_all(dataset, 0); }, {"'id'", "900000001", "float32"}));
  EXPECT_EQ(numbers(read_all(dataset, 1)), (Numbers{1.6e9, 1.7e9}));
  EXPECT_EQ(lines_of(dataset)[2], cat("900000006|", 1.7e9));
}

TEST_F(CsvGuesses, PointsThatMayGroupThousandsAreRefused) {
  const std::string_view file = "x\ty\n1.234\ta\n987\tb\n12.500\ta\n";
  EXPECT_TRUE(refuses(file, {"line 2", "1.234 or 1234", "`decimal`"}));
  EXPECT_EQ(read(file, {.decimal = ','}), (Lines{"x|y", "1234|'a'", "987|'b'", "12500|'a'"}));
  EXPECT_EQ(read("x\ty\n1.234\ta\n987.000\tb\n")[1], "1.234|'a'");
}

TEST_F(CsvGuesses, AMissingCellKeepsItsWordUnlessTheUserListedIt) {
  const auto words = [&](const data::CsvOptions& options) {
    const Dataset dataset = open("n,region\n1,NA\n2,\n3,EU\n", options);
    detail::Cells cells;
    detail::read_cells(*dataset.source(), 1, first(3), cells);
    Lines found = {cat(detail::column_profile(*dataset.source(), 1)->missing_words)};
    for (const detail::Cell& cell : cells.values) found.push_back(cat(cell.text, '/', cell.missing_word));
    return found;
  };
  EXPECT_EQ(words({}), (Lines{"1", "/NA", "/", "EU/"}));
  EXPECT_EQ(words({.missing = Lines{"NA"}}), (Lines{"0", "/", "/", "EU/"}));
}

TEST_F(CsvGuesses, TotalsAreNotTrainedOnWhateverTheyAreCalled) {
  const std::string table = "shop,sales\na,10\nb,25\nc,5\nd,30\ne,20\nf,15\ng,12\n";
  for (const char* total : {"Razem,117\n", ",117\n"}) {
    EXPECT_TRUE(refuses(table + total, {"line 9", "totals", "`skip_footer`"}));
    EXPECT_EQ(read(table + total, {.skip_footer = 1}), read(table));
    EXPECT_EQ(read(table + total, {.skip_footer = 0}).size(), 9);
  }
  EXPECT_EQ(read(table + "h,118\n").back(), "'h'|118");

  const std::string_view grouped = "shop,kind,sales\na,x,1\nb,x,2\nSubtotal,,3\nc,y,4\n";
  EXPECT_TRUE(refuses(grouped, {"line 4", "totals", "`skip_footer`"}));
  EXPECT_EQ(read(grouped, {.skip_footer = 0}).size(), 5);
}

TEST_F(CsvGuesses, ARowOfDataIsNotTakenForUnitsOrAHeader) {
  EXPECT_EQ(read("a,b,y\nunknown,refused,no\n1,2,no\n3,4,yes\n5,6,no\n")[1], "'unknown'|'refused'|'no'");
  const std::string_view counted = "0,1,2\n5,6,7\n0,1,2\n";
  EXPECT_TRUE(refuses(counted, {"line 3", "`header: true`"}));
  EXPECT_EQ(read(counted, {.header = true}), (Lines{"0|1|2", "5|6|7", "0|1|2"}));
  EXPECT_EQ(to_predict("word\nred\nword\nblue\n"), (Lines{"word", "'red'", "'word'", "'blue'"}));
}

TEST_F(CsvGuesses, JoinedFilesWithTheirColumnsInAnotherOrderAreRefused) {
  EXPECT_TRUE(refuses("a,b\n1,2\n3,4\nb,a\n6,5\n", {"line 4", "another order", "pattern"}));
}

}  // namespace
}  // namespace lockstep::test
