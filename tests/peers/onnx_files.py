"""usage: onnx_files.py LOCKSTEP [nodes] [networks] [gradients]

Checks ONNX import against the node tests of the onnx package, against ONNX Runtime on networks that PyTorch
exports, and against PyTorch's gradients. The last two need onnxscript, torchvision and transformers.
"""

import collections
import pathlib
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
from onnx import helper, numpy_helper

LOCKSTEP = str(pathlib.Path(sys.argv[1]).resolve())
NETWORKS = [
    "resnet50",
    "mobilenet_v2",
    "mobilenet_v3_small",
    "efficientnet_b0",
    "densenet121",
    "squeezenet1_1",
    "shufflenet_v2_x0_5",
    "googlenet",
    "regnet_y_400mf",
    "convnext_tiny",
    "vit_b_32",
    "swin_t",
    "lraspp_mobilenet_v3_large",
]


def lockstep(folder, *arguments):
    return subprocess.run([LOCKSTEP, *arguments], cwd=folder, capture_output=True, text=True, timeout=600)


def predict(folder, model, inputs):
    """Returns the outputs by name, or the message of a refusal."""
    arguments = []
    for index, array in enumerate(inputs):
        np.save(folder / f"{index}.npy", array)
        arguments += ["--input", f"{index}.npy"]
    result = lockstep(folder, "predict", str(model), *arguments, "--output", "y.npz")
    assert result.returncode in (0, 2), f"exit code {result.returncode}: {result.stderr}"
    return dict(np.load(folder / "y.npz")) if result.returncode == 0 else result.stderr


def with_constant_inputs(model, inputs, outputs):
    """Most tests have no batch axis. This gives them one: each row of an output is the whole result."""
    graph = model.graph
    nodes = [
        helper.make_node("Constant", [], [port.name], value=numpy_helper.from_array(value))
        for port, value in zip(graph.input, inputs, strict=True)
    ]
    nodes += graph.node
    ports = []
    for port, value in zip(graph.output, outputs, strict=True):
        shape = numpy_helper.from_array(np.array([-1] + [1] * value.ndim))
        nodes += [
            helper.make_node("Constant", [], [port.name + " shape"], value=shape),
            helper.make_node("Reshape", ["rows", port.name + " shape"], [port.name + " flags"]),
            helper.make_node("Where", [port.name + " flags", port.name, port.name], [port.name + " rows"]),
        ]
        ports.append(helper.make_empty_tensor_value_info(port.name + " rows"))
    rows = helper.make_tensor_value_info("rows", onnx.TensorProto.BOOL, ["batch", 1])
    versions = [helper.make_opsetid(one.domain, max(one.version, 9)) for one in model.opset_import]
    graph = helper.make_graph(nodes, "test", [rows], ports, graph.initializer)
    return helper.make_model(graph, opset_imports=versions, functions=model.functions)


def run_node_test(case, as_constants):
    inputs, wanted = (
        [numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x for x in side]
        for side in case.data_sets[0]
    )
    are_arrays = all(
        isinstance(x, (np.ndarray, np.generic)) and x.dtype.kind in "biuf" for x in inputs + wanted
    )
    model = case.model
    if not are_arrays:
        inputs = [np.ones((1, 1), "f4")] * len(inputs)
    elif as_constants:
        model = with_constant_inputs(model, map(np.asarray, inputs), wanted)
        inputs, wanted = [np.ones((1, 1), bool)], [np.asarray(x)[None] for x in wanted]
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        onnx.save(model, folder / "model.onnx")
        try:
            found = predict(folder, "model.onnx", inputs or [np.ones((1, 1), "f4")])
        except AssertionError as error:
            return "wrong", str(error)
    if isinstance(found, str):
        return "refused", found.strip()
    if not are_arrays:
        return "refused", "its data cannot be given as .npy"
    for port, value in zip(model.graph.output, wanted, strict=True):
        own = found[port.name]
        rtol, atol = (4e-3, 2e-3) if value.dtype == np.float16 else (case.rtol, max(case.atol, 1e-6))
        if own.shape != value.shape or not np.allclose(own, value, rtol, atol, equal_nan=True):
            return (
                "wrong",
                f"{port.name} is {own.shape} {own.ravel()[:6]}, not {value.shape} {value.ravel()[:6]}",
            )
    return "passed", ""


