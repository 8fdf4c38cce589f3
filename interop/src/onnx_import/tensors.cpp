#include "onnx_import/tensors.h"

#include <algorithm>

#include "lockstep/detail/files.h"
#include "lockstep/detail/input_file.h"
#include "lockstep/detail/job_inputs.h"
#include "lockstep/detail/schema.h"
#include "onnx_import/rules.h"

namespace lockstep::detail::inline libinterop::onnx_import {
namespace {

namespace fs = std::filesystem;

TensorType stored_type(const proto::TensorProto& tensor) {
  const std::optional<DType> dtype = dtype_numbered(tensor.data_type());
  if (!dtype) reject("its type is ", type_name(tensor.data_type()), ", which Lockstep lacks");
  return {*dtype,
          checked_shape(shape_of({tensor.dims().data(), static_cast<std::size_t>(tensor.dims_size())}))};
}

/// A cache keeps all of a model's files as links into one folder, so a link may lead beside the model's own.
fs::path data_file(const fs::path& model_file, const std::string& location) {
  if (model_file.empty()) reject("its data is in another file, which only a weight's may be");
  const fs::path folder = fs::absolute(model_file).parent_path(), real = real_path(folder / location);
  const bool is_below = fs::path(location).is_relative() && location.find('\0') == std::string::npos &&
                        std::ranges::count(fs::path(location), "..") == 0;
  if (!is_below ||
      !(lies_within(real, real_path(folder)) || real.parent_path() == real_path(model_file).parent_path()))
    reject("its data is at '", location, "', which is outside the model's folder");
  return folder / location;
}

Array external_data(const proto::TensorProto& tensor, const TensorType& type, const fs::path& model_file) {
  std::map<std::string, std::string> place = {{"offset", "0"}, {"length", cat(byte_size(type))}};
  for (const proto::StringStringEntryProto& entry : tensor.external_data())
    place[entry.key()] = entry.value();
  const auto number = [&](const char* key) {
    return schema::integer().at_least(0).check(Setting::scalar(place[key], {.key = key})).integer();
  };
  const InputFile file(data_file(model_file, place["location"]));
  if (std::cmp_not_equal(number("length"), byte_size(type)) ||
      number("offset") > file.size() - number("length")) {
    reject("it is declared as ", type, " in ", number("length"), " bytes from ", number("offset"),
           " on, but ", file.path(), " has ", file.size());
  }
  Array value(type.dtype, dims_of(type.shape));
  file.read(number("offset"), value.bytes());
  return value;
}

template <class Element, class List>
Array listed_data(const List& list, const TensorType& type) {
  if (list.size() != element_count(dims_of(type.shape)))
    reject("it is declared as ", type, ", but has ", list.size(), " elements");
  Array value(type.dtype, dims_of(type.shape));
  std::ranges::transform(list, view_of(value).as<Element>(),
                         [](auto element) { return static_cast<Element>(element); });
  return value;
}

Array stored_data(const proto::TensorProto& tensor, const TensorType& type, const fs::path& model_file) {
  if (tensor.data_location() == proto::TensorProto::EXTERNAL) return external_data(tensor, type, model_file);
  if (tensor.has_raw_data()) {
    const std::string& bytes = tensor.raw_data();
    if (bytes.size() != byte_size(type))
      reject("it is declared as ", type, ", but has ", bytes.size(), " bytes");
    Array value(type.dtype, dims_of(type.shape));
    std::ranges::copy(std::as_bytes(std::span(bytes)), value.bytes().begin());
    return value;
  }
  if (type.dtype == DType::float32) return listed_data<float>(tensor.float_data(), type);
  if (type.dtype == DType::float64) return listed_data<double>(tensor.double_data(), type);
  if (type.dtype == DType::int64) return listed_data<std::int64_t>(tensor.int64_data(), type);
  if (type.dtype == DType::int32) return listed_data<std::int32_t>(tensor.int32_data(), type);
  return is_half(type.dtype) ? listed_data<std::uint16_t>(tensor.int32_data(), type)
                             : listed_data<std::uint8_t>(tensor.int32_data(), type);
}

}  // namespace

std::optional<DType> dtype_numbered(std::int64_t number) {
  switch (number) {
    case proto::TensorProto::FLOAT: return DType::float32;
    case proto::TensorProto::DOUBLE: return DType::float64;
    case proto::TensorProto::FLOAT16: return DType::float16;
    case proto::TensorProto::BFLOAT16: return DType::bfloat16;
    case proto::TensorProto::INT32: return DType::int32;
    case proto::TensorProto::INT64: return DType::int64;
    case proto::TensorProto::UINT8: return DType::uint8;
    case proto::TensorProto::BOOL: return DType::boolean;
    default: return std::nullopt;
  }
}

std::string type_name(std::int64_t number) {
  const std::string name = proto::TensorProto::DataType_Name(convert<int>(static_cast<double>(number)));
  return name.empty() ? cat("number ", number) : name;
}

TensorType type_of_tensor(const proto::TensorProto& tensor) {
  const TensorType type =
      located(cat("the tensor '", tensor.name(), '\''), [&] { return stored_type(tensor); });
  return {widened(type.dtype), type.shape};
}

Array read_tensor(const proto::TensorProto& tensor, const fs::path& model_file) {
  return located(cat("the tensor '", tensor.name(), '\''), [&] {
    Array value = stored_data(tensor, stored_type(tensor), model_file);
    if (value.dtype() == DType::boolean) {
      for (std::byte& flag : value.bytes()) flag = std::min(flag, std::byte{1});
    }
    return is_half(value.dtype()) ? value.cast(DType::float32) : std::move(value);
  });
}

}  // namespace lockstep::detail::inline libinterop::onnx_import
