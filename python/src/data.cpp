// Frames from Python's lists and arrays, and data sets whose rows Python makes.
#include <algorithm>

#include "bindings.h"
#include "callbacks.h"
#include "lockstep/error.h"
#include "lockstep/settings.h"

namespace lockstep::python {
namespace {

using data::FrameColumn;
using Names = std::vector<std::string>;

std::string_view utf8_of(nb::handle text) {
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (bytes == nullptr) throw nb::python_error();
  return {bytes, static_cast<std::size_t>(size)};
}

void append_value(nb::handle value, FrameColumn& column, bool is_in_list) {
  std::vector<FrameColumn::Value>& values = column.values;
  if (nb::isinstance<nb::str>(value)) {
    values.emplace_back(std::string(utf8_of(value)));
  } else if (nb::isinstance<nb::float_>(value)) {
    values.emplace_back(nb::cast<double>(value));
  } else if (nb::isinstance<nb::bool_>(value)) {
    values.emplace_back(nb::cast<bool>(value) ? "true" : "false");
  } else if (nb::isinstance<nb::int_>(value)) {
    std::int64_t number = 0;
    values.push_back(nb::try_cast(value, number) ? FrameColumn::Value(number) : nb::str(value).c_str());
  } else if (value.is_none()) {
    if (is_in_list) values.emplace_back();
  } else if (nb::isinstance<nb::list>(value)) {
    for (const nb::handle item : value) append_value(item, column, true);
  } else if (const nb::object plain = nb::module_::import_("lockstep._columns").attr("plain_value")(value);
             !plain.is(value)) {
    append_value(plain, column, is_in_list);
  } else {
    values.emplace_back(FrameColumn::Unreadable{"values of the type " +
                                                nb::cast<std::string>(value.type().attr("__name__"))});
  }
}

FrameColumn column_from(nb::handle described) {
  FrameColumn column{.name = std::string(utf8_of(described[0])), .is_array = nb::cast<bool>(described[2])};
  const nb::object values = described[1];
  if (!nb::isinstance<nb::list>(values)) {
    column.numbers = std::make_shared<Array>(nb::cast<Array>(values));
    return column;
  }
  for (const nb::handle value : values) {
    append_value(value, column, false);
    column.list_ends.push_back(column.values.size());
  }
  return column;
}

/// `function` gets a row as a dict, and returns the new one. A label stays a label.
data::RowFunction row_function(const nb::callable& function, const Names& labels) {
  return [labels, callback = Callback(function)](data::Row& row, data::RowContext& context) {
    callback.with([&](const nb::object& call) {
      const nb::dict given;
      Names all_labels = labels;
      for (const data::Row::Value& value : row.values()) {
        if (given.contains(value.name.c_str()))
          throw InputError("a feature and a label are both named '" + value.name + '\'');
        given[value.name.c_str()] = value.is_text ? nb::cast(value.text) : nb::cast(value.array);
        if (value.is_label) all_labels.push_back(value.name);
      }
      std::vector<data::Row::Value> made;
      for (const auto [key, value] :
           nb::cast<nb::dict>(call(given, nb::cast(context, nb::rv_policy::copy)))) {
        data::Row::Value& column = made.emplace_back(std::string(utf8_of(key)));
        column.is_label = std::ranges::count(all_labels, column.name) > 0;
        column.is_text = nb::isinstance<nb::str>(value);
        if (column.is_text) {
          column.text = utf8_of(value);
        } else {
          const auto shared = nb::cast<Array>(value);
          column.array = shared;  // a copy, since Python may use its array again
        }
      }
      row = data::Row(std::move(made));
    });
  };
}

}  // namespace

Job::Data data_from(nb::handle given) {
  if (given.is_none()) return {};
  if (nb::isinstance<Dataset>(given)) return nb::cast<Dataset>(given);
  data::Frame frame;
  for (const nb::handle column : given) frame.push_back(column_from(column));
  return frame;
}

void bind_data(nb::module_& module) {
  using namespace nb::literals;
  using data::RowContext;
  nb::class_<RowContext>(module, "RowContext", "Says which row is being made, and draws its random numbers.")
      .def_prop_ro("row", &RowContext::row)
      .def_prop_ro("epoch", &RowContext::epoch)
      .def_prop_ro("training", &RowContext::training, "False in evaluation and prediction.")
      .def_prop_ro("seed", &RowContext::seed, "Of this row and epoch, for numpy.random.default_rng.")
      .def("integer", &RowContext::integer, "bound"_a, "The next random integer below the bound.")
      .def("uniform", &RowContext::uniform, "The next random number in [0, 1).")
      .def("normal", &RowContext::normal, "The next standard normal number.");
  nb::class_<Dataset>(module, "Source")
      .def_prop_ro("text_columns",
                   [](const Dataset& dataset) {
                     Names names;
                     for (const data::Column& column : dataset.source()->columns()) {
                       if (column.is_text) names.push_back(column.name);
                     }
                     return names;
                   })
      .def("map", [](const Dataset& dataset, const nb::callable& function, const Names& labels) {
        const data::RowFunction each = row_function(function, labels);
        const nb::gil_scoped_release released;
        return dataset.map(each);
      });
  module
      .def(
          "open_source",
          [](const std::string& described, nb::handle given) {
            const Job::Data data = data_from(given);
            const nb::gil_scoped_release released;
            return settings::dataset(described, data);
          },
          "settings"_a, "data"_a.none())
      .def("source_from_function", [](std::int64_t rows, const nb::callable& function, const Names& labels) {
        const data::RowFunction each = row_function(function, labels);
        const nb::gil_scoped_release released;
        return data::from_function(rows, each);
      });
}

}  // namespace lockstep::python
