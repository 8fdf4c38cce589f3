#include "cuda/backend.h"

#include "cuda/runtime/cubin_cache.h"
#include "cuda/runtime/nccl_communicator.h"
#include "cuda/steps/lowering.h"
#include "lockstep/detail/log.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

using Part = Toolkit::Part;

std::string to_string(const GpuInfo& gpu) {
  return cat(gpu.name, " (sm_", gpu.architecture, ", ", bytes_text(gpu.memory_bytes), ')');
}

/// The version of an optional library, or a note that it is missing.
std::string optional_version(Part part, std::string_view lack) {
  try {
    return toolkit().version(part);
  } catch (const InputError& error) {
    return cat(lack, " (", error.what(), ')');
  }
}

void require_compiler_for(const GpuInfo& gpu) {
  const std::string compiler = toolkit().version(Part::nvrtc);
  try {
    cubin_of("", gpu.architecture);
  } catch (const Error& error) {
    reject(compiler, " cannot compile for the ", to_string(gpu), ": ", error.what());
  }
}

std::string gpu_of_rank(Communicator& ranks, int rank, const std::string& own) {
  std::array<char, 256> name{};
  own.copy(name.data(), name.size() - 1);
  ranks.broadcast(std::as_writable_bytes(std::span(name)), rank, {});
  return name.data();
}

/// Throws on all ranks unless they have one GPU model. Other models round differently, so replicas drift.
void require_same_gpu_model(Communicator& ranks, const std::string& own) {
  const std::string first = gpu_of_rank(ranks, 0, own);
  std::int32_t odd_rank = own == first ? 0 : ranks.rank().index;
  ranks.all_reduce(reinterpret_cast<std::byte*>(&odd_rank), 1, DType::int32, Combiner::max, {});
  if (odd_rank == 0) return;
  reject("rank ", odd_rank, " has the GPU ", gpu_of_rank(ranks, odd_rank, own), " and rank 0 has ", first,
         ", so their copies of the variables would drift apart; choose GPUs of one model with "
         "CUDA_VISIBLE_DEVICES");
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(const CompileOptions& options, Rank rank)
      : device_(std::make_shared<Device>(options, rank)), rank_(rank) {}

  std::string name() const override { return "cuda"; }
  bool supports(const Node& node) const override { return has_kernel(node, *device_); }
  std::vector<Step> lower(const Region& region) override { return lower_region(region, device_); }
  bool multiplies_bfloat16() const override { return device_->multiplies_bfloat16(); }
  int overlapping_steps() const override { return 8; }

  std::string probe() override {
    std::vector<std::string> gpus;
    for (const GpuInfo& gpu : toolkit().gpus()) {
      require_compiler_for(gpu);
      gpus.push_back(to_string(gpu));
    }
    std::vector<std::string> parts;
    for (const Part part : {Part::driver, Part::nvrtc, Part::cublas})
      parts.push_back(toolkit().version(part));
    parts.push_back(optional_version(Part::cudnn, "no cuDNN, which convolutions need"));
    parts.push_back(rank_.count > 1 ? toolkit().version(Part::nccl)
                                    : optional_version(Part::nccl, "no NCCL, which several ranks need"));
    return cat(join(gpus), "; ", join(parts));
  }

  std::shared_ptr<Communicator> connect(std::shared_ptr<Communicator> ranks, double deadline) override {
    const std::shared_ptr<Queue>& queue = device_->open(choose_gpu(*ranks, toolkit().gpus()));
    require_same_gpu_model(*ranks, queue->gpu().info().name);
    static std::atomic_flag announced;
    if (ranks->rank().index == 0 && !announced.test_and_set()) {
      warn("this release of the CUDA back end has not run on a GPU; check it on your ",
           to_string(queue->gpu().info()), " with `lockstep devices --self-test`");
    }
    return ranks->rank().count == 1 ? ranks : make_nccl_communicator(ranks, queue, deadline);
  }

  std::string activity() const override {
    const Queue* const queue = device_->queue();
    return queue == nullptr ? "" : cat("replayed ", counted(queue->replays(), "CUDA graph"));
  }

  Buffer allocate(std::size_t bytes) override {
    Buffer memory;
    run_locked([&](Queue& queue) { memory = queue.gpu().allocate(bytes); });
    std::byte* const data = memory.release();
    return {data, [queue = device_->open(), free = memory.get_deleter(), bytes](std::byte* freed) {
              queue->forget({freed, bytes});
              free(freed);
            }};
  }
  void upload(std::span<const std::byte> host, std::byte* device) override {
    run_locked([&](Queue& queue) { queue.upload(host, device); });
  }
  void download(const std::byte* device, std::span<std::byte> host) override {
    run_locked([&](Queue& queue) { queue.download(device, host); });
  }
  void start_download(const std::byte* device, std::span<std::byte> host) override {
    run_locked([&](Queue& queue) { queue.start_download(device, host); });
  }
  std::shared_ptr<void> upload_ahead(std::span<const std::byte> host) override {
    std::shared_ptr<void> held;
    run_locked([&](Queue& queue) { held = queue.upload_ahead(host); });
    return held;
  }
  void copy(const std::byte* from, std::byte* to, std::size_t bytes) override {
    copy_rows(from, to, {1, static_cast<std::int64_t>(bytes)});
  }
  void copy_rows(const std::byte* from, std::byte* to, const StridedRows& rows) override {
    run_locked([&](Queue& queue) { queue.copy(from, to, rows); });
  }
  Stream stream() override { return {this}; }
  void submit() override {
    run_locked([](Queue& queue) { queue.submit(); });
  }
  void wait() override {
    run_locked([](Queue& queue) { queue.wait(); });
  }

  void enter() override { device_->open()->begin(); }
  void leave() override { device_->queue()->end(); }

 private:
  void run_locked(const auto& work) {
    Queue& queue = *device_->open();
    queue.run_locked([&] { work(queue); });
  }

  std::shared_ptr<Device> device_;
  Rank rank_;
};

}  // namespace

std::shared_ptr<Backend> make_backend(const CompileOptions& options, Rank rank) {
  return std::make_shared<CudaBackend>(options, rank);
}

}  // namespace lockstep::detail::inline libaccel::cuda
