"""Lockstep as one library of a Python process: hooks, signals, the log, threads and ranks."""

import concurrent.futures
import importlib.util
import io
import os
import signal
import sys
import threading
from pathlib import Path

import lockstep
import numpy as np
import pytest

DATA = """
import numpy as np, lockstep
x = np.random.default_rng(0).normal(size=(96, 4))
data = x, (x[:, 0] > 0).astype(int)
"""
X = np.random.default_rng(0).normal(size=(96, 4))


def train(model_dir="run", **keys):
    model = lockstep.DNNClassifier([8], model_dir=model_dir, dropout=0.1)
    model.train((X, (X[:, 0] > 0).astype(int)), **{"batch_size": 32, "steps": 30, **keys})
    return model


def weights(model_dir):
    return {name: value.tolist() for name, value in lockstep.read_variables(model_dir).items()}


class AtStep(lockstep.Hook):
    def __init__(self, step, act):
        self.step, self.act = step, act

    def after_step(self, context):
        self.kept = context
        if context.step == self.step:
            self.act(context)

    def end(self, context):
        self.ending = context.step, context.ending


def test_a_hook_reads_the_run_and_stops_it():
    seen = {}
    hook = AtStep(
        7,
        lambda context: (
            seen.update(context.losses, bias=context.variable("dnn/logits/bias")) or context.request_stop()
        ),
    )
    train(hooks=[hook])
    assert hook.ending == (7, "hook") and seen["loss"] > 0
    assert seen["bias"].tolist() == weights("run")["dnn/logits/bias"]
    with pytest.raises(lockstep.InputError, match="only during"):
        _ = hook.kept.step


def test_a_hooks_exception_keeps_its_type_and_line():
    with pytest.raises(ZeroDivisionError) as caught:
        train(hooks=[AtStep(2, lambda _: 1 / 0)])
    assert caught.traceback[-1].name == "<lambda>"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_with_a_checkpoint_and_a_resume_ends_as_an_unbroken_run(number):
    with pytest.raises(KeyboardInterrupt, match="checkpoint of step 7"):
        train(hooks=[AtStep(7, lambda _: signal.raise_signal(number))])
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    train()
    train("unbroken")
    assert weights("run") == weights("unbroken")


def test_other_threads_run_during_training():
    has_begun = threading.Event()

    class Begins(lockstep.Hook):
        def begin(self, context):
            has_begun.set()

    def interrupt():
        has_begun.wait()
        threading.Event().wait(0.05)  # until training has left the interpreter
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt, match="checkpoint"):
        lockstep.DNNClassifier([8], model_dir="run", quiet=True).train(
            (X, np.arange(96) % 2), batch_size=32, steps=10**9, max_time=60, hooks=[Begins()]
        )


def test_threads_share_a_predictor_and_numbers_keep_their_precision():
    predictor = train().predictor()
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda part: predictor.predict(part)["logits"], np.split(X, 24)))
    np.testing.assert_allclose(np.concatenate(parts), predictor.predict(X)["logits"], atol=1e-6)
    assert sys.float_info.min / 2 > 0


def test_a_forked_process_trains_too(run):
    run(
        code=DATA
        + """
import multiprocessing
def fit(name):
    model = lockstep.DNNClassifier([512, 512], model_dir=name)
    model.train(data, batch_size=96, steps=3)
    return model.evaluate(data)["loss"]
first = fit("parent")
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(fit, ["child"]).get(60) == first
"""
    )


def test_messages_go_to_stderr_until_logging_is_set_up(run):
    code = (
        DATA + "lockstep.DNNClassifier([8], model_dir='run').train(data, batch_size=32, steps=2, fresh=True)"
    )
    assert "\nreached step 2" in run(code=code)
    assert "INFO:lockstep:reached step 2" in run(
        code="import logging; logging.basicConfig(level='INFO')" + code
    )
    assert run(code="import logging; logging.getLogger('lockstep').setLevel('WARNING')" + code) == ""


@pytest.mark.parametrize("kind", ["terminal", "notebook"])
def test_a_progress_bar_is_drawn(kind, monkeypatch, caplog):
    members = {"isatty": lambda self: True} if kind == "terminal" else {"__module__": "ipykernel.iostream"}
    monkeypatch.setattr(sys, "stderr", type("Stream", (io.StringIO,), members)())
    caplog.set_level("INFO")
    train()
    assert "#] 30/30" in sys.stderr.getvalue() and ("\033" in sys.stderr.getvalue()) == (kind == "terminal")


def test_ranks_need_no_call_of_mpi_and_give_the_run_of_one(run):
    train("one")
    code = (
        DATA
        + """
model = lockstep.DNNClassifier([8], model_dir="three", dropout=0.1)
model.train(data, batch_size=32, steps=30)
np.save(f"logits{lockstep.world().rank}", model.predict(x)["logits"])
"""
    )
    assert run(code=code, ranks=3).count("reached step 30") == 1
    assert weights("three") == weights("one")
    np.testing.assert_array_equal(np.load("logits2.npy"), lockstep.Predictor.load("one").predict(X)["logits"])


