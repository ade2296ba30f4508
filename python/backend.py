"""What pip calls to build the package (PEP 517).

A wheel is the Python files, and either a libweft that is built in a temporary copy of the source,
or with WEFT_PREFIX, the path of an installed one. WEFT_CONFIGURE has arguments for `configure`.
"""

from __future__ import annotations

import base64
import contextlib
import hashlib
import importlib.util
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path
from typing import Any, NoReturn

SOURCE = Path(__file__).resolve().parent.parent
VERSION = re.findall(r"AC_INIT\(\[weft\], \[(.*?)\]", (SOURCE / "configure.ac").read_text())[0]
NAME = f"weft-{VERSION}"
TAG = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
METADATA = f"""\
Metadata-Version: 2.2
Name: weft
Version: {VERSION}
Summary: Particle, agent and Monte Carlo simulations across many GPUs
License: Apache-2.0
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Requires-Python: >=3.9
Requires-Dist: numpy>=1.23
Requires-Dist: mpi4py>=3.1
Description-Content-Type: text/markdown

{(SOURCE / "README.md").read_text(encoding="utf-8")}"""

PACKAGES = "build-essential pkg-config libopenmpi-dev libhdf5-dev zlib1g-dev libdeflate-dev"
ADVICE = f"""\
weft needs a C compiler, GNU make, MPI, HDF5, zlib and libdeflate. On a cluster, load their modules.
On Debian or Ubuntu: sudo apt-get install {PACKAGES}
WEFT_CONFIGURE passes arguments to configure, and WEFT_PREFIX uses an installed weft instead."""

# What an earlier build may have left among the sources.
BUILT = shutil.ignore_patterns(
    *"*.o *.lo *.la *.a *.cu.d .libs .deps .dirstamp __pycache__ autom4te.cache".split(),
    *"Makefile config.h config.log config.status libtool stamp-h1 installed*".split(),
)
DIRECTORIES = ".build-aux apps docs examples kernels lib m4 python tests".split()
GENERATED = ["aclocal.m4", "configure", "config.h.in", "Makefile.in"]  # each from those before


def _fail(message: str) -> NoReturn:
    sys.exit(f"\nerror: {message}")


def _run(command: list[str], directory: Path, advice: str) -> None:
    print(shlex.join(command), flush=True)
    try:
        subprocess.run(command, cwd=directory, check=True)
    except FileNotFoundError:
        _fail(f"{command[0]} was not found.\n{advice}")
    except subprocess.CalledProcessError:
        _fail(f"{command[0]} failed, as it says above.\n{advice}")


def _copy_source(copy: Path) -> None:
    """Makes a copy that has a `configure`."""
    names = [path.name for path in SOURCE.iterdir()]
    copy.mkdir()
    for name in set(names) - set(BUILT(str(SOURCE), names)):
        if name in DIRECTORIES:
            shutil.copytree(SOURCE / name, copy / name, ignore=BUILT)
        elif (SOURCE / name).is_file() and not re.match(r"\.|weft(cc|\.pc|-.*|)$", name):
            shutil.copy2(SOURCE / name, copy)
    has_tools = all(map(shutil.which, ["autoreconf", "automake", "libtoolize"]))
    if (copy / "configure").exists() and not (has_tools and (SOURCE / ".git").exists()):
        # Unpacking may have put the files' times out of order, and make would then want Automake.
        for name in GENERATED:
            (copy / name).touch()
        return
    advice = "A git clone needs Autoconf, Automake and Libtool; a release tarball does not."
    if not has_tools:
        _fail(f"{advice}\nOn Debian or Ubuntu: sudo apt-get install autoconf automake libtool")
    _run(["autoreconf", "--install"], copy, advice)


def _build_library() -> bytes:
    arguments = shlex.split(os.environ.get("WEFT_CONFIGURE", ""))
    jobs = [] if "-j" in os.environ.get("MAKEFLAGS", "") else [f"-j{len(os.sched_getaffinity(0))}"]
    with tempfile.TemporaryDirectory(prefix="weft-") as directory:
        copy = Path(directory, NAME)
        _copy_source(copy)
        _run(["sh", "configure", "--disable-static", *arguments], copy, ADVICE)
        _run(["make", *jobs, "libweft.la"], copy, ADVICE)
        return (copy / ".libs" / "libweft.so").read_bytes()


def _installed_library(prefix: Path) -> Path:
    found = [*prefix.glob("lib*/libweft.so.0"), *prefix.glob("lib/*/libweft.so.0")]
    if not found:
        _fail(f"WEFT_PREFIX is {prefix}, which has no lib/libweft.so.0")
    try:
        description = (found[0].parent / "pkgconfig" / "weft.pc").read_text()
    except OSError as error:
        _fail(f"the weft in WEFT_PREFIX is incomplete: {error}")
    version = "".join(re.findall(r"^Version: (.*)", description, re.MULTILINE))
    if version != VERSION:
        _fail(
            f"this package is for weft {VERSION}, but WEFT_PREFIX has {version}: install it from "
            "that release's source, or unset WEFT_PREFIX"
        )
    return found[0]


def _information() -> dict[str, bytes]:
    wheel = f"Wheel-Version: 1.0\nGenerator: weft\nRoot-Is-Purelib: false\nTag: {TAG}\n"
    files = {"METADATA": METADATA.encode(), "WHEEL": wheel.encode()}
    files["LICENSE"] = (SOURCE / "LICENSE").read_bytes()
    return {f"{NAME}.dist-info/{name}": data for name, data in files.items()}


def _record(files: dict[str, bytes]) -> bytes:
    lines = []
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        lines.append(f"{name},sha256={digest},{len(data)}\n")
    return "".join([*lines, f"{NAME}.dist-info/RECORD,,\n"]).encode()


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Any = None) -> str:
    Path(metadata_directory, f"{NAME}.dist-info").mkdir()
    for name, data in _information().items():
        Path(metadata_directory, name).write_bytes(data)
    return f"{NAME}.dist-info"


def build_wheel(
    wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None
) -> str:
    package = SOURCE / "python" / "weft"
    paths = sorted([*package.glob("*.py"), package / "py.typed"])
    files = {f"weft/{path.name}": path.read_bytes() for path in paths}
    prefix = os.environ.get("WEFT_PREFIX")
    if prefix:
        library = str(_installed_library(Path(prefix).absolute()))
    else:
        library = "libweft.so.0"
        files[f"weft/{library}"] = _build_library()
    files["weft/build.json"] = json.dumps({"version": VERSION, "library": library}).encode()
    files.update(_information())
    files[f"{NAME}.dist-info/RECORD"] = _record(files)
    wheel = f"{NAME}-{TAG}.whl"
    with zipfile.ZipFile(Path(wheel_directory, wheel), "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return wheel


def build_sdist(sdist_directory: str, config_settings: Any = None) -> str:
    with tempfile.TemporaryDirectory(prefix="weft-") as directory:
        copy = Path(directory, NAME)
        _copy_source(copy)
        shutil.rmtree(copy / "autom4te.cache", ignore_errors=True)
        (copy / "PKG-INFO").write_bytes(METADATA.encode())
        with tarfile.open(Path(sdist_directory, f"{NAME}.tar.gz"), "w:gz") as archive:
            archive.add(copy, NAME)
    return f"{NAME}.tar.gz"


# pip imports this file from the checkout, and Python has just cached it there.
with contextlib.suppress(OSError):
    _cached = Path(importlib.util.cache_from_source(__file__))
    _cached.unlink()
    _cached.parent.rmdir()
