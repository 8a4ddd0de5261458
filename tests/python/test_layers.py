"""The source keeps the order that docs/architecture.md gives."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDERS = re.findall(r"^\| `src/(\w+)/`", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
SOURCES = {path.relative_to(ROOT / "src"): path.read_text() for path in (ROOT / "src").rglob("*.[ch]pp")}


def test_no_folder_includes_a_later_one():
    assert set(FOLDERS) == {path.parts[0] for path in SOURCES}
    for path, text in SOURCES.items():
        later = FOLDERS[FOLDERS.index(path.parts[0]) + 1 :]
        assert not set(re.findall(r'#include "(\w+)/', text)) & set(later), path


def test_only_the_planner_tests_the_method():
    users = {str(path) for path, text in SOURCES.items() if re.search(r"method [!=]= Method::", text)}
    assert users == {"plan/stages.cpp"}
