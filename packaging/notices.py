"""Prints the notices of the libraries that the wheel holds, from their own packages.

python packaging/notices.py TOOLCHAIN
"""

import importlib.metadata
import json
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

FROM_CONDA = {
    "libopenblas": "OpenBLAS, with LAPACK",
    "libgomp": "GCC's OpenMP run time, libgomp",
    "libgfortran5": "GCC's Fortran run time, libgfortran",
    "libgcc": "GCC's libgcc and libquadmath",
    "libstdcxx": "GCC's C++ library",
    "eigen": "Eigen",
    "fmt": "fmt",
    "nlohmann_json": "nlohmann-json",
    "cli11": "CLI11",
    "libutf8proc": "utf8proc, libutf8proc",
}
FROM_DEBIAN = {"libspectra-dev": "Spectra", "libcsv-dev": "libcsv", "libhwy-dev": "Highway, libhwy"}
# Several of the notices only point to these.
COMMON_LICENCES = ("Apache-2.0", "GPL-3", "LGPL-2.1", "MPL-2.0")


class Notice(NamedTuple):
    title: str
    texts: list[str]


def texts_in(files: Iterable[Path]) -> list[str]:
    return [file.read_text(errors="replace") for file in files]


def files_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def notices(toolchain: Path) -> Iterator[Notice]:
    records = [json.loads(path.read_text()) for path in (toolchain / "conda-meta").glob("*.json")]
    installed = {record["name"]: record for record in records}
    for name, title in FROM_CONDA.items():
        record = installed[name]
        files = files_under(Path(record["extracted_package_dir"]) / "info/licenses")
        files += [toolchain / file for file in record["files"] if file.startswith("share/licenses/")]
        yield Notice(
            f"{title} {record['version']} ({record['license']}). Source: conda-forge's {name}",
            texts_in(files),
        )
    for name, title in FROM_DEBIAN.items():
        version = subprocess.check_output(["dpkg-query", "-W", "-f=${Version}", name], text=True)
        yield Notice(
            f"{title} {version}. Source: Debian's {name}",
            texts_in([Path("/usr/share/doc", name, "copyright")]),
        )
    nanobind = importlib.metadata.distribution("nanobind")
    files = [Path(file.locate()) for file in nanobind.files or []]
    licences = texts_in(file for file in files if "LICENSE" in file.name)
    yield Notice(f"nanobind {nanobind.version}. Source: PyPI's nanobind", licences)
    # Its licence comes only as the first comment of each header.
    headers = texts_in(file for file in files if file.name == "robin_map.h")
    yield Notice("robin-map, within nanobind", [text[: text.index("*/") + 2] for text in headers])
    for name in COMMON_LICENCES:
        yield Notice(f"The text of {name}", texts_in([Path("/usr/share/common-licenses", name)]))


def main() -> None:
    print("These notices cover the libraries inside this wheel, and not gramian itself. The shared ones are")
    print("unchanged but for their names, and lie in gramian.libs, where they can be replaced.")
    for notice in notices(Path(sys.argv[1])):
        if not notice.texts:
            raise SystemExit(f"no licence was found for {notice.title}")
        print(f"\n{'=' * 100}\n{notice.title}\n{'=' * 100}")
        for text in notice.texts:
            print(f"\n{text}")


if __name__ == "__main__":
    main()