def test_the_parts_of_an_mpi4py_communicator_train_their_own_models(run):
    train("one")
    code = (
        "from mpi4py import MPI"
        + DATA
        + """
group = MPI.COMM_WORLD.rank // 2
part = MPI.COMM_WORLD.Split(group)
model = lockstep.DNNClassifier([8], model_dir=f"group{group}", dropout=0.1, seed=group, communicator=part)
model.train(data, batch_size=32, steps=30)
model.evaluate(data)
"""
    )
    assert run(code=code, ranks=3).count("reached step 30") == 2
    assert weights("group0") == weights("one") != weights("group1")


def test_the_parts_of_a_communicator_generate_from_their_own_models(run):
    code = """
from mpi4py import MPI
import numpy as np, lockstep
group = MPI.COMM_WORLD.rank // 2
small = {"width": 4}
gan = lockstep.GAN(
    model_dir=f"gan{group}", generator=small, discriminator=small, seed=group,
    communicator=MPI.COMM_WORLD.Split(group),
)
gan.train(np.random.default_rng(0).random((16, 8, 8, 1)), batch_size=8, steps=2)
gan.generate(f"samples{group}.npy", 3)
"""
    run(code=code, ranks=3)
    for group in 0, 1:
        lockstep.GAN(model_dir=f"gan{group}").generate("alone.npy", 3)
        np.testing.assert_array_equal(np.load(f"samples{group}.npy"), np.load("alone.npy"))


def test_an_exception_on_one_rank_is_raised_on_all(run):
    code = (
        DATA
        + """
class Fails(lockstep.Hook):
    def after_step(self, context):
        if context.rank == 1: raise KeyError("only here")
try:
    lockstep.DNNClassifier([8], model_dir="run").train(data, batch_size=32, steps=5, hooks=[Fails()])
except Exception as error:
    open(f"rank{lockstep.world().rank}", "w").write(repr(error))
"""
    )
    run(code=code, ranks=2)
    assert Path("rank1").read_text() == "KeyError('only here')" and "only here" in Path("rank0").read_text()


def test_a_second_ctrl_c_leaves_a_stuck_hook_but_not_the_interpreter():
    def stuck(_):
        while True:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        train(hooks=[AtStep(7, stuck)])


@pytest.mark.parametrize("quiet", [False, True])
def test_a_signal_handlers_exception_ends_the_run_with_a_checkpoint(quiet, run):
    code = (
        DATA
        + f"""
import signal, sys
class SetsAlarm(lockstep.Hook):
    def begin(self, context): signal.setitimer(signal.ITIMER_REAL, 0.2)
signal.signal(signal.SIGALRM, lambda *_: sys.exit("out of time"))
lockstep.DNNClassifier([8], model_dir="run", quiet={quiet}).train(
    data, batch_size=32, steps=10**9, checkpoint_every=10**9, hooks=[SetsAlarm()])
"""
    )
    assert run(code=code, fails=True).endswith("out of time\n")
    assert weights("run")


def test_a_signal_to_one_rank_in_the_last_step_is_raised_on_all_and_rank_0_exports_alone(run):
    code = (
        DATA
        + """
import signal
class Signals(lockstep.Hook):
    def after_step(self, context):
        if (context.rank, context.step) == (1, 5): signal.raise_signal(signal.SIGTERM)
model = lockstep.DNNClassifier([8], model_dir="run")
try:
    model.train(data, batch_size=32, steps=5, hooks=[Signals()])
except KeyboardInterrupt:
    print("interrupted")
if lockstep.world().rank == 0: model.export("model.lockstep")
"""
    )
    assert run(code=code, ranks=2).count("interrupted") == 2
    assert weights("model.lockstep").items() <= weights("run").items()


PEERS = {
    "sklearn": "import sklearn.cluster; sklearn.cluster.KMeans(3).fit(np.random.rand(9999, 9))",
    "torch": "import torch; torch.nn.Conv2d(3, 8, 3)(torch.ones(32, 3, 32, 32)).sum().backward()",
}


@pytest.mark.parametrize("peer", PEERS)
@pytest.mark.parametrize("peer_is_first", [False, True])
def test_a_library_with_openmp_shares_the_process(peer, peer_is_first, run):
    if importlib.util.find_spec(peer) is None:
        pytest.skip(f"{peer} is not installed")
    train("alone")
    ours = "lockstep.DNNClassifier([8], model_dir='run', dropout=0.1).train(data, batch_size=32, steps={})"
    lines = [f"import {peer}" if peer_is_first else "", DATA, ours.format(15), PEERS[peer], ours.format(30)]
    run(code="\n".join(lines))
    assert weights("run") == weights("alone")
