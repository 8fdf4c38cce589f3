"""usage: generate.py EXTENSION FOLDER

Writes the modules that follow from the registry: the layers, losses, optimizers, ready-made estimators and so
on, each with its arguments, types and help, and the stubs of the extension.
"""

import importlib.util
import json
import keyword
import re
import sys
import textwrap
import types
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from nanobind.stubgen import StubGen

Keys = dict[str, dict[str, Any]]

IMPORTS = """
from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from ._core import Tensor
from ._settings import Path, Settings

if TYPE_CHECKING:
    from typing_extensions import Unpack
"""

SIMPLE_TYPES = {
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "text": "str",
    "path": "Path",
    "map": "Mapping[Any, Any]",
}

# Keys that name a layer's values in a job are tensors here.
TENSOR_KEYS = ("inputs", "mask", "initial_state", "attention_mask")
# Python has functions and scopes for the first three, and only a job can load a pretrained network.
JOBS_OWN_LAYERS = ("model", "time_distributed", "reuse", "pretrained")
# `train` takes the keys of `eval` too, and these could be mistaken for its own.
PREFIXED_EVAL_KEYS = ("batch_size", "every_steps", "every_epochs")

# For each family of settings: the class that its functions return, and where that is.
FAMILIES = {
    "optimizers": (
        "Optimizer",
        "Update rules, with the arguments of Keras. The learning rate is that of the global batch.",
    ),
    "schedules": ("Settings", "Learning rates that follow the step."),
    "initializers": ("Settings", "The first values of variables."),
    "regularizers": ("Settings", "Penalties on variables, which are added to the loss."),
    "columns": ("Settings", "Feature columns: how a table becomes the input of a network."),
    "heads": ("Head", "The last part of a model. Only one of several heads has a name and a weight."),
}


def annotation(value: Any) -> str:
    if isinstance(value, str):
        return SIMPLE_TYPES.get(value, value)
    ((kind, inner),) = value.items()
    if kind == "choice":
        return "int" if all(word.isdigit() for word in inner) else f"Literal{inner!r}"
    if kind == "list":
        return f"Sequence[{annotation(inner)}]"
    return " | ".join(dict.fromkeys(map(annotation, inner)))


def argument_name(key: str) -> str:
    return key + "_" if keyword.iskeyword(key) else key


def parameter(key: str, field: dict[str, Any]) -> str:
    kind = annotation(field["value"])
    if "activation" in key:
        kind += " | Callable[..., Tensor]"
    if field["required"]:
        return f"{argument_name(key)}: {kind}"
    default = None if field.get("default") in ({}, []) else field.get("default")
    return f"{argument_name(key)}: {kind} | None = {default!r}"


def help_of(keys: Keys) -> str:
    lines = "".join(
        f"\n    {argument_name(key)}: {field['doc']}" for key, field in keys.items() if field["doc"]
    )
    return f"Args:{lines}" if lines else ""


def definition(
    name: str,
    keys: Keys,
    summary: str,
    result: str,
    body: str,
    before: Iterable[str] = (),
    after: Iterable[str] = (),
) -> str:
    """Required keys, or else the first, may come by position. SETTINGS in `body` stands for all."""
    required = [parameter(key, field) for key, field in keys.items() if field["required"]]
    optional = [*(parameter(key, field) for key, field in keys.items() if not field["required"]), *after]
    if not required and not before and optional:  # such as adam(0.01)
        required.append(optional.pop(0))
    parameters = ", ".join([*before, *required, *(["*"] if optional else []), *optional])
    help_text = f"{summary}\n\n{help_of(keys)}".strip()
    settings = "".join(f", {key!r}: {argument_name(key)}" for key in keys)
    body = body.replace(", SETTINGS", settings)
    return f"def {name}({parameters}) -> {result}:\n    {help_text!r}\n    {body}\n"


def module(summary: str, imports: str, definitions: dict[str, str]) -> str:
    names = f"__all__ = {list(definitions)!r}\n"
    return "\n".join([repr(summary), IMPORTS, imports, names, *definitions.values()])


def settings_module(family: dict[str, Keys], result: str, summary: str) -> str:
    functions = {
        name: definition(
            name,
            keys,
            f"`type: {name}` of a job.",
            result,
            f"return {result}({{'type': {name!r}, SETTINGS}})",
        )
        for name, keys in family.items()
    }
    return module(summary, "from ._model_fn import Head, Optimizer", functions)


def layers_module(layers: dict[str, Keys]) -> str:
    functions = {}
    for name, given in layers.items():
        if name in JOBS_OWN_LAYERS:
            continue
        tensors = {
            key: given[key] | {"value": "Tensor | Sequence[Tensor]"} for key in TENSOR_KEYS if key in given
        }
        tensors["inputs"] |= {"required": name != "constant", "doc": "The tensor that it takes, or several."}
        tensors["mask"]["doc"] = "Booleans that are false on padding, in place of the inputs' own masks."
        keys = tensors | {key: field for key, field in given.items() if key not in tensors}
        result = (
            "Any" if any(key.startswith("return_") or key in ("op", "layer") for key in keys) else "Tensor"
        )
        body = f"outputs: {result} = call_layer({{'type': {name!r}, SETTINGS}})\n    return outputs"
        functions[name] = definition(
            name, keys, f"The layer `{name}`. Several outputs come as a tuple.", result, body
        )
    summary = "Layers, with the arguments of Keras. Each makes its variables in a scope of its own."
    return module(summary, "from ._graph import call_layer", functions)


