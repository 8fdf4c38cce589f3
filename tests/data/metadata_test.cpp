// Captions and labels, as data sets are published.
#include "lockstep/detail/cells.h"
#include "lockstep/detail/outputs.h"
#include "support/rejects.h"
#include "support/scratch_dir.h"
#include "support/tables.h"

namespace lockstep::test {
namespace {

using data::Annotation;
using Lines = std::vector<std::string>;

class Metadata : public testing::Test {
 protected:
  void dots(const Lines& names) const {
    for (const std::string& name : names) detail::write_png(dir / name, Array(DType::uint8, {1, 1, 1}));
  }
  Dataset open(Annotation wanted) const { return data::image_folder(dir.path(), {}, {.annotation = wanted}); }
  /// Each row as its file, and its text if it has one.
  Lines rows(Annotation wanted = Annotation::captions) const {
    const Dataset dataset = open(wanted);
    const data::Source& source = *dataset.source();
    Lines lines;
    for (const std::int64_t row : first(source.rows()))
      lines.push_back(source.text(0, row) + (source.columns().size() > 1 ? '=' + source.text(1, row) : ""));
    return lines;
  }
  std::string notes(Annotation wanted) const {
    return detail::join(detail::reading_notes(*open(wanted).source()));
  }

  ScratchDir dir;
};

TEST_F(Metadata, EveryPublishedFormGivesTheSameCaptions) {
  dots({"Images/a.png", "Images/b.png"});
  const std::vector<std::pair<std::string, std::string>> forms = {
      {"captions.txt", "image,caption\na.png,\"one, two\"\nb.png, three\n"},
      {"captions.txt", "a.png#0\tone, two\r\nb.png#4\tthree"},
      {"captions.csv", "image_name| comment_number| comment\na.png| 0| one, two\nb.png| 0| three\n"},
      {"Metadata.CSV", "Prompt;File Name\none, two;Images\\a.png\nthree;.\\images\\B.PNG\n"},
      {"Images/metadata.jsonl", R"({"file_name": "a.png", "prompt": "one, two", "label": 1})"
                                "\n"
                                R"({"file_name": "b.png", "prompt": "three"})"}};
  const Lines expected = {"Images/a.png=one, two", "Images/b.png=three"};
  for (const auto& [name, contents] : forms) {
    dir.write(name, contents);
    EXPECT_EQ(rows(), expected) << contents;
    std::filesystem::remove(dir / name);
  }
  dir.write("Images/a.caption", "one, two");
  dir.write("Images/b.png.txt", "three");
  EXPECT_EQ(rows(), expected);
}

TEST_F(Metadata, ANameIsItsBytesAndOtherwiseItsOnlyMatch) {
  dots({"9.41\u202FAM.png", "9.41 AM.png", "cafe\u0301.png", "x/1.png", "y/1.png"});
  dir.write("metadata.csv", "file_name,text\n9.41\u202FAM.png,a\n9.41 AM.png,b\ncaf\u00E9.png,c\n");
  EXPECT_EQ(rows(), (Lines{"9.41\u202FAM.png=a", "9.41 AM.png=b", "cafe\u0301.png=c"}));
  EXPECT_TRUE(mentions(notes(Annotation::captions), {"warning: leaving out 2 pictures of 5", "x/1.png"}));
  dir.write("metadata.csv", "file_name,text\n1.png,a\n");
  EXPECT_TRUE(rejects([&] { rows(); }, {"line 2", "1.png"}));
  dir.write("metadata.csv", "file_name,text\n..\\1.png,a\n");
  EXPECT_TRUE(rejects([&] { rows(); }, {"line 2", "inside the folder"}));
}

TEST_F(Metadata, AModelGetsWhatItNeeds) {
  dots({"cat/1.png", "dog/2.png"});
  const Lines by_folder = {"cat/1.png=cat", "dog/2.png=dog"};
  dir.write("metadata.csv", "image_id,width\n0,8\n");
  EXPECT_EQ(rows(Annotation::labels), by_folder);
  EXPECT_TRUE(rejects([&] { rows(); }, {"no captions", ".caption", "metadata.csv", "image_id"}));
  dir.write("metadata.csv", "file_name,text\ncat/1.png,a,b\n");
  EXPECT_EQ(rows(Annotation::labels), by_folder);
  EXPECT_EQ(rows(Annotation::none), by_folder);
  EXPECT_TRUE(rejects([&] { rows(); }, {"line 2", "3 cells"}));
  dir.write("metadata.csv", "file_name,text,label\ncat/1.png,a,wild\ndog/2.png,b,tame\n");
  EXPECT_EQ(rows(), (Lines{"cat/1.png=a", "dog/2.png=b"}));
  EXPECT_EQ(numbers(read_all(open(Annotation::labels), 1)), (Numbers{1, 0}));
}

TEST_F(Metadata, LabelsThatAreNumbersKeepTheirValues) {
  dots({"a.png", "b.png"});
  dir.write("metadata.csv", "file_name,label\na.png,10\nb.png,2\n");
  EXPECT_EQ(read_all(open(Annotation::labels), 1), Array({2}, std::vector{10, 2}));
  dir.write("metadata.csv", "file_name,label\na.png,2.5\nb.png,2\n");
  EXPECT_EQ(numbers(read_all(open(Annotation::labels), 1)), (Numbers{2.5, 2}));
  dir.write("metadata.csv", "file_name,label\na.png,\nb.png,2\n");
  EXPECT_TRUE(rejects([&] { open(Annotation::labels); }, {"line 2", "label is missing"}));
  dir.write("metadata.csv", "file_name,label\na.png,1\nb.png,NA\n");
  EXPECT_TRUE(rejects([&] { open(Annotation::labels); }, {"line 3", "label is missing"}));
}

TEST_F(Metadata, FoldersNamedByQuantitiesKeepTheirValues) {
  dots({"10/a.png", "2.5/b.png"});
  EXPECT_EQ(numbers(read_all(open(Annotation::quantities), 1)), (Numbers{10, 2.5}));
  dots({"unknown/c.png"});
  EXPECT_TRUE(rejects([&] { open(Annotation::quantities); }, {"'unknown'", "a number"}));
}

TEST_F(Metadata, SplitsStayApart) {
  dots({"a.png", "b.png", "c.png"});
  dir.write("metadata.csv", "file_name,text,split\na.png,x,train\nb.png,y,Test\nc.png,z,train\n");
  EXPECT_EQ(rows(), (Lines{"a.png=x", "c.png=z"}));
  EXPECT_EQ(data::image_folder(dir.path(), {}, {.for_evaluation = true}).source()->text(1, 0), "y");
  dots({"train/a.png", "test/b.png"});
  dir.write("metadata.csv", "file_name,text\ntrain/a.png,x\ntest/b.png,y\n");
  EXPECT_TRUE(rejects([&] { rows(); }, {"splits", "`path: " + (dir / "train").string()}));
}

}  // namespace
}  // namespace lockstep::test
