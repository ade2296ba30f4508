"""The Python package's mirror of the headers, and its installation by pip."""

import ctypes
import os
import re
import shutil
import sys
import types
from importlib import import_module
from pathlib import Path

import harness
import installation
from python_package import MOST, environment, need

HEADERS = [
    *(harness.SOURCE / "lib" / "include" / "weft").glob("*.h"),
    harness.SOURCE / "kernels" / "include" / "weft" / "types.h",
]
TEXT = re.sub(r"/\*.*?\*/", "", "".join(path.read_text() for path in HEADERS), flags=re.DOTALL)

# These two modules need neither the library nor NumPy.
sys.modules["weft"] = types.ModuleType("weft")
sys.modules["weft"].__path__ = [str(harness.SOURCE / "python" / "weft")]
structs, functions = import_module("weft._structs"), import_module("weft._functions")

SCALARS = {
    "bool": ctypes.c_bool,
    "char": ctypes.c_char,
    "unsigned char": ctypes.c_ubyte,
    "int": ctypes.c_int,
    "unsigned": ctypes.c_uint,
    "uint32_t": ctypes.c_uint32,
    "int64_t": ctypes.c_int64,
    "uint64_t": ctypes.c_uint64,
    "size_t": ctypes.c_size_t,
    "double": ctypes.c_double,
    "void": None,
    "MPI_Comm": functions.Comm,
    **dict.fromkeys(re.findall(r"typedef enum (\w+)", TEXT), ctypes.c_int),
}
MIRRORS = {
    kind.__name__: kind
    for kind in vars(structs).values()
    if isinstance(kind, type) and kind.__name__.startswith("weft_")
}


def fits(declared: str, kind) -> bool:
    """Whether a ctypes type can stand for a C type."""
    declared = " ".join(declared.replace("const", "").replace("*", " * ").split())
    if declared == "char *":
        return kind is ctypes.c_char_p
    if declared.endswith("*"):
        pointer = isinstance(kind, type) and issubclass(kind, ctypes._Pointer)
        return kind is ctypes.c_void_p or (pointer and fits(declared[:-1], kind._type_))
    return kind is {**SCALARS, **MIRRORS}[declared]


def all_fit(result: str, parameters: str, kinds) -> bool:
    parts = [] if parameters == "void" else parameters.split(",")
    # A format is always "%s".
    declared = [result, *("char *" if "..." in p else re.sub(r"\w+$", "", p) for p in parts)]
    return len(declared) == len(kinds) and all(map(fits, declared, kinds))


def test_every_signature_is_the_headers() -> None:
    pattern = r"WEFT_API ([^;(]*?)weft_(\w+)\(([^)]*)\)\s*(?:WEFT_SYMBOL\(weft_(\w+)\))?"
    declared = {symbol or name: (r, p) for r, name, p, symbol in re.findall(pattern, TEXT)}
    declared["comm"] = "void *", declared["comm"][1]  # an int is its lower half
    for name, kinds in functions.SIGNATURES.items():
        assert all_fit(*declared[name], kinds), name
    assert not all_fit(*declared["table_add"], functions.SIGNATURES["table_read"])


def members(name: str):
    """Each member's name, and a test of a ctypes type for it."""
    body = re.search(rf"typedef struct {name} {{(.*?)}} {name};", TEXT, re.DOTALL)[1]
    for line in map(str.strip, body.split(";")[:-1]):
        if call := re.fullmatch(r"(\w+) \(\*(\w+)\)\((.*)\)", line):
            yield call[2], lambda k, c=call: all_fit(c[1], c[3], [k._restype_, *k._argtypes_])
            continue
        base, rest = re.fullmatch(r"([^,]*[\w ]\b|[^,]*const) (\**\w[^ ,]*(?:,.*)?)", line).groups()
        for stars, member, length in re.findall(r"(\**)(\w+)(?:\[(\d+)\])?", rest):
            if length:
                yield member, lambda k, b=base, n=int(length): fits(b, k._type_) and k._length_ == n
            else:
                yield member, lambda k, declared=base + stars: fits(declared, k)


