#include <map>
#include <mutex>
#include <set>

#include "lockstep/detail/modules.h"
#include "lockstep/detail/plugin_ops.h"
#include "lockstep/detail/text.h"
#include "plugins/plugin_op.h"

namespace lockstep::detail::inline libaccel {
namespace {

void check_name(const char* name, std::string_view owner) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
  const std::string_view text = name == nullptr ? "" : name;
  if (text.empty() || text.find_first_not_of(kLetters) != std::string_view::npos)
    reject("found ", owner, " named '", text, "', expected letters, digits, _ and .");
}

void check_op(const LockstepOp& op) {
  check_name(op.name, "an op");
  located(cat("the op '", op.name, '\''), [&] {
    if (op.shape == nullptr || op.kernel == nullptr) reject("it needs a shape rule and a kernel");
    if (op.input_count < 1 || op.output_count < 1) reject("it needs at least one input and one output");
    if (op.attribute_count < 0 || (op.attribute_count > 0 && op.attributes == nullptr))
      reject("its attributes are missing");
    for (const LockstepAttribute& attribute : std::span(op.attributes, op.attribute_count)) {
      check_name(attribute.name, "an attribute");
      if (attribute.kind < LOCKSTEP_INTEGER || attribute.kind > LOCKSTEP_TEXT)
        reject("its attribute '", attribute.name, "' has the unknown kind ", attribute.kind);
    }
  });
}

std::span<const LockstepOp> checked_ops(const SharedLibrary& file) {
  auto* const entry = file.function<decltype(lockstep_op_library)>("lockstep_op_library");
  const LockstepOpLibrary* library = entry == nullptr ? nullptr : entry();
  if (library == nullptr) reject("it is no library of ops, which has the function lockstep_op_library()");
  if (library->abi < 1 || library->abi > LOCKSTEP_PLUGIN_ABI) {
    reject("it is built for version ", library->abi, " of the plug-in ABI, but this Lockstep has version ",
           LOCKSTEP_PLUGIN_ABI, "; build it against this Lockstep's lockstep/plugin_abi.h");
  }
  if (library->op_count < 1 || library->ops == nullptr) reject("it has no ops");
  const std::span ops(library->ops, library->op_count);
  std::set<std::string_view> names;
  for (const LockstepOp& op : ops) {
    check_op(op);
    if (!names.insert(op.name).second) reject("it has two ops named '", op.name, '\'');
  }
  return ops;
}

}  // namespace

void load_plugin_ops(const std::filesystem::path& file) {
  struct Loaded {
    const LockstepOp* op;
    std::filesystem::path file;
  };
  static std::mutex mutex;
  static std::map<std::string, Loaded> loaded;

  const SharedLibrary library(file);
  const std::scoped_lock lock(mutex);
  const std::span<const LockstepOp> ops = located(file.string(), [&] { return checked_ops(library); });
  for (const LockstepOp& op : ops) {
    if (const auto earlier = loaded.find(op.name); earlier != loaded.end() && earlier->second.op != &op)
      reject(file, ": the op '", op.name, "' is already loaded, from ", earlier->second.file);
  }
  for (const LockstepOp& op : ops) {
    if (loaded.try_emplace(op.name, Loaded{&op, file}).second)
      register_plugin_op(op.name,
                         [&op](const Attributes& attributes) { return make_plugin_op(op, attributes); });
  }
}

}  // namespace lockstep::detail::inline libaccel
