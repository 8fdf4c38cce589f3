// Sharing arrays with NumPy, PyTorch and others through DLPack 1.
#pragma once

#include "lockstep/array.h"

struct DLManagedTensorVersioned;

namespace lockstep {

/// Takes over a tensor in host memory, and calls its deleter once no Array needs it, also on an error. The
/// result shares the tensor's memory if that is dense, row-major, aligned and writable, and else is a copy.
Array from_dlpack(DLManagedTensorVersioned* tensor);
/// Hands an array's memory over without a copy; move the array in, or pass its share(). The receiver calls
/// the deleter.
DLManagedTensorVersioned* to_dlpack(Array array);

}  // namespace lockstep
