"""Times a workload in PyTorch. Under torchrun, it trains with DDP on the same global batch."""

import argparse
import ctypes
import os
from pathlib import Path

import pytorch_vision
import timing
import torch
import torch._inductor.config
import torch.distributed as dist
import torch.nn.functional as F
from pytorch_everyday import everyday_step
from pytorch_gan import Wrap, gan_step
from timing import Step
from torch import Tensor, nn


class LstmClassifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(timing.LSTM_FEATURES, timing.LSTM_UNITS, batch_first=True)
        self.logits = nn.Linear(timing.LSTM_UNITS, 10)

    def forward(self, x: Tensor) -> Tensor:
        return self.logits(self.lstm(x)[0][:, -1])


def remove_handicaps() -> None:
    # By default glibc unmaps a large tensor when it is freed, so each step would fault its pages in again.
    trim_threshold, most_mappings = -1, -4
    for option, value in [(trim_threshold, 2**31 - 1), (most_mappings, 0)]:
        ctypes.CDLL(None).mallopt(option, value)
    # Where Inductor's probe cannot link to PyTorch's vector maths, it silently compiles scalar loops.
    ctypes.CDLL(str(Path(torch.__file__).with_name("lib") / "libtorch_cpu.so"), ctypes.RTLD_GLOBAL)
    torch._inductor.config.cpp.vec_isa_ok = True


def dnn() -> nn.Module:
    layers: list[nn.Module] = []
    for cin, cout in [(784, 256), (256, 128), (128, 64)]:
        layers += [nn.Linear(cin, cout), nn.ReLU(True), nn.Dropout(0.1), nn.BatchNorm1d(cout)]
    return nn.Sequential(*layers, nn.Linear(64, 10))


def classifier_step(net: nn.Module, x: Tensor) -> Step:
    optimizer, labels = torch.optim.Adam(net.parameters(), fused=True), torch.randint(10, (len(x),))

    def step() -> None:
        optimizer.zero_grad()
        F.cross_entropy(net(x), labels).backward()
        optimizer.step()

    return step


def predict_step(net: nn.Module, batch: int, layout: torch.memory_format, frozen: bool) -> Step:
    torch.set_grad_enabled(False)
    net = net.eval().to(memory_format=layout)
    x = torch.rand(batch, 3, 224, 224).contiguous(memory_format=layout)
    if frozen:  # folds batch norm, and keeps the weights in oneDNN's layouts
        net = torch.compile(net, options={"freezing": True})
        net(x)
    return lambda: net(x)


def make_step(workload: str, mode: str, batch: int, ranks: int, wrap: Wrap) -> Step:
    layout = torch.channels_last if mode == "channels_last" else torch.contiguous_format
    if workload in timing.PREDICTION:
        return predict_step(getattr(pytorch_vision, workload)(), batch, layout, mode == "compiled")
    if workload == "flowers_64":
        from pytorch_projected_gan import projected_gan_step  # it alone needs timm

        if mode == "compiled":
            return projected_gan_step(torch.channels_last, torch.compile)
        return projected_gan_step(layout, wrap)
    if workload == "dnn":
        return classifier_step(wrap(dnn()), torch.rand(128 // ranks, 784))
    if workload == "lstm":
        x = torch.rand(timing.LSTM_BATCH // ranks, timing.LSTM_STEPS, timing.LSTM_FEATURES)
        return classifier_step(wrap(LstmClassifier()), x)
    generator, discriminator, size = timing.GANS[workload]
    return gan_step(generator, discriminator, size, 64 // ranks, layout, wrap)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=[*timing.TRAINING, *timing.EVERYDAY, *timing.PREDICTION])
    parser.add_argument("mode", choices=["eager", "channels_last", "compiled"])
    parser.add_argument("--batch", type=int, help="predict for a batch of this size")
    parser.add_argument("--bfloat16", action="store_true", help="mixed precision, for the everyday networks")
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--in-turns", action="store_true", help="time again for each line of the input")
    args = parser.parse_args()
    remove_handicaps()
    ranks = int(os.environ.get("WORLD_SIZE", 1))
    if ranks > 1:
        dist.init_process_group("gloo")

    def wrap(module: nn.Module) -> nn.Module:
        if ranks == 1:
            return module
        return nn.parallel.DistributedDataParallel(
            module, broadcast_buffers=False, gradient_as_bucket_view=True
        )

    if args.workload in timing.EVERYDAY and not args.batch:
        step = everyday_step(args.workload, args.mode == "compiled", args.bfloat16)
    else:
        step = make_step(args.workload, args.mode, args.batch or 1, ranks, wrap)
    calls = torch.tensor(timing.calls_for(step, args.seconds))
    if ranks > 1:
        dist.broadcast(calls, 0)

    def timed() -> str:
        return timing.measure(f"PyTorch {torch.__version__} {args.mode}", step, int(calls))

    if ranks == 1 or dist.get_rank() == 0:
        timing.report(timed, args.in_turns)
    else:
        timed()


if __name__ == "__main__":
    main()
