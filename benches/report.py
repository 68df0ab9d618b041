"""Time `foresched report` beside another build of it, such as the last release.

cargo build --release
python benches/report.py CEA-Curie.swf.xz path/to/released/foresched

Both times are the CPU time of the whole process, with default options.
"""

import argparse
import resource
import subprocess
import tempfile
from pathlib import Path

OURS = Path(__file__).parent.parent / "target/release/foresched"


def cpu_seconds(binary: Path, log: Path, page: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([binary, "report", log, "--out", page], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("peer", type=Path, help="the other build")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "report.html"
        peer = cpu_seconds(arguments.peer, arguments.log, page)
        ours = cpu_seconds(OURS, arguments.log, page)
    print(f"ours {ours:.0f} s of CPU, the peer {peer:.0f} s: x{ours / peer:.2f}")


if __name__ == "__main__":
    main()
