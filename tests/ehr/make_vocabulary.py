"""Make the list of known English words: `python -m tests.ehr.make_vocabulary SCOWL_FOLDER TITLES...`.

SCOWL_FOLDER is `/usr/share/dict/scowl` of Debian's package `scowl`. TITLES are the files of ICD-10-CM (tabular list),
ICD-10-PCS and ICD-9-CM (long titles of diagnoses and of procedures), as NCHS and CMS publish them.
"""

import gzip
import re
import sys
from pathlib import Path

from cardiorules.clinical.terminology import words

SCOWL_LISTS = [f"{kind}-words.{size}" for kind in ("english", "american", "british") for size in (10, 20, 35, 40, 50)]
TARGET = Path(words.__file__).parent / "data" / "english.txt.gz"


def words_in(path: Path, shortest: int) -> set[str]:
    text = re.sub(r"<[^>]*>", " ", path.read_text(encoding="latin-1"))
    # Words in capitals are abbreviations, which are known only where `clinical_words.txt` lists them.
    spellings = set(re.findall(r"\b[A-Za-z][a-z]+\b", text))
    return {words.plain(word) for word in spellings if len(word) >= shortest}


def main(scowl: Path, *titles: Path) -> None:
    found: set[str] = set()
    for name in SCOWL_LISTS:
        found |= words_in(scowl / name, shortest=3)
    for path in titles:
        found |= words_in(path, shortest=4)
    # The reader knows the regular endings of all but short words.
    inflected = {root + ending for root in found for ending in ("s", "ed", "ing", "ly") if len(root + ending) > 4}
    kept = {word for word in found if word not in inflected or _root_is_inflected(word, inflected)}
    TARGET.write_bytes(gzip.compress("\n".join(sorted(kept)).encode(), mtime=0))


def _root_is_inflected(word: str, inflected: set[str]) -> bool:
    """Whether a word has two endings, as "findings" has. The reader takes off only one."""
    return re.sub(r"(s|ed|ing|ly)$", "", word) in inflected


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
