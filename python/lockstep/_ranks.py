"""The communicators of mpi4py as Lockstep's."""

import functools
import sys
from typing import Any

from . import _core


@functools.cache
def _attribute_key() -> int:
    return int(sys.modules["mpi4py.MPI"].Comm.Create_keyval())


def communicator_of(given: Any) -> _core.Communicator | None:
    """All ranks of an mpi4py communicator must make the first call for it."""
    if given is None or isinstance(given, _core.Communicator):
        return given
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(given, mpi.Intracomm) or given == mpi.COMM_NULL:
        raise TypeError(
            f"expected a lockstep.Communicator or an intracommunicator of mpi4py, found {given!r}"
        )
    known: _core.Communicator | None = given.Get_attr(_attribute_key())
    if known is None:
        known = _core.mpi_communicator(given.py2f(), mpi.Get_library_version())
        given.Set_attr(_attribute_key(), known)
    return known
