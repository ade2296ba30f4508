"""What the tests of the Python package share."""

import functools
import importlib.util
import os
import sys
from pathlib import Path

import harness
import installation

PROGRAMS = harness.SOURCE / "tests" / "python"
LIBRARY = harness.BUILD / ".libs" / "libweft.so"
MOST = min(max(harness.RANKS), 3)
COUNTS = sorted({1, MOST})


def need(*modules: str) -> None:
    """Skips unless the package can run. It only looks for the modules, which are slow to import."""
    for module in "numpy", "mpi4py", *modules:
        if not importlib.util.find_spec(module):
            raise harness.Skip(f"needs the Python module {module}")
    if harness.SANITIZED or not LIBRARY.exists():
        raise harness.Skip("needs the shared library, without the sanitizers")


@functools.lru_cache(maxsize=None)
def environment() -> dict[str, str]:
    """For the package in the source tree, and the library in the build tree."""
    paths = [str(harness.SOURCE / "python"), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {
        "PYTHONPATH": os.pathsep.join(paths),
        "WEFT_LIBRARY": str(LIBRARY),
        "WEFT_CACHE": str(installation.lasting_directory()),
        "MALLOC_PERTURB_": "165",  # so that a view of freed memory shows rubbish
        "OPENBLAS_NUM_THREADS": "1",
    }


def python(script: Path | str, *arguments, backend: str | None = None, ranks: int = 1, **options):
    need()
    words = [*arguments, *(harness.BACKEND_OPTIONS[backend] if backend else [])]
    command = [sys.executable, "-B", script, *words]
    options.setdefault("timeout", 120 if backend == "cpu" else 280)
    return harness.run(command, ranks if ranks > 1 else 0, env=environment(), **options)
