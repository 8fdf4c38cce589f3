// Tables as other programs write them, and that the advice of each refusal works.
#include "lockstep/detail/csv_keys.h"
#include "lockstep/detail/yaml.h"
#include "support/csv_files.h"

namespace lockstep::test {
namespace {

using CsvForms = CsvFiles;

data::CsvOptions keys(std::string_view yaml) {
  using namespace detail;
  return read_keys(schema::record(fields_of(bind_csv)).check(parse_yaml(cat('{', yaml, '}'), "keys", {})),
                   bind_csv);
}

TEST_F(CsvForms, ColumnsOfSpacesAreFound) {
  const Lines expected = {"a|b", "1.5|'x y'", "-2|'z'"};
  EXPECT_EQ(read("a  b\n 1.5  \"x y\"\n-2    z \n"), expected);
  EXPECT_EQ(read("Made in May, by us\n\na b\n1.5 \"x y\"\n-2 z\n"), expected);
  EXPECT_EQ(read(" 1.5  \"x y\"\n-2    z\n", {.columns = {"a", "b"}}), expected);
  EXPECT_EQ(read("1 2\n", {.columns = {"a", "b"}}), (Lines{"a|b", "1|2"}));
  EXPECT_EQ(read("1 2\t\"x y\"\n3 4\tz\n", {.columns = {"a", "b", "c"}}),
            (Lines{"a|b|c", "1|2|'x y'", "3|4|'z'"}));
}

TEST_F(CsvForms, OneColumnWithSpacesStaysOne) {
  EXPECT_EQ(read("weight\n5 kg\n6 kg\n"), (Lines{"weight", "'5 kg'", "'6 kg'"}));
  EXPECT_EQ(read("home town\nNew York\nSan Jose\n"), (Lines{"home town", "'New York'", "'San Jose'"}));
}

TEST_F(CsvForms, RsRowNamesAreAnUnnamedColumn) {
  const Lines expected = {"column_1|a|y", "1|0.5|'no'", "2|7|'yes'", "3|8|'no'"};
  EXPECT_EQ(read("\"a\" \"y\"\n\"1\" 0.5 \"no\"\n\"2\" 7 \"yes\"\n\"3\" 8 \"no\"\n"), expected);
  EXPECT_EQ(read("a\ty\n1\t0.5\tno\n2\t7\tyes\n3\t8\tno\n"), expected);
  EXPECT_EQ(read("\"a\" \"y\"\n\"1\" 0.5 \"no\"\n"), (Lines{expected[0], expected[1]}));
  EXPECT_EQ(read("a,y\n1,no,\n2,yes,\n3,no,\n"), (Lines{"a|y", "1|'no'", "2|'yes'", "3|'no'"}));
}

TEST_F(CsvForms, IdsAreNoRowNamesWhereCommasLengthenTheRows) {
  EXPECT_TRUE(refuses("id,price\n1,2,50\n2,3,10\n3,4,99\n", {"line 2", "3 cells"}));
}

TEST_F(CsvForms, NumbersToPredictNeedNoHeader) {
  const auto numbers = [&](std::string_view text) {
    return lines_of(detail::csv_of_numbers(scratch_.write("n.txt", text), {}));
  };
  for (const char* text : {"1e0,2\n3,4\n", "1 2\n3 4\n", "# x,y\n1,2\n3,4\n"})
    EXPECT_EQ(numbers(text).size(), 3) << text;
  EXPECT_EQ(numbers("1 2\n").size(), 2);
  EXPECT_TRUE(rejects([&] { numbers("0,1\n3,4\n"); }, {"`header: false`", "`header: true`"}));
}

TEST_F(CsvForms, TheAdviceOfEachRefusalWorks) {
  struct Case {
    const char *text, *given, *advice, *followed;
    Lines expected;
  };
  const std::vector<Case> cases = {
      {"t\ty\n\"a\t1\nb\t0\n", "", "`quote: none`", "quote: none", {"t|y", "'\"a'|1", "'b'|0"}},
      {"t\ty\n\"a\t1\n\"b\t0\n", "", "`quote: none`", "quote: none", {"t|y", "'\"a'|1", "'\"b'|0"}},
      {"t\ty\n\"a\t1\nb\"\t0\nc\t1\n",
       "",
       "`quote: none`",
       "quote: none",
       {"t|y", "'\"a'|1", "'b\"'|0", "'c'|1"}},
      {"t\ty\n\"a\t1\nb\"\t0\nc\t1\n", "", "`quote: '\"'`", "quote: '\"'", {"t|y", "'a\t1\nb'|0", "'c'|1"}},
      {"a,y\nP53,1,x\nMYC,2,z\n",
       "",
       "`columns` and set `header: true`",
       "columns: [n, a, y], header: true",
       {"n|a|y", "'P53'|1|'x'", "'MYC'|2|'z'"}},
      {"1,2,3\n4,5,6\n",
       "columns: [a, b]",
       "name all 3 columns",
       "columns: [a, b, c]",
       {"a|b|c", "1|2|3", "4|5|6"}},
      {"1 2\n3 4\nThe end of it\n",
       "columns: [a, b]",
       "`separator: space`",
       "columns: [a, b], separator: space, skip_footer: 1",
       {"a|b", "1|2", "3|4"}},
      {"1,2\n3,4\n", "", "name the columns in `columns`", "columns: [a, b]", {"a|b", "1|2", "3|4"}},
      {"1,2\n3,4\n", "", "`header: true`", "header: true", {"1|2", "3|4"}},
      {"p,q\n3,4\n", "columns: [a, b]", "`header` to true", "columns: [a, b], header: true", {"a|b", "3|4"}},
      {"a,a\n1,2\n", "", "`columns` with `header: true`", "columns: [a, b], header: true", {"a|b", "1|2"}},
      {"a,b;c\nx,y;z\n", "", "`separator`", "separator: ';'", {"a,b|c", "'x,y'|'z'"}},
      {"a;b\n1,234;x\n", "", "`decimal", "decimal: ','", {"a|b", "1.234|'x'"}},
      {"a,b\nx,1\ny,2\nTotal,3\n", "", "`skip_footer` to 1", "skip_footer: 1", {"a|b", "'x'|1", "'y'|2"}},
      {"a,b\nx,1\ny,2\nTotal,3\n", "", "or to 0", "skip_footer: 0", {"a|b", "'x'|1", "'y'|2", "'Total'|3"}},
      {"a,b,c\n1,2,3\n4,5,6\n7,8\n", "", "`skip_footer`", "skip_footer: 1", {"a|b|c", "1|2|3", "4|5|6"}},
      {"a,b\n\xE9,1\n", "", "encoding", "encoding: windows-1252", {"a|b", "'é'|1"}},
      {"0,1,2\n3,4,5\n0,1,2\n", "", "`header: true`", "header: true", {"0|1|2", "3|4|5", "0|1|2"}}};
  for (const Case& one : cases) {
    EXPECT_TRUE(refuses(one.text, {one.advice}, keys(one.given))) << one.text;
    EXPECT_EQ(read(one.text, keys(one.followed)), one.expected) << one.text;
  }
}

}  // namespace
}  // namespace lockstep::test
