"""Writes SQuAD's scores of awkward answers, and the characters at which Python ends a word.

The scores come from the copy of the official 2.0 functions in transformers 4.57.6.

The version in requirements.txt no longer has them, so this needs an environment of its own.
"""

import sys
import textwrap
import unicodedata
from collections.abc import Callable
from itertools import groupby
from types import SimpleNamespace

from transformers.data.metrics import squad_metrics

from reference.output import REPOSITORY, write_reference

MARKS_PATH = "crates/metrics/src/span/marks.rs"

# A prediction and its gold answers.
CASES: list[tuple[str, list[str]]] = [
    ("marta", ["Marta"]),
    ("The  old mill.", ["an old mill"]),
    ("mill old", ["old mill"]),
    ("mill old", ["old mill", "Mill, old", "mill"]),
    ("red red red boat", ["red boat red", "boat"]),
    ("one two three four five six seven", ["two seven nine"]),
    ("north", ["south"]),
    ("well-known", ["well known"]),
    ("1,200.50", ["$120050"]),
    ("t.h.e a_n end", ["end"]),
    ("the-end", ["end"]),
    ("another theme", ["other me"]),
    ("a1 an2", ["1 2"]),
    ("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~x", ["x"]),
    # Nothing is left of one side, or of either.
    ("", ["harbour"]),
    ("", []),
    ("The.", []),
    ("harbour", []),
    ("", ["the"]),
    ("a", ["?"]),
    ("", ["the", "harbour"]),
    ("harbour", ["the", "harbour"]),
    # Other punctuation stays, and ends a word.
    ("\u201cthe mill\u201d", ["\u201c mill\u201d"]),
    ("\u201cmill\u201d", ["mill"]),
    ("door\u2013a\u2013door", ["door\u2013 \u2013door"]),
    ("l\u2019an", ["l\u2019"]),
    ("上海。", ["上海港"]),
    # Letters and numbers of any script continue a word; marks do not.
    ("a\u00f1o", ["\u00f1o"]),
    ("an\u0303o", ["\u0303o"]),
    ("a\u00b2 a\u00bd a\u2167", ["\u00b2 \u00bd \u2167"]),
    ("a股", ["股"]),
    ("a\u093e the\u0345 an\u24d0", ["\u093e \u0345 \u24d0"]),
    ("a\u203fb a\u200db a\U0001f6a2", ["\u203fb \u200db \U0001f6a2"]),
    # Lower case is not case folding, and depends on the neighbours.
    ("ΟΔΟΣ", ["οδος"]),
    ("ΟΔΟΣ-Δ", ["οδοσδ"]),
    ("STRASSE", ["straße"]),
    ("\u0130zmir", ["izmir"]),
    ("\u0130zmir \u0130a", ["i\u0307zmir i\u0307"]),
    ("5 \u212a", ["5 k"]),
    ("caf\u00e9", ["cafe\u0301"]),
    # What is a space, and what only looks like one.
    ("b\u00a0c\u3000d\u2028e\x85f\x0bg\r\nh", ["b c d e f g h"]),
    ("b\x1cc\x1dd\x1ee\x1ff", ["b c d e f"]),
    ("b\u200bc d\ufeffe f\u180eg h\x00i", ["b c d e f g h i"]),
]


def squad1(prediction: str, gold: list[str]) -> list[float] | None:
    """Version 1.1 keeps every gold answer, gives no F1 without words, and needs an answer."""
    if not gold:
        return None
    exact = max(squad_metrics.compute_exact(text, prediction) for text in gold)
    f1 = max(squad_metrics.compute_f1(text, prediction) for text in gold)
    return [exact, f1 if squad_metrics.get_tokens(prediction) else 0]


def squad2(prediction: str, gold: list[str]) -> list[float]:
    example = SimpleNamespace(qas_id="q", answers=[{"text": text} for text in gold])
    exact, f1 = squad_metrics.get_raw_scores([example], {"q": prediction})
    return [exact["q"], f1["q"]]


def ends_a_word(character: str) -> bool | None:
    """Whether `the` before it is an article; None if this Python has no such character."""
    if unicodedata.category(character) in {"Cn", "Co", "Cs"}:
        return None
    return not squad_metrics.normalize_answer(f"the{character}x").startswith("the")


def runs(classify: Callable[[str], bool | None]) -> list[tuple[int, int, bool | None]]:
    """The first and last code point of each run of one class, and that class."""
    found = []
    for kind, run in groupby(range(sys.maxunicode + 1), lambda code: classify(chr(code))):
        codes = list(run)
        found.append((codes[0], codes[-1], kind))
    return found


def is_mark(character: str) -> bool:
    """Marks and enclosed letters: all that Unicode may call alphabetic and Python does not."""
    category = unicodedata.category(character)
    is_enclosed = category == "So" and " LATIN " in unicodedata.name(character)
    return category in {"Mn", "Mc"} or is_enclosed


def write_marks() -> None:
    pairs = " ".join(f"({first:#x},{last:#x})," for first, last, kind in runs(is_mark) if kind)
    table = textwrap.indent(textwrap.fill(pairs, 96), "    ")
    source = (
        "//! Written by `python -m reference.squad_scores`, "
        f"from Unicode {unicodedata.unidata_version}.\n\n"
        "/// The first and last code point of each run of marks and enclosed letters. Rust calls\n"
        "/// many of them alphabetic, and Python none.\n"
        f"#[rustfmt::skip]\npub(super) const MARKS: &[(u32, u32)] = &[\n{table}\n];\n"
    )
    (REPOSITORY / MARKS_PATH).write_text(source, encoding="utf-8")
    print(f"wrote {MARKS_PATH}")


def main() -> None:
    cases = [
        {
            "prediction": prediction,
            "gold": gold,
            "squad-1.1": squad1(prediction, gold),
            "squad-2.0": squad2(prediction, gold),
        }
        for prediction, gold in CASES
    ]
    word_ends = [run for run in runs(ends_a_word) if run[2] is not None]
    write_reference(
        "crates/metrics/tests/squad_scores.json", {"cases": cases, "ends_a_word": word_ends}
    )
    write_marks()


if __name__ == "__main__":
    main()
