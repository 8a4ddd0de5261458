"""Runs clang-tidy on all the C++ of the project: python .ci/tidy.py BUILD_FOLDER

Most of its time goes into Eigen's templates, so it takes the build's unity files, not each source.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def is_clean(source: str, arguments: list[str]) -> bool:
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", source, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1])
    compiled = {entry["file"] for entry in json.loads((build / "compile_commands.json").read_text())}
    work = [(source, ["-p", str(build)]) for source in sorted(compiled) if ".venv" not in source]
    # These are built by scripts of their own, or only without MPI.
    flags = [
        "--",
        "-std=c++20",
        f"-I{ROOT}",
        f"-I{ROOT}/include",
        f"-I{ROOT}/src",
        "-isystem",
        "/usr/include/eigen3",
    ]
    others = [*ROOT.glob("tests/fuzz/*.cpp"), *ROOT.glob("src/cli/mpi/*.cpp")]
    work += [(str(source), flags) for source in others if str(source) not in compiled]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda item: is_clean(*item), work))
    print(f"clang-tidy: {sum(results)} of {len(results)} units are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
