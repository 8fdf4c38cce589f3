#!/usr/bin/env python3
"""Embeds captions with a sentence encoder, for `data.train.embeddings` and `generate --embeddings`.

It needs `pip install sentence-transformers`. Beside OUTPUT.npy it writes OUTPUT.txt, which has the caption
of each row, and by which Lockstep finds a picture's rows.
"""

import argparse
import csv
import json
import re
from pathlib import Path

import numpy as np

PICTURES = {".png", ".jpg", ".jpeg", ".jfif", ".webp"}


def lines_of(path: Path) -> list[str]:
    return [line for line in path.read_text(encoding="utf-8-sig").split("\n") if line.strip()]


def captions_in_metadata(path: Path) -> list[str]:
    if path.suffix == ".jsonl":
        rows = [json.loads(line) for line in lines_of(path)]
    else:
        with path.open(encoding="utf-8-sig", newline="") as file:
            separator = max(",;\t|", key=file.readline().count)
            file.seek(0)
            rows = list(csv.DictReader(file, delimiter=separator))
    values = [row["text" if "text" in row else "caption"] for row in rows]
    return [caption for value in values for caption in ([value] if isinstance(value, str) else value)]


def captions_in(source: Path) -> list[str]:
    if source.suffix == ".json":
        return [entry["caption"] for entry in json.loads(source.read_bytes())["annotations"]]
    if not source.is_dir():
        return lines_of(source)
    for metadata in (source / "metadata.jsonl", source / "metadata.csv"):
        if metadata.exists():
            return captions_in_metadata(metadata)
    beside = [
        path.with_suffix(".txt") for path in sorted(source.rglob("*")) if path.suffix.lower() in PICTURES
    ]
    return [line for path in beside if path.exists() for line in lines_of(path)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="an image folder, COCO's JSON, or a caption on each line")
    parser.add_argument("output", type=Path, help="a .npy file")
    parser.add_argument(
        "--model", default="sentence-transformers/all-MiniLM-L6-v2", help="a name or a folder"
    )
    args = parser.parse_args()
    listing = args.output.with_suffix(".txt")
    if args.output.suffix != ".npy":
        parser.error(f"expected an output that ends in .npy, found {args.output}")
    if listing.exists() and (not args.output.exists() or listing.resolve() == args.source.resolve()):
        parser.error(f"{listing} would be replaced; choose another output")
    try:
        # Lockstep matches rows by their text, and tells other spaces than ASCII's apart.
        folded = (re.sub(r"[\0- ]+", " ", caption).strip(" ") for caption in captions_in(args.source))
        captions = list(dict.fromkeys(folded))
    except (OSError, ValueError, KeyError) as error:
        parser.error(f"cannot read the captions of {args.source}: {error!r}")
    if not captions:
        parser.error(f"found no captions in {args.source}")

    from sentence_transformers import SentenceTransformer  # slow, so only once the arguments are sound

    vectors = SentenceTransformer(args.model).encode(captions, normalize_embeddings=True)
    # Elements of about 1, like the noise that a generator sets beside them.
    np.save(args.output, (vectors * np.sqrt(vectors.shape[1])).astype(np.float32))
    listing.write_text("".join(f"{caption}\n" for caption in captions), encoding="utf-8")
    print(f"wrote {len(captions)} embeddings of {vectors.shape[1]} numbers to {args.output} and {listing}")


if __name__ == "__main__":
    main()
