// A driver without a GPU, which takes the kernels that the real cuDNN compiles while it plans attention.

namespace {

constexpr int kNoDevice = 100;
int any_object = 0;

}  // namespace

#define SUCCEEDS(name) \
  int name() { return 0; }
#define GIVES_A_HANDLE(name) \
  int name(void** handle) {  \
    *handle = &any_object;   \
    return 0;                \
  }
#define FAILS(name) \
  int name() { return kNoDevice; }

extern "C" {
GIVES_A_HANDLE(cuLibraryLoadData)
GIVES_A_HANDLE(cuLibraryGetKernel)
SUCCEEDS(cuLibraryUnload)
SUCCEEDS(cuKernelSetAttribute)
FAILS(cuInit)
FAILS(cuGetErrorName)
FAILS(cuGetErrorString)
FAILS(cuKernelGetAttribute)
FAILS(cuCtxGetCurrent)
FAILS(cuCtxGetLimit)
FAILS(cuCtxPopCurrent)
FAILS(cuCtxPushCurrent)
FAILS(cuStreamGetCtx)
FAILS(cuDriverGetVersion)
FAILS(cuLinkCreate)
FAILS(cuLinkAddData)
FAILS(cuLinkComplete)
FAILS(cuLinkDestroy)
FAILS(cuLaunchKernel)
FAILS(cuLaunchCooperativeKernel)
FAILS(cuLaunchKernelEx)
FAILS(cuDeviceGetCount)
FAILS(cuDeviceGet)
FAILS(cuLibraryLoadFromFile)
FAILS(cuOccupancyMaxPotentialClusterSize)
}
