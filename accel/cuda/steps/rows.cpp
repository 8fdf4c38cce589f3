// The ops that take ids. A thread has one element of one row.

#include "cuda/steps/steps.h"
#include "lockstep/detail/attributes.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

constexpr std::int64_t kFirstRun = 128;

std::int64_t width_of(const Tensor& table) {
  return element_count(std::span<const std::int64_t>(dims_of(table.shape())).subspan(1));
}

/// Code that defines `id` as the id of element i's row, or as kNoRow.
Code checking(std::string_view function, const Argument& ids, std::int64_t count, std::int64_t width = 1) {
  return Code().line("const Long id = ", function, '(', ids, "[i / ", width, "], ", number(count), ", ",
                     bad_id_report(), ");");
}

void look_up(StepBuilder& step, std::string_view check) {
  const Tensor& table = step.node().inputs[0];
  const std::int64_t width = width_of(table);
  Code code = checking(check, step.input(1), table.dim(0).size(), width);
  code.line(step.output(), "[i] = id == kNoRow ? ", type_name(table.dtype()), "{} : ", step.input(0),
            "[id * ", width, " + i % ", width, "];");
  step.for_each(elements_of(step.node().output(0)), std::move(code));
}

/// Gives the sorted keys, which may be in the memory of `keys`.
Argument sorted(StepBuilder& step, Argument keys, std::int64_t count) {
  Argument other = step.scratch(DType::int64, count);
  step.for_each(count, Code().call("sort_runs", keys, other, number(count), kFirstRun));
  for (std::int64_t run = kFirstRun; run < count; run *= 2) {
    std::swap(keys, other);
    step.for_each(count, Code().call("merge_runs", keys, other, number(count), number(run)));
  }
  return other;
}

Code with_keys(const Argument& keys, std::int64_t count) {
  return Code().line("const Keys keys{", keys, ", ", number(count), "};");
}

Argument after(Argument scratch, std::size_t bytes) {
  scratch.value += static_cast<std::int64_t>(bytes);
  return scratch;
}

}  // namespace

void checked_ids(StepBuilder& step) {
  std::int64_t count = 0;
  step.node().op->attributes().get("count", count);
  step.for_each(
      elements_of(step.node().output(0)),
      checking("checked", step.input(0), count).line(step.output(), "[i] = id == kNoRow ? 0 : id;"));
}

void gather(StepBuilder& step) { look_up(step, "checked"); }
void read_rows(StepBuilder& step) { look_up(step, "checked_or_none"); }

// The ids come from merge_rows and are unique, so no two threads write one row.
void write_rows(StepBuilder& step) {
  const Tensor& table = step.node().inputs[0];
  const std::int64_t width = width_of(table);
  step.copy(step.input(0), step.output(), byte_size(type_of(table)));
  if (ValueId(table) != step.node().inputs[2]) step.allow_in_place(step.input(0), step.output());
  Code code = checking("checked_or_none", step.input(1), table.dim(0).size(), width);
  code.line("if (id != kNoRow) ", step.output(), "[id * ", width, " + i % ", width, "] = ", step.input(2),
            "[i];");
  step.for_each(elements_of(step.node().inputs[2]), std::move(code));
}

void scatter_add(StepBuilder& step) {
  const Tensor table = step.node().output(0);
  const std::int64_t count = elements_of(step.node().inputs[0]), width = width_of(table);
  const Argument keys = step.scratch(DType::int64, count);
  step.for_each(count, checking("checked", step.input(0), table.dim(0).size())
                           .line(keys, "[i] = Keys::of(id, i, ", number(count), ");"));
  Code code = with_keys(sorted(step, keys, count), count);
  fill(step, table);
  step.for_each(count * width, code.call("scatter_add", "keys", step.input(1), step.output(), width));
}

// A second sort moves the starts of the runs of equal ids to the front, in order.
void merge_rows(StepBuilder& step) {
  const Node& node = step.node();
  const std::int64_t count = elements_of(node.output(0)), width = width_of(node.output(1));
  const DType dtype = node.types[1].dtype;
  const Argument given_keys = step.scratch(DType::int64, count);
  const Argument rows = node.inputs.size() == 2 ? step.input(1) : step.scratch(dtype, count * width);
  std::int64_t first = 0;
  for (int pair = 0; pair < std::ssize(node.inputs); pair += 2) {
    const std::int64_t given = elements_of(node.inputs[pair]);
    step.for_each(given, Code()
                             .line("const Long position = ", number(first), " + i;")
                             .line(given_keys, "[position] = Keys::of(", step.input(pair), "[i], position, ",
                                   number(count), ");"));
    if (node.inputs.size() > 2)
      step.copy(step.input(pair + 1), after(rows, first * width * size_of(dtype)),
                given * width * size_of(dtype));
    first += given;
  }
  const Code keys = with_keys(sorted(step, given_keys, count), count);
  const Argument marks = step.scratch(DType::int64, count);
  step.for_each(count, Code(keys).line(marks, "[i] = keys.starts_run(i) ? i : keys.count + i;"));
  const Argument starts = sorted(step, marks, count);
  step.for_each(count, Code(keys).line(step.output(0), "[i] = ", starts, "[i] < keys.count ? keys.id(",
                                       starts, "[i]) : kNoRow;"));
  step.for_each(count * width, Code(keys).call("merge_rows", "keys", starts, rows, step.output(1), width));
}

}  // namespace lockstep::detail::inline libaccel::cuda
