#pragma once

#include "compiler/pipeline.h"

namespace lockstep::detail::inline libcore {

/// One arena per back end. The plans of a program share them, since only one runs at a time.
class Arenas {
 public:
  /// Growing an arena moves it and loses its contents.
  std::byte* reserve(Backend* backend, std::size_t bytes);

 private:
  std::map<Backend*, std::pair<Buffer, std::size_t>> arenas_;
};

/// A fixed list of kernel launches. After the first, a run allocates nothing and looks nothing up by name.
class Plan {
 public:
  Plan(Compiled compiled, const std::vector<std::string>& inputs, const Target& target,
       std::shared_ptr<VariableStore> variables);

  const Compiled& compiled() const { return compiled_; }
  void prepare(Arenas& arenas);
  std::span<const View> run(std::span<const Array* const> feeds, Arenas& arenas, Communicator* communicator,
                            const RunHooks& hooks);
  /// Runs this plan inside a kernel of another, in that plan's arena. Needs one back end and no collectives.
  std::span<const View> run_nested(std::span<std::byte* const> feeds, std::byte* arena);
  /// Makes the next run repeat the prologue. Call it after the fixed leaves have changed.
  void repeat_prologue() { first_launch_ = 0; }

 private:
  struct Launch {
    const PlacedStep* step;
    std::size_t kernel;  ///< index in the PlanReport
    std::size_t first_view;
    std::optional<int> scratch;
  };
  struct Feed {
    int block;
    std::size_t index;
  };
  struct CopyToStore {
    int block;
    std::byte* address;
  };

  std::size_t add_views(const Tensors& tensors);
  void bind_persistent_memory();
  void bind_arena(const Backend* backend, std::byte* arena);
  void bind_feeds(std::span<const Array* const> feeds);
  std::span<const View> launch_all(Communicator* communicator, std::vector<KernelTime>* times);

  Compiled compiled_;
  std::shared_ptr<VariableStore> variables_;
  std::vector<Backend*> backends_;
  std::vector<Launch> launches_;
  std::size_t prologue_ = 0, first_launch_ = 0;
  std::vector<Feed> feeds_;
  std::vector<CopyToStore> copies_;
  std::vector<Buffer> own_memory_;  ///< constants, and the prologue's results
  bool bound_ = false;

  std::vector<std::byte*> addresses_;  ///< by block
  std::vector<View> views_;            ///< each launch's inputs and outputs, then the graph's outputs
  std::vector<Dims> view_dims_;
  std::vector<int> view_blocks_;
  std::size_t first_output_ = 0;
};

}  // namespace lockstep::detail::inline libcore
