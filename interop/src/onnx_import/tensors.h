// The tensors that a file stores.
#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

#include "lockstep/array.h"
#include "lockstep/detail/shapes.h"

namespace lockstep::detail::inline libinterop::onnx_import {

namespace proto = ::onnx;

/// ONNX's name for an element type.
std::string type_name(std::int64_t number);
/// The type that Lockstep computes a tensor in, which is float32 for a 16-bit one.
TensorType type_of_tensor(const proto::TensorProto& tensor);
/// Checks the declared size before it allocates. Data in another file must lie in or below the folder of
/// `model_file`, and is refused if that is empty.
Array read_tensor(const proto::TensorProto& tensor, const std::filesystem::path& model_file = {});

}  // namespace lockstep::detail::inline libinterop::onnx_import