def nodes():
    from onnx.backend.test.case.node import collect_testcases

    cases = collect_testcases(None)
    passed = True
    for as_constants in (False, True):
        with ThreadPoolExecutor(2) as pool:
            results = list(pool.map(run_node_test, cases, [as_constants] * len(cases)))
        for case, (verdict, text) in zip(cases, results, strict=True):
            if verdict == "wrong" or (verdict == "refused" and "--verbose" in sys.argv):
                print(verdict, case.name, " ".join(text.split())[:300])
        counts = collections.Counter(verdict for verdict, _ in results)
        print(
            "node tests", "with constant inputs" if as_constants else "as they are", dict(counts), flush=True
        )
        passed = passed and counts["wrong"] == 0 and counts["passed"] > 0
    return passed


def lively(name):
    """A new network's norms and last layer hide mistakes, since they start as ones and zeros."""
    import torch
    import torchvision

    torch.manual_seed(0)
    options = {"googlenet": {"init_weights": False}, "lraspp_mobilenet_v3_large": {"weights_backbone": None}}
    network = torchvision.models.get_model(name, **options.get(name, {}))
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.add_(torch.randn_like(parameter) * (0.1 if parameter.ndim == 1 else 0.002))
        for module in network.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = None
        network(torch.randn(4, 3, 224, 224))
    return network.eval()


def export(network, path, dynamo, size=224, **options):
    import torch

    batch = {"dynamic_shapes": [{0: "batch"}]} if dynamo else {"dynamic_axes": {"x": {0: "batch"}}}
    example = (torch.randn(2, 3, size, size),)
    torch.onnx.export(
        network, example, path, input_names=["x"], dynamo=dynamo, verbose=False, **batch, **options
    )


def matches_runtime(folder, path, label, batches):
    import onnxruntime

    session = onnxruntime.InferenceSession(path)
    errors = []
    for inputs in batches:
        wanted = session.run(
            None, {port.name: x for port, x in zip(session.get_inputs(), inputs, strict=True)}
        )[0]
        found = predict(folder, path, inputs)
        if isinstance(found, str):
            print(label, found.strip())
            return False
        errors.append(np.abs(found[session.get_outputs()[0].name] - wanted).max() / np.abs(wanted).max())
    print(label, *(f"{error:.1e}" for error in errors), flush=True)
    return max(errors) < 1e-4


def networks():
    from huggingface_hub import hf_hub_download

    random = np.random.default_rng(0)
    results = []
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        texts = []
        for rows, length in ((1, 9), (5, 40)):
            mask = (np.arange(length) < random.integers(3, length + 1, (rows, 1))).astype("i8")
            texts.append([random.integers(1000, 20000, (rows, length)) * mask, mask, 0 * mask])
        minilm = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
        results.append(matches_runtime(folder, minilm, "MiniLM", texts))
        pictures = [[random.normal(size=(rows, 3, 224, 224)).astype("f4")] for rows in (1, 3)]
        for network in NETWORKS:
            for dynamo in (False, True):
                export(lively(network), folder / "model.onnx", dynamo)
                label = f"{network} by {'dynamo' if dynamo else 'tracing'}"
                results.append(matches_runtime(folder, folder / "model.onnx", label, pictures))
    return all(results)


def gradients():
    """After one step of SGD at a rate of 1, each weight has moved by its gradient."""
    import torch
    from safetensors.numpy import load_file

    network = lively("resnet18")
    x, labels = torch.randn(8, 3, 64, 64), torch.arange(8)
    torch.nn.functional.cross_entropy(network(x), labels).backward()
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        export(network, folder / "model.onnx", False, 64, do_constant_folding=False)
        np.save(folder / "x.npy", x.numpy())
        np.save(folder / "y.npy", labels.numpy())
        (folder / "job.yaml").write_text("""model_dir: run
estimator: {type: model, model: model.onnx, loss: sparse_categorical_crossentropy, from_logits: true}
optimizer: {type: sgd, learning_rate: 1}
data: {train: {format: npy, features: x.npy, labels: y.npy}}
train: {batch_size: 8, steps: 1}
""")
        for command in (["train", "job.yaml"], ["export", "run", "--output", "w.safetensors"]):
            result = lockstep(folder, *command)
            assert result.returncode == 0, result.stderr
        trained = load_file(folder / "w.safetensors")
    errors = [
        np.abs(weight.detach().numpy() - trained[name] - weight.grad.numpy()).max()
        / weight.grad.abs().max().item()
        for name, weight in network.named_parameters()
    ]
    print(f"resnet18: {len(errors)} gradients differ by at most {max(errors):.1e} of their largest")
    return max(errors) < 1e-3


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    checks = [
        check for check in (nodes, networks, gradients) if check.__name__ in sys.argv or len(sys.argv) == 2
    ]
    failed = [check.__name__ for check in checks if not check()]
    sys.exit(f"failed: {failed}" if failed else 0)