def test_every_struct_and_constant_is_the_headers() -> None:
    claims = [f"WEFT_STREAM_ROWS == {structs.STREAM_ROWS}"]
    assert f'#define WEFT_TOKEN_NAME "{structs.TOKEN_NAME}"' in TEXT and len(MIRRORS) > 30
    for name, mirror in MIRRORS.items():
        declared, kinds = dict(members(name)), dict(mirror._fields_)
        assert list(declared) == list(kinds), name
        claims.append(f"sizeof({name}) == {ctypes.sizeof(mirror)}")
        for member, kind in kinds.items():
            assert declared[member](kind), (name, member)
            claims.append(f"offsetof({name}, {member}) == {getattr(mirror, member).offset}")
    prefixes = {"STATUSES": "ERROR_", "DEVICES": "DEVICE_", "TRANSPORTS": "TRANSPORT_"}
    prefixes |= {"REDUCTIONS": "JOIN_", "FILE_KINDS": "FILE_", "EXITS": "EXIT_"}
    prefixes |= {"LAMMPS_PARTS": "LAMMPS_"}
    for group, constants in vars(structs).items():
        for name, value in constants.items() if group.isupper() and type(constants) is dict else ():
            claims.append(f"WEFT_{prefixes.get(group, '')}{name.upper()} == {value}")
    lines = [f'_Static_assert({claim}, "{claim}");\n' for claim in claims]
    Path("claims.c").write_text("#include <stddef.h>\n#include <weft.h>\n" + "".join(lines))
    installation.run("cc", *installation.pkg_config("--cflags"), "-fsyntax-only", "claims.c")


def pip_install(source: Path, status: int = 0, **variables: str) -> str:
    need("pip")
    line = ["install", "--no-index", "--no-deps", "--no-cache-dir", "--no-compile", "-t", "site"]
    command = [sys.executable, "-m", "pip", "--disable-pip-version-check", *line, source]
    done = harness.run(command, status=status, timeout=3000, env={"MAKEFLAGS": "", **variables})
    return done.stdout + done.stderr


def flock(ranks: int = 0, status: int = 0):
    variables = {**environment(), "PYTHONPATH": os.path.abspath("site"), "WEFT_LIBRARY": ""}
    command = [sys.executable, harness.SOURCE / "examples" / "flock.py", "--steps", 12]
    return harness.run(command, ranks, status, env=variables)


def is_recorded(output: str) -> bool:
    return f"flock {output.splitlines()[-1]}\n" in (harness.DATA / "digests.txt").read_text()


def test_pip_uses_an_installed_weft_of_the_same_version_only() -> None:
    need()
    shutil.copytree(installation.installed("weft.pc")[0].parent.parent, "prefix/lib", symlinks=True)
    before = set((harness.SOURCE / "python").rglob("*"))
    pip_install(harness.SOURCE, WEFT_PREFIX=os.path.abspath("prefix"))
    assert set((harness.SOURCE / "python").rglob("*")) <= before
    assert Path("site/weft/py.typed").exists() and not list(Path("site").rglob("*.so*"))
    assert is_recorded(flock().stdout)

    for path in Path("site/weft/build.json"), Path("prefix/lib/pkgconfig/weft.pc"):
        path.write_text(re.sub(r'(ersion"?: "?)[\d.]+', r"\g<1>0.0.9", path.read_text()))
    assert "this package is for weft 0.0.9, but " in flock(status=1).stderr
    said = pip_install(harness.SOURCE, 1, WEFT_PREFIX=os.path.abspath("prefix"))
    assert "but WEFT_PREFIX has 0.0.9" in said, said


def test_pip_builds_the_tarball_or_says_what_is_missing() -> None:
    harness.need_large()
    need()
    harness.run(["make", "-C", harness.BUILD, "distdir", f"distdir={Path('weft').absolute()}"])
    tarball = Path(shutil.make_archive("weft", "gztar", ".", "weft")).absolute()
    said = pip_install(tarball, 1, WEFT_CONFIGURE="--without-cuda MPICC=absent")
    assert "MPI 3 or later was not found" in said and "apt-get install" in said, said
    pip_install(tarball, WEFT_CONFIGURE="--without-cuda CFLAGS=-O0")
    assert Path("site/weft/libweft.so.0").exists() and is_recorded(flock(MOST).stdout)


harness.main()
