// Running one program as several processes, with no MPI call of your own.
#pragma once

#include <functional>
#include <memory>

namespace lockstep {

class Communicator;

/// All the processes of the job. Under a launcher (mpirun, mpiexec, srun) the first call initialises MPI,
/// which is finalised at exit. Without one the job is this process alone, and MPI is left untouched. A
/// program that initialises MPI itself does so before the first call, and finalises it too.
std::shared_ptr<Communicator> world();

/// This process alone, whatever job it is part of.
std::shared_ptr<Communicator> single_process();

int rank_of(const Communicator& communicator);
int size_of(const Communicator& communicator);

/// Runs the body of `main` on every rank and returns the exit code: 0, or 2 after an InputError, or 1 after
/// any other exception. The message is printed once. If only some ranks fail, and the others do not return
/// within a few seconds, the job is aborted with that code.
int run_main(const std::function<void()>& body);

}  // namespace lockstep
