"""usage: pretrained_models.py LOCKSTEP [NAME...]

Checks the `pretrained` layer against each model's own library, from raw pictures and sentences, and the token
ids of 10,000 sentences. It needs timm, transformers, sentence-transformers and a way to Hugging Face.
"""

import csv
import pathlib
import random
import subprocess
import sys
import tempfile
import unicodedata

import numpy as np
import torch
import transformers
from PIL import Image

LOCKSTEP = str(pathlib.Path(sys.argv[1]).resolve())
TEXT = """
the Quick brown foxes didn't jump; we'll
SEE it's unbelievably antidisestablishmentarian 3.14 1,000,000 (x+y)=z
e-mail@example.org #tag "quoted" café naïve Ångström São
İstanbul Straße ΟΔΥΣΣΕΥΣ привет Ёлка مرحبا שָׁלוֹם
नमस्ते สวัสดี 你好世界 東京タワー がぎぐ ｶﾀｶﾅ 한국어
😀 👍🏽 👨‍👩‍👧 🇫🇷 🥲 ❤️ ﬁne
① ½ ™ … — “so” ¿qué?
[MASK] [SEP] <mask> </s>
"""
WORDS = TEXT.split()
GAPS = [" "] * 8 + ["", "  ", "\t", "\n", "\u00a0", "\u200b", "\u3000", "\u00ad", ", "]


def sentences(count):
    draw = random.Random(0)

    def word():
        if draw.random() > 0.15:
            return draw.choice(WORDS)
        low, high = draw.choice([(0xA1, 0x2FFF), (0x3000, 0xD7FF), (0xE000, 0xFFFC), (0x10000, 0x2FFFD)])
        return "".join(chr(draw.randint(low, high)) for _ in range(draw.randint(1, 3)))

    return [
        "A " + "".join(word() + draw.choice(GAPS) for _ in range(draw.randint(1, 8))) + "end"
        for _ in range(count)
    ]


def as_cells(texts):
    """The texts as the CSV reader cleans every cell: composed, and with plain spaces."""
    respelled = str.maketrans("\u00a0\u2009\u202f\u3000", "    ", "\u200b\ufeff")
    return [unicodedata.normalize("NFC", text.translate(respelled)) for text in texts]


def seen_by(name, texts):
    """An uncased BERT cleans as much itself, so it is held to the raw texts."""
    return texts if "uncased" in name or "all-MiniLM" in name else as_cells(texts)


def write_pictures(folder):
    draw = np.random.default_rng(0)
    for index, size in enumerate([(640, 481), (301, 500), (120, 97), (224, 224)]):
        blobs = Image.fromarray(draw.integers(0, 256, (24, 24, 3), "u1")).resize(size, Image.BICUBIC)
        noisy = np.clip(np.asarray(blobs) + draw.normal(0, 12, (size[1], size[0], 3)), 0, 255).astype("u1")
        (folder / str(index % 2)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(noisy).save(folder / str(index % 2) / f"{index}.{'jpg' if index < 2 else 'png'}")
    return [Image.open(path).convert("RGB") for path in sorted(folder.glob("*/*"))]


def write_texts(path, texts):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *((text, at % 2) for at, text in enumerate(texts))])


def ours(folder, layer, data, tensor="pretrained", extra=""):
    form = "image_folder" if data == "pictures" else "csv, labels: label"
    (folder / "job.yaml").write_text(f"""model_dir: run
estimator:
  type: model
  loss: sparse_categorical_crossentropy
  layers: [{{type: pretrained, trainable: false, {layer}}}, {{type: dense, units: 2, activation: softmax}}]
  {extra}
optimizer: {{type: sgd}}
data: {{train: {{format: {form}, path: {data}}}}}
train: {{batch_size: 4, steps: 1}}
""")
    predict = ["predict", "run", "--input", data, "--tensor", tensor, "--output", "y.npz"]
    for command in (["train", "job.yaml", "--fresh"], predict):
        result = subprocess.run([LOCKSTEP, *command], cwd=folder, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
    return np.load(folder / "y.npz")[tensor]


def by_timm(name, pictures):
    import timm

    network = timm.create_model("hf-hub:" + name, pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    return network(torch.stack([transform(picture) for picture in pictures]))


def by_transformers(name, pictures):
    processor = transformers.AutoImageProcessor.from_pretrained(name, backend="pil")
    result = transformers.AutoModel.from_pretrained(name)(**processor(pictures, return_tensors="pt"))
    return result.pooler_output.flatten(1) if "resnet" in name else result.last_hidden_state[:, 0]


def by_sentence_transformers(name, texts):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name).encode(seen_by(name, texts), convert_to_tensor=True)


def mismatched_tokens(folder, name):
    texts, length = sentences(10_000), 96
    write_texts(folder / "many.csv", texts)
    layer = f"model: {name}, output: embeddings, pooling: mean"
    found = ours(folder, layer, "many.csv", "features/text", f"max_words: {length}")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    wanted = np.array(
        tokenizer(seen_by(name, texts), truncation=True, padding="max_length", max_length=length)["input_ids"]
    )
    rows = np.flatnonzero((found != wanted).any(axis=1))
    for row in rows[:3]:
        print(
            ascii(texts[row]), found[row][found[row] != wanted[row]], wanted[row][found[row] != wanted[row]]
        )
    return len(rows)


MODELS = {
    "timm/resnet18.a1_in1k": by_timm,
    "timm/vit_small_patch16_224.dino": by_timm,
    "microsoft/resnet-50": by_transformers,
    "google/vit-base-patch16-224": by_transformers,
    "facebook/dinov2-small": by_transformers,
    "sentence-transformers/all-MiniLM-L6-v2": by_sentence_transformers,
    "distilbert/distilbert-base-uncased": by_sentence_transformers,
    "google-bert/bert-base-cased": by_sentence_transformers,
    "FacebookAI/roberta-base": by_sentence_transformers,
    "sentence-transformers/all-mpnet-base-v2": by_sentence_transformers,
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": by_sentence_transformers,
}


def check(name, folder):
    library = MODELS[name]
    takes_text = library is by_sentence_transformers
    inputs = (
        [*sentences(7), "A long one, " * 9 + "ends"] if takes_text else write_pictures(folder / "pictures")
    )
    if takes_text:
        write_texts(folder / "few.csv", inputs)
    found = ours(folder, f"model: {name}", "few.csv" if takes_text else "pictures")
    with torch.no_grad():
        wanted = library(name, inputs).numpy()
    error = np.abs(found - wanted).max() / np.abs(wanted).max()
    mismatches = mismatched_tokens(folder, name) if takes_text else 0
    print(
        f"{name}: {error:.1e} of the largest output",
        f"and {mismatches} other tokenisations" * takes_text,
        flush=True,
    )
    return error < 1e-4 and mismatches == 0


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    failed = []
    for model in sys.argv[2:] or MODELS:
        with tempfile.TemporaryDirectory() as scratch:
            if not check(model, pathlib.Path(scratch)):
                failed.append(model)
    sys.exit(f"failed: {failed}" if failed else 0)
