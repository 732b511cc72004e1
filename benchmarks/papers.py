"""Run each published method's experiment, or its stand-in, and print the tables of docs/methods/.

    python benchmarks/papers.py [DATA] [--only gbrbm ...] [--write]

DATA is a folder with the public sets `tennessee` and `tennessee-modes`; without it only the simulated ones run.
"""

import argparse
import re
from pathlib import Path

import pandas as pd
from experiments import gbrbm, gpnmf, hcns, mcnn, nmi_wmpca

DOCS = Path(__file__).resolve().parents[1] / "docs" / "methods"
PAGES = {"nmi-wmpca": nmi_wmpca, "gbrbm": gbrbm, "gpnmf": gpnmf, "mcnn": mcnn, "hcns": hcns}


def markdown(table: pd.DataFrame) -> str:
    rows = [list(table.columns), ["---"] * table.shape[1], *table.astype(str).to_numpy().tolist()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def write(page: Path, name: str, table: str) -> None:
    """Replace the table that follows the comment <!-- name --> on a page."""
    pattern = rf"(<!-- {name} -->\n\n)(\|.*\n)*"
    text, found = re.subn(pattern, lambda match: match[1] + table, page.read_text(encoding="utf-8"))
    if not found:
        raise SystemExit(f"{page} has no place for the table {name}.")
    page.write_text(text, encoding="utf-8", newline="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path, metavar="DATA")
    parser.add_argument("--only", nargs="+", choices=PAGES, default=list(PAGES))
    parser.add_argument("--write", action="store_true", help="also put the tables into docs/methods/")
    args = parser.parse_args()
    for page in args.only:
        runs = [(experiment, ()) for experiment in PAGES[page].SIMULATED]
        runs += [(experiment, (args.data,)) for experiment in PAGES[page].PUBLIC if args.data]
        for experiment, arguments in runs:
            table = markdown(pd.DataFrame(experiment(*arguments)))
            print(f"{page}: {experiment.__doc__}\n\n{table}", flush=True)
            if args.write:
                write(DOCS / f"{page}.md", experiment.__name__, table)


if __name__ == "__main__":
    main()