def losses_module(losses: dict[str, Keys]) -> str:
    functions = {
        name: definition(
            name,
            keys,
            "The loss of each example; `ops.mean` of it is the usual objective.",
            "Tensor",
            f"return call_loss({{'type': {name!r}, SETTINGS}}, labels, predictions)",
            ["labels: Tensor", "predictions: Tensor"],
        )
        for name, keys in losses.items()
    }
    return module("Keras's losses.", "from ._graph import call_loss", functions)


def formats_module(formats: dict[str, Keys]) -> str:
    functions = {
        name: definition(
            name,
            keys,
            f"`format: {name}` of a job.",
            "Dataset",
            f"return Dataset({{'format': {name!r}, SETTINGS}})",
        )
        for name, keys in formats.items()
        if name not in ("frame", "dataset")
    }
    return module("Data sets in files.", "from ._dataset import Dataset", functions)


def estimators_module(estimators: dict[str, Keys], traits: dict[str, dict[str, bool]]) -> str:
    classes = {}
    for name, keys in estimators.items():
        if name == "model_fn":
            continue
        words = name.split("_")
        title = "".join(word.upper() if word in ("dnn", "gan") else word.title() for word in words)
        body = f"super().__init__({{'type': {name!r}, SETTINGS}}, model_dir, keys)"
        summary = "`keys` are the job's own, such as optimizer, seed and device, with communicator and quiet."
        method = definition(
            "__init__", keys, summary, "None", body, ["self"], ["model_dir: Path", "**keys: Unpack[JobKeys]"]
        )
        base = "BaseGan" if traits[name]["is_generative"] else "BaseEstimator"
        members = (
            f"'`estimator.type: {name}` of a job.'\n_reads_table = {traits[name]['reads_table']}\n{method}"
        )
        classes[title] = f"class {title}({base}):\n{textwrap.indent(members, '    ')}"
    imports = "from ._estimator import BaseEstimator, BaseGan\nfrom ._keys import JobKeys"
    return module("The estimators that a job can name.", imports, classes)


def keys_module(sections: dict[str, Keys]) -> str:
    def typed_dict(name: str, keys: Keys) -> str:
        lines = (
            f"    {key}: {annotation(field['value'])} | None\n    {field['doc']!r}\n"
            for key, field in keys.items()
        )
        return f"class {name}(TypedDict, total=False):\n" + "".join(lines)

    of_job = {
        key: field
        for key, field in sections["job"].items()
        if key not in ("model_dir", "estimator", "data", "train", "eval")
    }
    of_job["communicator"] = {"value": "Any", "doc": "Lockstep's or mpi4py's. The default is all ranks."}
    of_job["quiet"] = {"value": "boolean", "doc": "Logs only warnings."}
    of_eval = {("eval_" if key in PREFIXED_EVAL_KEYS else "") + key: key for key in sections["eval"]}
    of_train = sections["train"] | {name: sections["eval"][key] for name, key in of_eval.items()}
    definitions = {
        "JobKeys": typed_dict("JobKeys", of_job),
        "TrainKeys": typed_dict("TrainKeys", of_train),
        "TRAIN_HELP": f"TRAIN_HELP = {help_of(of_train)!r}\n",
        "EVAL_KEYS": f"EVAL_KEYS = {of_eval!r}\n",
    }
    return module("The keys of a job that are arguments of an estimator.", "", definitions)


def stub(native: types.ModuleType) -> str:
    generator = StubGen(module=native, recursive=False, include_docstrings=True)
    generator.put(native)
    # nanobind leaves these generic types bare.
    arguments = {
        ": Callable": "[..., Any]",
        "Mapping[str, Callable": "[..., Any]",
        "os.PathLike": "[str]",
        "-> dict": "[str, Any]",
    }
    text = re.sub("(?m)^(?=from collections)", "from typing import Any\n", generator.get(), count=1)
    for bare, given in arguments.items():
        text = re.sub(re.escape(bare) + r"(?!\[)", bare + given, text)
    return text


def load_extension(file: str) -> types.ModuleType:
    """Without the package, which needs the modules that are yet to be written."""
    sys.modules["lockstep"] = types.ModuleType("lockstep")
    spec = importlib.util.spec_from_file_location("lockstep._core", file)
    assert spec is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    assert spec.loader is not None
    spec.loader.exec_module(sys.modules[spec.name])
    return sys.modules[spec.name]


def main(extension: str, folder: str) -> None:
    core = load_extension(extension)
    catalogue = json.loads(core.catalogue())
    for keys in catalogue["heads"].values():
        keys["name"]["required"] = False
        del keys["weight"]["default"]
    files = {f"{name}.py": settings_module(catalogue[name], *family) for name, family in FAMILIES.items()}
    files |= {
        "layers.py": layers_module(catalogue["layers"]),
        "losses.py": losses_module(catalogue["losses"]),
        "_formats.py": formats_module(catalogue["formats"]),
        "_ready_made.py": estimators_module(catalogue["estimators"], catalogue["traits_of_estimators"]),
        "_keys.py": keys_module(catalogue["sections"]),
        "_core/__init__.pyi": stub(core),
        "_core/ops.pyi": stub(core.ops),
        "_core/metrics.pyi": stub(core.metrics),
    }
    Path(folder, "_core").mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        Path(folder, name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
