"""The data files of Debian's lammps-examples: weft must read what lmp does, or name the obstacle.

A sample runs by default, and every file with WEFT_TEST_LARGE=1."""

import collections
import functools
import re
from pathlib import Path

import harness
from lammps_files import (
    COLUMNS,
    assert_same,
    need_lammps,
    read_text,
    read_with_h5py,
    read_with_lammps,
)

EXAMPLES = Path("/usr/share/lammps/examples")
SAMPLE = [
    "PACKAGES/srp/data.chain",
    "peptide/data.peptide",
    "micelle/data.micelle",
    "reaxff/CHO/data.CHO",
    "rigid/data.rigid",
    "PACKAGES/mofff/hkust1.data",
]
# Refusals that are right, because the file has what weft has no place for, or a misprint.
OBSTACLES = re.compile(
    r"cannot read the atom style '[^']*'|the file has \w+, which weft cannot read"
    r"|cannot read a section '[^']*'|a mass must be a finite number, not '1\.1\.728'"
)


@functools.cache
def scripted_styles(directory):
    """The files that a directory's scripts read, each with its atom style or None. The name "$"
    stands for any that a variable gives."""
    styles = {}
    for script in sorted(directory.iterdir()):
        if not script.is_file() or script.name.startswith("log"):
            continue
        style = None
        commands = r"^\s*(atom_style|read_data)\s+\"?([^\s\"]+)"
        for command, word in re.findall(commands, read_text(script, 20000), re.MULTILINE):
            if command == "atom_style":
                style = word if "$" not in word else None
            else:
                name = "$" if "$" in word else word.removesuffix(".gz")
                styles[name] = style or styles.get(name)
    return styles


def is_data_file(path):
    """Such files have any name, so it goes by the scripts and by the header."""
    if not path.is_file() or path.is_symlink():
        return False
    text = read_text(path, 4000)
    has_header = re.search(r"\n\s*\d+\s+atom types\b", text) and "xlo xhi" in text
    return has_header or path.name.removesuffix(".gz") in scripted_styles(path.parent)


def compare(path):
    """Returns what became of a file."""
    styles = scripted_styles(path.parent)
    scripted = styles.get(path.name.removesuffix(".gz"), styles.get("$"))
    command = ["import", path, "a.h5", "--precision", "double"]
    result = harness.weft(command, status=None)
    outcome = "read"
    guessed = re.search(r"no atom style is stated: reading '(\w+)'", result.stderr)
    if scripted and scripted not in COLUMNS:
        # Such a style may have the columns of one that weft reads, but then it says what it took.
        assert result.returncode == 1 or guessed, result.stderr
        if guessed:
            return f"of the style {scripted}, with no comment; taken as {guessed[1]}, with a notice"
        return f"refused: of the style {scripted}"
    if "--atom-style" in result.stderr:
        if not scripted:
            return "asks for --atom-style, which no script gives"
        outcome = "read with --atom-style"
        result = harness.weft([*command, "--atom-style", scripted], status=None)
    if result.returncode:
        obstacle = OBSTACLES.search(result.stderr)
        assert result.returncode == 1 and obstacle, result.stderr
        return f"refused: {obstacle[0]}"

    ours = read_with_h5py("a.h5")
    harness.weft(["export", "a.h5", "a.data"])
    exported = re.search(r"^Atoms # (\w+)", Path("a.data").read_text(), re.MULTILINE)[1]
    assert_same(ours, read_with_lammps(path, scripted or exported))
    assert_same(ours, read_with_lammps("a.data", exported))
    return outcome


def need_examples():
    need_lammps()
    if not EXAMPLES.is_dir():
        raise harness.Skip("needs the package lammps-examples")


def test_a_sample_reads_as_in_lammps():
    need_examples()
    for name in SAMPLE:
        path = EXAMPLES / name if (EXAMPLES / name).exists() else EXAMPLES / f"{name}.gz"
        assert compare(path).startswith("read"), name


def test_every_file_reads_as_in_lammps_or_is_refused_by_name():
    need_examples()
    harness.need_large()
    outcomes, failures = collections.defaultdict(list), []
    for path in filter(is_data_file, sorted(EXAMPLES.rglob("*"))):
        try:
            outcomes[compare(path)].append(path.relative_to(EXAMPLES))
        except AssertionError as error:
            failures.append(f"{path}: {error}")
    for outcome, paths in sorted(outcomes.items()):
        print(f"# {len(paths)} {outcome}, such as {paths[0]}")
    assert not failures, "\n".join(failures)
    assert len(outcomes["read"]) > 100


harness.main()
