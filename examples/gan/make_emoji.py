#!/usr/bin/env python3
"""Writes the Noto colour emoji as an image folder, with their Unicode names as captions.

It needs `pip install fonttools`, and Debian's fonts-noto-color-emoji and unicode-data or the two files that
they hold. The font is Google's, under the SIL Open Font License 1.1; the names are Unicode, Inc.'s.
"""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path

from fontTools.ttLib import TTFont

FONT = Path("/usr/share/fonts/truetype/noto/NotoColorEmoji.ttf")
NAMES = Path("/usr/share/unicode/emoji/emoji-test.txt")
ENTRY = re.compile(r"^([0-9A-F ]+?) +; fully-qualified +# \S+ E[\d.]+ (.+)$", re.MULTILINE)
PRESENTATION_SELECTOR = 0xFE0F  # the font's sequences leave it out


def named_emoji(path: Path) -> Iterator[tuple[list[int], str]]:
    for codes, name in ENTRY.findall(path.read_text(encoding="utf-8")):
        yield [int(code, 16) for code in codes.split()], name


def ligatures(font: TTFont) -> dict[tuple[str, ...], str]:
    """The glyph that stands for each sequence of glyphs, such as a person and a skin tone."""
    found = {}
    for lookup in font["GSUB"].table.LookupList.Lookup:
        for table in lookup.SubTable:
            for first, rules in getattr(getattr(table, "ExtSubTable", table), "ligatures", {}).items():
                found.update({(first, *rule.Component): rule.LigGlyph for rule in rules})
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out_dir", type=Path)
    parser.add_argument("--font", type=Path, default=FONT)
    parser.add_argument("--names", type=Path, default=NAMES)
    args = parser.parse_args()
    for path in (args.font, args.names):
        if not path.is_file():
            parser.error(f"{path} is missing; install fonts-noto-color-emoji and unicode-data")
    if args.out_dir.exists() and any(args.out_dir.iterdir()):
        parser.error(f"{args.out_dir} is not empty")

    font = TTFont(args.font)
    if "CBDT" not in font:
        parser.error(f"{args.font} holds no PNG pictures; the outline (COLRv1) edition will not do")
    glyph_of_code, glyph_of_sequence = font.getBestCmap(), ligatures(font)
    pictures = font["CBDT"].strikeData[0]

    args.out_dir.mkdir(parents=True, exist_ok=True)
    lines, missing = [], 0
    for codes, name in named_emoji(args.names):
        glyphs = tuple(glyph_of_code.get(code) for code in codes if code != PRESENTATION_SELECTOR)
        glyph = glyphs[0] if len(glyphs) == 1 else glyph_of_sequence.get(glyphs)
        if glyph not in pictures:
            missing += 1
            continue
        file_name = "_".join(f"{code:x}" for code in codes) + ".png"
        (args.out_dir / file_name).write_bytes(pictures[glyph].imageData)
        lines.append(json.dumps({"file_name": file_name, "text": name}) + "\n")
    (args.out_dir / "metadata.jsonl").write_text("".join(lines), encoding="utf-8")
    print(f"wrote {len(lines)} emoji to {args.out_dir}; the font lacks {missing}")


if __name__ == "__main__":
    main()
