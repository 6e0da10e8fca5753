"""Writes the benchmarks' results into docs/performance.md, and draws docs/race.svg.

A section of the page lies between <!-- begin NAME --> and <!-- end NAME -->. One without results is left as it is,
and so is all other text. If any results are incomplete or from another CPU, nothing is written.
"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import chart
from results import ResultsError, read_go, read_race
from sections import OF_GO, OF_THE_RACE

ROOT = Path(__file__).resolve().parents[2]


def split(page: str, name: str) -> tuple[str, str, str]:
    """Returns what is before a section's text, that text, and what is after it."""
    begin, end = f"<!-- begin {name} -->\n", f"<!-- end {name} -->"
    if page.count(begin) != 1 or page.count(end) != 1 or page.index(begin) > page.index(end):
        raise ResultsError(f"the page needs one {begin.strip()}, and then one {end}")
    first, last = page.index(begin) + len(begin), page.index(end)
    return page[:first], page[first:last], page[last:]


def replace(page: str, name: str, text: str) -> str:
    before, _, after = split(page, name)
    return f"{before}\n{text}\n\n{after}"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (ResultsError, ValueError) as error:
        raise ResultsError(f"{path}: {error}") from error


def publish(results: Path, docs: Path) -> list[str]:
    """Returns the sections that have no results."""
    page_path, race_path = docs / "performance.md", results / "race.json"
    page, svg, kept = page_path.read_text(encoding="utf-8"), "", []
    if race_path.exists():
        with reading(race_path):
            race = read_race(race_path)
        for of_race in OF_THE_RACE:
            page = replace(page, of_race.__name__, of_race(race))
        svg = chart.draw(race)
    else:
        kept += [of_race.__name__ for of_race in OF_THE_RACE]
    for section in OF_GO:
        path = results / f"{section.__name__}.txt"
        if not path.exists():
            kept.append(section.__name__)
            continue
        with reading(path):
            cpu, lines = read_go(path)
            if cpu not in split(page, "machine")[1]:
                raise ResultsError(f"the page's figures are not from this {cpu}: run all of `make bench` on it")
            text = section(lines)
        page = replace(page, section.__name__, text)
    if len(kept) == len(OF_THE_RACE) + len(OF_GO):
        raise ResultsError(f"{results} holds no results: run `make bench`")
    page_path.write_text(page, encoding="utf-8")
    if svg:
        (docs / "race.svg").write_text(svg, encoding="utf-8")
    return kept


def main() -> None:
    sections = {section.__name__: section for section in OF_GO}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=ROOT / "build/bench")
    parser.add_argument("--docs", type=Path, default=ROOT / "docs")
    parser.add_argument("--show", choices=sections, help="print one section, and write nothing")
    args = parser.parse_args()
    try:
        if args.show:
            with reading(path := args.results / f"{args.show}.txt"):
                print(sections[args.show](read_go(path)[1]))
        elif kept := publish(args.results, args.docs):
            print(f"These sections have no results, and are left as they were: {', '.join(kept)}")
    except (ResultsError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
