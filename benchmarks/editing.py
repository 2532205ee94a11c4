"""Patch real sites with their best suggestions, and let their own generators judge the result.

    python -m benchmarks.editing SITE ... [--top 50] [--see-also]

SITE holds a mkdocs.yml, conf.py, hugo.toml, book.toml or docusaurus.config.js, and must build
strictly as it is. `hugo`, `mdbook` and `docusaurus` are taken from the PATH. A build runs the
site's own code, so read its configuration first. The work is done on a copy.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import header, parser, row
from tests.model.editing.generators import build, compare


def linktopics(*arguments) -> bytes:
    command = [sys.executable, "-m", "linktopics", *map(str, arguments), "--threads", "1"]
    return subprocess.run(command, capture_output=True, check=True).stdout


def label(suggestion: dict) -> str:
    """Of a "See also" line. A title that has markup gives way to the file's name."""
    title, name = suggestion["target_title"], suggestion["target"].rpartition("/")[2]
    return title if title in suggestion["see_also"]["link"] else name


def measure(original: Path, scratch: Path, top: int, see_also: bool) -> bool:
    site, model = shutil.copytree(original, scratch / "site", symlinks=True), scratch / "site.ltm"
    linktopics("fit", site, "-o", model, "--sweeps", 10)  # The ranker reads no topics.
    listed = json.loads(linktopics("suggest", model, "--top", top, "--json"))
    patch = linktopics("suggest", model, "--top", top, "--patch", *["--see-also"] * see_also)
    wanted = [(one["place"]["text"], one["target_title"]) for one in listed if one["place"]]
    lines = [(label(one), one["target_title"]) for one in listed if see_also and one["see_also"]]

    before = build(site, scratch / "before")
    subprocess.run(["git", "apply"], cwd=site, input=patch, check=True)
    changed, dead, missing = compare(before, build(site, scratch / "after"), wanted + lines)
    if see_also:
        changed = []  # Those lines are new text.
    row(original.name, len(before), len(wanted), len(lines), *map(len, (dead, missing, changed)))
    for fault in (*dead, *missing, *changed):
        print(fault, file=sys.stderr)
    return not (dead or missing or changed)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("sites", nargs="+", type=Path)
    arguments.add_argument("--top", type=int, default=50)
    arguments.add_argument("--see-also", action="store_true", help="texts are then not compared")
    given = arguments.parse_args()
    header("", "Pages", "Links on words", "See also", "Dead", "Not rendered", "Texts changed")
    passed = []
    for site in given.sites:
        with tempfile.TemporaryDirectory() as scratch:
            passed.append(measure(site, Path(scratch), given.top, given.see_also))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
