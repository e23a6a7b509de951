"""How often a counted rule names the right language, none, or a wrong one.

The references are short messages from the translations that a Linux system has installed.
"""

import argparse
import gettext
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random

from midas.rows import Row
from midas.style.language import NAMES
from midas.style.profile import measure
from midas.style.wording_rules import Language

SIZES, DRAWS, FEWEST_TEXTS = (8, 20, 60), 4, 30
_NOT_PROSE = re.compile(r"[%<>_=\n/\[]|--")
_CODES = {"nb": "no", "zh_CN": "zh"}


def messages(locale: Path) -> list[str]:
    """The translations of English messages of 4 to 20 words. Lists of names are left out."""
    found = set()
    for path in locale.glob("LC_MESSAGES/*.mo"):
        if path.name.startswith(("iso", "xkey")):
            continue
        with suppress(ValueError, IndexError, OSError), path.open("rb") as file:
            catalog = gettext.GNUTranslations(file)._catalog
            found |= {
                text
                for english, text in catalog.items()
                if isinstance(english, str) and 4 <= len(english.split()) <= 20
                if text not in ("", english) and not _NOT_PROSE.search(text)
            }
    return sorted(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locales", type=Path, default=Path("/usr/share/locale"))
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    random, results, languages = Random(options.seed), Counter[str](), 0
    for locale in sorted(options.locales.iterdir()):
        code = _CODES.get(locale.name, locale.name)
        if not code.isalpha() or len(texts := messages(locale)) < FEWEST_TEXTS:
            continue
        languages += 1
        for size in SIZES * DRAWS:
            sample = random.sample(texts, min(size, len(texts)))
            rules = measure([Row(id=0, input="", references=(text,)) for text in sample])
            named = next((rule.language for rule in rules if isinstance(rule, Language)), "")
            wrong = f"wrong: {named} for {code}"
            results["none" if not named else "right" if named == NAMES.get(code) else wrong] += 1
    print(f"{languages} languages")
    for result, samples in results.most_common():
        print(f"{samples:5} {result}")


if __name__ == "__main__":
    main()
