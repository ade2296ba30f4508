"""The manual's code compiles, its commands run, and its links and lists are whole.

Snippets that belong to one feature, such as the tutorial's, are run by that feature's test."""

import re
import shlex
import sys
from pathlib import Path

import harness
import installation
from harness import blocks
from installation import STRICT, run

README = "../README.md"
PAGES = [harness.SOURCE / "README.md", *sorted((harness.SOURCE / "docs").glob("*.md"))]
GIVEN = ["-include", harness.SOURCE / "tests" / "install" / "fragments.h"]


def follow(text: str) -> list[str]:
    """Runs each command of a shell block, and gives their outputs."""
    if harness.SANITIZED:
        raise harness.Skip("shorter cases run the same code under the sanitizers")
    outputs = []
    for command in text.replace("\\\n", " ").splitlines():
        ranks, rest = re.fullmatch(r"(?:mpirun -n (\d+) )?(.*)", command).groups("0")
        words = shlex.split(rest)
        if words[0] == "weft-plot":
            harness.need("matplotlib")
            words[:1] = [sys.executable, *installation.installed("weft-plot")]
        outputs.append(run(*words, ranks=int(ranks)).stdout)
    return outputs


def test_the_fragments_of_c_compile() -> None:
    for page in "expressions.md", "random.md", "scaling.md", "sort-and-search.md":
        # Later fragments use the names of earlier ones, and may declare them anew.
        parts = blocks(page, "c")
        body = "{\n".join(parts) + "}" * (len(parts) - 1)
        Path("part.c").write_text(f"weft_status part(void) {{\n{body}\nreturn WEFT_OK; }}\n")
        assert parts, page
        run("weftcc", *STRICT, "-Wno-unused", *GIVEN, "-fsyntax-only", "part.c")
    Path("part.c").write_text(*blocks("records.md", "c"))
    run("weftcc", *STRICT, "-Wno-unused", *GIVEN, "-fsyntax-only", "part.c")


def test_the_examples_of_links_and_joins_compile() -> None:
    for page in "links.md", "joins.md":
        Path("whole.c").write_text(*blocks(page, "c"))
        harness.run(["weftcc", "-Wall", "-Werror", "-c", "whole.c"], env=harness.install()[1])


def test_the_examples_of_boxes_compile() -> None:
    opening = "#include <weft.h>\n#include <weft/kernel.h>\n"
    Path("boxes.c").write_text(opening + "".join(blocks("boxes.md", "c")))
    run("weftcc", *STRICT, "-fsyntax-only", "boxes.c")


def test_the_example_of_tallies_compiles() -> None:
    Path("poor.c").write_text(*blocks("tallies.md", "c"))
    run("weftcc", *STRICT, "-c", "poor.c")


def test_the_example_of_step_kernels_keeps_the_promise() -> None:
    model, batch = blocks("steps.md", "c")
    Path("discs.c").write_text(f"{model}\n#if WEFT_HOST\n{batch}\n#endif\n")
    run("weftcc", *STRICT, "discs.c", "-o", "discs")
    start = run("./discs", "--steps", 0).stdout
    whole = run("./discs", "--steps", 20).stdout
    run("./discs", "--steps", 7, "--output", "out", ranks=2)
    rest = run("./discs", "--steps", 20, "--output", "out", "--resume", ranks=3).stdout
    assert rest.split()[-1] == whole.split()[-1] != start.split()[-1]


def test_the_fragments_of_cuda_compile() -> None:
    if not harness.BUILT_WITH_CUDA:
        raise harness.Skip("built without CUDA")
    atom = blocks("records.md", "c")[0].partition("\n\n")[0]
    parts = [atom, *blocks("records.md", "cuda"), *blocks("random.md", "cuda")]
    Path("parts.cu").write_text("\n".join(parts))
    run("weftcc", "-include", "weft/rotate.h", "-include", "weft/warp.h", "-c", "parts.cu")


def test_the_program_without_a_run_loop_runs() -> None:
    Path("squares.c").write_text(*blocks("api.md", "c"))
    run("weftcc", *STRICT, "squares.c", "-o", "squares")
    assert run("./squares", ranks=2).stdout == f"{sum(i * i for i in range(1001))}\n"


def test_the_readmes_restart_ends_on_the_unbroken_digest() -> None:
    outputs = follow(*blocks(README, "sh"))
    line = ["run", "dpd", "--set", "types=2", "--set", "a.1.2=40", "--steps", 200]
    assert harness.weft(line, backend="cpu").stdout.endswith(outputs[1])
    assert outputs[1].startswith("digest ") and Path("mixture.png").stat().st_size > 10000


def test_the_command_lines_run() -> None:
    follow("".join(blocks("command-line.md", "sh")))
    assert Path("quench/step-000000500.h5").exists()
    (check,) = blocks("cluster.md", "sh")
    assert " 0 failed" in follow(check.replace("check", "check --rows 1000"))[0]
    with harness.need("h5py").File("halos.h5", "w") as file:
        file["catalogue/mass"] = [3e13, 1e12, 5e11, 1e12]
    found = follow(*blocks("sort-commands.md", "sh"))[1]
    assert found.splitlines()[1:] == ["1e12,1,3,2", "1e13,3,3,0"]


def test_the_lists_of_commands_and_options_are_whole() -> None:
    man = installation.installed("weft.1")[0].read_text().replace("\\-", "-")
    page = (harness.SOURCE / "docs" / "command-line.md").read_text()
    commands = re.findall(r"^  ([a-z]+) ", harness.weft(["--help"]).stdout, re.MULTILINE)
    options = re.findall(r"^  (--[a-z-]+)", harness.weft(["run", "--help"]).stdout, re.MULTILINE)
    assert len(commands) >= 10 and len(options) >= 20
    for command in commands:
        assert re.search(rf'^\.BI? "?{command}\b', man, re.MULTILINE), command
        assert f"`{command}`" in page, command
    for option in options:
        assert option in man and option in page, option
    api = (harness.SOURCE / "docs" / "api.md").read_text()
    for header in (harness.SOURCE / "lib" / "include" / "weft").iterdir():
        assert f"`{header.name}`" in api or header.name == "private.h", header


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere() -> None:
    """In the source tree, and once installed."""
    copies = installation.installed("*.md")
    assert {page.name for page in PAGES} <= {page.name for page in copies}
    for page in PAGES + copies:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                page,
                name,
                anchor,
            )
    for page in PAGES[1:]:
        assert f"(docs/{page.name})" in PAGES[0].read_text(), page


harness.main()
