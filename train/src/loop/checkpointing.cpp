#include "loop/checkpointing.h"

#include "execution/variable_pieces.h"
#include "loop/divergence.h"

namespace lockstep::detail::inline libtrain {

std::unique_ptr<CheckpointDraft> draft_checkpoint(const Session& session,
                                                  const std::filesystem::path& model_dir,
                                                  const Progress& progress, const SavedModel& model,
                                                  bool only_partitioned) {
  TensorTypes types;
  for (const std::string& name : session.variables()->names()) types[name] = session.variables()->type(name);
  std::unique_ptr<CheckpointDraft> draft;
  session.on_first_rank(
      [&] { draft = std::make_unique<CheckpointDraft>(model_dir, progress, model, types); });
  for (const auto& variable : types) {
    if (only_partitioned && !session.variables()->layout().partitioned.contains(variable.first)) continue;
    read_in_pieces(session, variable.first, [&](std::int64_t offset, std::span<const std::byte> piece) {
      try {
        draft->write(variable.first, offset, piece);
      } catch (const NotFinite& error) {
        throw_non_finite_variable(error.variable, progress.step);
      }
    });
  }
  return draft;
}

}  // namespace lockstep::detail::inline libtrain
