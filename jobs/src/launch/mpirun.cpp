#include "launch/mpirun.h"

#include <mpi.h>
#include <unistd.h>

#include <cstdlib>
#include <iterator>
#include <sstream>

#include "launch/child_process.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libjobs {
namespace {

using namespace std::chrono_literals;

void append_words(Mpirun::Words& words, const Mpirun::Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

/// The one of the MPI library that this program was built with. If that has moved, a package may have put one
/// beside this program.
std::string usual_mpirun() {
  const std::filesystem::path beside =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("mpirun");
  for (const char* program : {LOCKSTEP_MPIEXEC, beside.c_str()}) {
    if (access(program, X_OK) == 0) return program;
  }
  return "mpirun";
}

/// Empty for one that does not say, such as a site's wrapper.
std::optional<Dialect> dialect_of(const std::string& mpirun) {
  ChildProcess process({mpirun, "--version"}, ChildProcess::Errors::captured);
  std::string text;
  for (const auto limit = Clock::now() + 5s; !process.exit_code() && Clock::now() < limit;)
    text += process.read(10ms);
  text += process.read(0ms);
  const auto has = [&](const char* name) { return text.find(name) != std::string::npos; };
  if (has("HYDRA") || has("Intel(R) MPI")) return Dialect::hydra;
  return has("Open MPI") || has("OpenRTE") ? std::optional(Dialect::open_mpi) : std::nullopt;
}

const char* library_of(Dialect dialect) { return dialect == Dialect::hydra ? "MPICH" : "Open MPI"; }

// Ranks size their threads by the cores that they may use, and mpirun's own choice is one core for few ranks.
Mpirun::Words open_mpi_options(const commands::LaunchArguments& arguments) {
  Mpirun::Words words = {"--allow-run-as-root"};
  const auto is_given = [&](const char* option) {
    return arguments.mpirun_args.find(option) != std::string::npos;
  };
  if (!is_given("-bind-to") && !is_given("-map-by")) append_words(words, {"--bind-to", "none"});
  if (arguments.hostfile.empty() && !is_given("-map-by") && !is_given("-oversubscribe") && arguments.ranks)
    words.emplace_back("--oversubscribe");
  return words;
}

/// Over ssh, Open MPI passes on only the variables that it is told to. Hydra passes on all.
Mpirun::Words exported_variables() {
  Mpirun::Words words;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with("LOCKSTEP_") || text.starts_with("OMP_") || text.starts_with("ONEDNN_"))
      append_words(words, {"-x", std::string(text.substr(0, text.find('=')))});
  }
  return words;
}

}  // namespace

Dialect own_dialect() {
#ifdef OPEN_MPI
  return Dialect::open_mpi;
#else
  return Dialect::hydra;
#endif
}

Mpirun::Mpirun(const commands::LaunchArguments& arguments, Dialect dialect)
    : dialect_(dialect), words_{arguments.mpirun.empty() ? usual_mpirun() : arguments.mpirun} {
  if (const std::optional<Dialect> found = dialect_of(words_.front()); found && found != dialect) {
    reject(words_.front(), " is the launcher of ", library_of(*found), ", but this program was built with ",
           library_of(dialect), "; give --mpirun that library's own");
  }
  if (dialect == Dialect::open_mpi) append_words(words_, open_mpi_options(arguments));
  std::istringstream given(arguments.mpirun_args);
  words_.insert(words_.end(), std::istream_iterator<std::string>(given), {});
}

Mpirun::Words Mpirun::command(const Hosts& hosts, const TemporaryFolder& folder, std::optional<int> ranks,
                              const Words& program) const {
  Words words = words_;
  if (dialect_ == Dialect::open_mpi) append_words(words, exported_variables());
  if (!hosts.empty()) {
    write_file(folder.path() / "hosts", hostfile_text(hosts, dialect_));
    append_words(words, {dialect_ == Dialect::hydra ? "-f" : "--hostfile", folder.path() / "hosts"});
  }
  if (ranks) append_words(words, {"-n", cat(*ranks)});
  append_words(words, program);
  return words;
}

void widen_slurm_steps() {
  if (std::getenv("SLURM_JOB_ID") == nullptr) return;
  for (const char* name : {"SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK", "SLURM_TRES_PER_TASK"})
    unsetenv(name);
  setenv("SLURM_CPU_BIND", "none", /*replace=*/1);
  // A step that has lost a node stays on the others for minutes, and the next would wait for its cores.
  setenv("SLURM_OVERLAP", "1", /*replace=*/1);
}

}  // namespace lockstep::detail::inline libjobs
