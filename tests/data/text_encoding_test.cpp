// Text is UTF-8 unless a byte order mark or `encoding` says otherwise.
#include "lockstep/detail/text_encoding.h"

#include "lockstep/detail/csv_like.h"
#include "lockstep/detail/outputs.h"
#include "support/csv_files.h"

namespace lockstep::test {
namespace {

using namespace std::string_literals;

class TextEncoding : public CsvFiles {
 protected:
  const std::string polish_ = "n,city\n1,Radom\n2,Pozna\xF1\n3,Wroc\xB3"s + "aw\n";
  const std::string utf8_ = "n,city\n1,Radom\n2,Pozna\u0144\n3,Wroc\u0142aw\n";
  const Lines cities_ = {"n|city", "1|'Radom'", "2|'Pozna\u0144'", "3|'Wroc\u0142aw'"};
};

TEST_F(TextEncoding, ATableInAnotherEncodingIsRefusedUntilItIsNamed) {
  EXPECT_TRUE(refuses(polish_, {"t.csv: line 3", "not UTF-8", "`encoding`", "windows-1250"}));
  EXPECT_EQ(read(polish_, {.encoding = "windows-1250"}), cities_);
  EXPECT_EQ(read("\uFEFF" + utf8_, {.encoding = "windows-1250"}), cities_);
  EXPECT_TRUE(refuses("\uFEFF" + polish_, {"line 3", "byte order mark"}, {.encoding = "windows-1250"}));
}

TEST_F(TextEncoding, OneBadByteIsFoundAnywhere) {
  std::string file = "n,city\n";
  for (int row = 0; row < 30000; ++row) file += "1,Radom\n";
  for (const char* last : {"2,Pozna\xF1\n", "2,Pozna\xC5", "2,\xED\xA0\x80\n", "2,\xC0\xAF\n"}) {
    EXPECT_TRUE(refuses(file + last, {"line 30002", "`encoding`"}));
    EXPECT_TRUE(refuses(gzip_of(file + last), {"line 30002", "`encoding`"}));
  }
}

TEST_F(TextEncoding, Utf16WithoutAMarkIsNotTakenForUtf8) {
  for (const bool big_endian : {false, true})
    EXPECT_TRUE(refuses(utf16_of(u"a,b\n1,2\n", big_endian), {"line 1", "`encoding`"}));
}

TEST_F(TextEncoding, TheLastLetterOfAFileIsKept) {
  EXPECT_EQ(read("n,city\n1,Vinh An", {.encoding = "windows-1258"})[1], "1|'Vinh An'");
  EXPECT_EQ(read("n,city\n1,Pha", {.encoding = "windows-1258"})[1], "1|'Pha'");
}

TEST_F(TextEncoding, AFileTakesTheEncodingOfTrainingUnlessItCouldBeUtf8) {
  const auto rows = [&](const std::string& file, const std::string& stated = "") {
    return lines_of(detail::csv_to_predict(scratch_.write("p.csv", file), {.encoding = stated},
                                           {.encoding = "windows-1250"}));
  };
  EXPECT_EQ(rows(polish_), cities_);
  EXPECT_EQ(rows("\uFEFF" + utf8_), cities_);
  EXPECT_EQ(rows("n,city\n1,Radom\n")[1], "1|'Radom'");
  EXPECT_TRUE(rejects([&] { rows(utf8_); }, {"p.csv: line 3", "`encoding`", "utf-8", "windows-1250"}));
  EXPECT_EQ(rows(utf8_, "utf-8"), cities_);
  const std::string north = "n,side\n1,P\xD3\xA3NOC\n";  // which is also valid UTF-8
  EXPECT_TRUE(rejects([&] { rows(north); }, {"line 2", "`encoding`"}));
  EXPECT_EQ(rows(north, "windows-1250")[1], "1|'P\u00D3\u0141NOC'");
}

TEST_F(TextEncoding, APatternMayNotMixUtf8WithItsEncoding) {
  const auto joined = [&] { return data::csv(scratch_ / "part-*.csv", {.encoding = "windows-1258"}); };
  scratch_.write("part-1.csv", "n,city\n1,Hu\xEA\n");
  scratch_.write("part-2.csv", "n,city\n2,Pha");
  EXPECT_EQ(lines_of(joined()), (Lines{"n|city", "1|'Hu\u00EA'", "2|'Pha'"}));
  scratch_.write("part-3.csv", "n,city\n3,Hu\u00EA\n");
  EXPECT_TRUE(rejects(joined, {"part-3.csv: line 2", "`encoding`", "UTF-8"}));
}

TEST_F(TextEncoding, OtherTextFilesAreUnicodeOrRefusedByLine) {
  const auto text = [&](const std::string& bytes) {
    return detail::read_text_file(scratch_.write("a.txt", bytes));
  };
  EXPECT_EQ(text(""), "");
  EXPECT_EQ(text("\uFEFF" + utf8_), utf8_);
  EXPECT_EQ(text(utf16_of(u"\uFEFFa\U0001F600", true)), "a\U0001F600");
  EXPECT_TRUE(rejects([&] { text(polish_); }, {"a.txt:3", "save the file as UTF-8"}));
  EXPECT_TRUE(rejects([&] { text(utf16_of(u"red bag")); }, {"a.txt:1", "save the file as UTF-8"}));
}

TEST_F(TextEncoding, CaptionsAreUnicodeInEveryLayout) {
  const std::vector<std::pair<std::string, std::string>> layouts = {
      {"1.txt", "\nPozna\xF1"},
      {"metadata.csv", "file_name,text\n1.png,Pozna\xF1\n"},
      {"metadata.jsonl", "\n{\"file_name\": \"1.png\", \"text\": \"Pozna\xF1\"}\n"}};
  for (const auto& [name, contents] : layouts) {
    const ScratchDir dir;
    detail::write_png(dir / "1.png", Array({1, 1, 1}, std::vector<std::uint8_t>{1}));
    dir.write(name, contents);
    EXPECT_TRUE(rejects([&] { data::image_folder(dir.path()); }, {name + ":2", "save the file as UTF-8"}));
    std::u16string wide = u"\uFEFF";
    for (const char c : contents) wide += c == '\xF1' ? u'\u0144' : static_cast<char16_t>(c);
    dir.write(name, utf16_of(wide));
    EXPECT_EQ(data::image_folder(dir.path()).source()->text(1, 0), "Pozna\u0144") << name;
  }
}

}  // namespace
}  // namespace lockstep::test
