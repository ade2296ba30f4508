"""What `make install` leaves must be enough to run weft and to build programs on it."""

import os
import re
import shutil
from pathlib import Path

import harness
import models
from installation import STRICT, installed, link_flags, pkg_config, run

PROGRAMS = harness.SOURCE / "tests" / "install"


def library(name):
    if not installed(name):
        raise harness.Skip(f"{name} was not built")
    return installed(name)[0]


def expect_rows(program):
    version = pkg_config("--modversion")[0]
    assert run(program, ranks=2).stdout == f"weft {version} has 500 rows here\n"


def test_installed_program_runs():
    assert run("weft", "--version").stdout.split() == ["weft", *pkg_config("--modversion")]


def test_c_builds_through_pkg_config():
    run("cc", "-std=c11", *STRICT, PROGRAMS / "plain.c", *link_flags(), "-o", "plain")
    expect_rows("./plain")


def test_cxx_builds_through_pkg_config():
    shutil.copy(PROGRAMS / "plain.c", "plain.cpp")
    run("c++", "-std=c++17", *STRICT, "plain.cpp", *link_flags(), "-o", "plain")
    expect_rows("./plain")


def test_static_library_links():
    flags = pkg_config("--cflags", "--libs", "--static")
    flags[flags.index("-lweft")] = library("libweft.a")
    run("cc", PROGRAMS / "plain.c", *flags, "-o", "plain")
    assert "libweft" not in run("readelf", "-d", "plain").stdout
    expect_rows("./plain")


def test_weftcc_builds_a_kernel_that_runs_without_a_library_path():
    shutil.copy(PROGRAMS / "kernel.c", "my model.c")
    run("weftcc", *STRICT, "-D", "ROWS=100", "-MMD", "-c", "my model.c")
    assert "weft/kernel.h" in Path("my model.d").read_text()
    assert (".nv_fatbin" in run("readelf", "-SW", "my model.o").stdout) == harness.BUILT_WITH_CUDA
    run("weftcc", "my model.o", "-o", "model")
    assert harness.run(["./model"], ranks=2).stdout == f"{sum(i * i for i in range(1, 101))}\n"


def test_weftcc_takes_a_file_without_kernels_as_plain_c():
    """Even if it calls a function that is named like a kernel's entry."""
    Path("a.c").write_text("int run_on_gpu(void);\nint main(void) { return run_on_gpu(); }\n")
    Path("b.c").write_text("int run_on_gpu(void) { int new = 7; return new; }\n")
    run("weftcc", "a.c", "b.c", "-o", "plain")
    run("./plain", status=7)


def test_weftcc_refuses_what_would_change_results():
    assert "-ffast-math" in run("weftcc", "-ffast-math", "-c", "any.c", status=2).stderr
    Path("promotes.c").write_text("float half(float x) { return x * 0.1 + 1; }\n")
    assert "double-promotion" in run("weftcc", "-c", "promotes.c", status=1).stderr


def test_weftcc_builds_for_the_cpu_only():
    no_nvcc = {"WEFT_NVCC": "false"}
    run("weftcc", "--cpu-only", "-DROWS=3", "-c", PROGRAMS / "kernel.c", env=no_nvcc)
    assert "_on_gpu" not in run("nm", "kernel.o").stdout
    run("weftcc", "--cpu-only", "kernel.o", "-o", "model", env=no_nvcc)
    assert run("./model", env={"CUDA_VISIBLE_DEVICES": ""}).stdout == "14\n"


def test_fast_math_gives_a_warning_when_compiled_and_when_run():
    build = ["cc", "-DROWS=3", PROGRAMS / "kernel.c", *link_flags()]
    assert "-ffast-math or its like" in run(*build, "-ffast-math", "-o", "model").stderr
    ran = run("./model", env={"CUDA_VISIBLE_DEVICES": ""})
    assert ran.stdout == "14\n" and "kernel.c were compiled with -ffast-math" in ran.stderr
    for option in "-ffinite-math-only", "-funsafe-math-optimizations", "-O3":
        warned = "-ffast-math or its like" in run(*build, option, "-E").stderr
        assert warned == (option != "-O3"), option


def test_literal_names_compile_in_any_dialect():
    for option in "-std=c99", "-Wwrite-strings":
        run("weftcc", *STRICT, option, "-fsyntax-only", PROGRAMS / "kernel.c")


def test_a_name_that_is_not_a_literal_gives_one_error():
    for declaration, use in [
        ('const char *name = "x"', "WEFT_SUM(k, name, 1)"),
        ('char *const name = "x"', "WEFT_MAX(k, name, 1)"),
        ('char name[8] = "x"', "WEFT_FIELD(k, float, name)[k->row] = 1"),
        ("float name = 1", "WEFT_AT(k, float, name, k->row, 0) = name"),
        ("int name = 1", 'WEFT_SUM(k, k->row == name ? "x" : "y", 1)'),
    ]:
        kernel = f"WEFT_KERNEL(wrong, k) {{ {declaration}; {use}; }}"
        Path("wrong.c").write_text(f"#include <weft/kernel.h>\n{kernel}\n")
        said = run("weftcc", "-fsyntax-only", "wrong.c", status=1).stderr
        (error,) = re.findall("(?:error|warning): .*", said)
        assert "must be a string literal" in error, said


def test_weftcc_does_not_overwrite_a_source():
    shutil.copy(PROGRAMS / "plain.c", "plain.c")
    for options in [], ["-c"]:
        assert "overwrite" in run("weftcc", *options, "plain.c", "-o", "plain.c", status=2).stderr
    assert Path("plain.c").read_bytes() == (PROGRAMS / "plain.c").read_bytes()


def test_kernels_from_text_pass_the_audit():
    run("cc", *STRICT, PROGRAMS / "text.c", *link_flags(), "-o", "walk")
    home = {"WEFT_CACHE": "", "XDG_CACHE_HOME": "", "HOME": os.getcwd()}
    assert "the audit found nothing" in run("./walk", "--steps", 3, "--audit", env=home).stdout
    assert len(list(Path(".cache/weft").iterdir())) == 1


def cmake_project(*lines):
    """Writes a project, and returns the command that configures it with a moved installation."""
    if not shutil.which("cmake"):
        raise harness.Skip("needs cmake")
    prefix = Path("moved weft").resolve()
    shutil.copytree(installed("weft.h")[0].parent.parent, prefix, symlinks=True)
    Path("my model/my headers").mkdir(parents=True)
    opening = "cmake_minimum_required(VERSION 3.20)", "project(model C)"
    Path("my model/CMakeLists.txt").write_text("\n".join([*opening, *lines, ""]))
    package = next(prefix.rglob("weftConfig.cmake")).parent
    return ["cmake", "-S", "my model", "-B", "my build", f"-Dweft_DIR={package}"]


def check_cmake(generator, source, *more):
    """Builds a program from `source` and a file that weftcc would refuse."""
    configure = cmake_project(
        "find_package(weft 0.2 REQUIRED)",
        "add_executable(model promotes.c)",
        'weft_add_kernels(model "the kernels.c")',
        'target_include_directories(model PRIVATE "my headers")',
        "target_link_libraries(model weft::weft)",
        *more,
    )
    Path("my model/promotes.c").write_text("float half(float x) { return x * 0.1 + 1; }\n")
    Path("my model/the kernels.c").write_text(f'#include "rows.h"\n{source.read_text()}')
    Path("my model/my headers/rows.h").write_text("#define ROWS 3\n")
    harness.run([*configure, "-G", generator])
    assert "kernels.c" in cmake_build()
    assert "kernels.c" not in cmake_build()


def cmake_build():
    return harness.run(["cmake", "--build", "my build"], env={"MAKEFLAGS": ""}).stdout


def test_cmake_builds_the_flock_with_make():
    check_cmake("Unix Makefiles", harness.SOURCE / "examples" / "flock.c")
    sections = run("readelf", "-SW", "my build/model").stdout
    assert (".nv_fatbin" in sections) == harness.BUILT_WITH_CUDA
    models.check_recorded("flock", models.unbroken(Path("my build/model").resolve())[0])


def test_cmake_follows_headers_with_ninja():
    if not shutil.which("ninja"):
        raise harness.Skip("needs ninja")
    quickly = 'set_source_files_properties("the kernels.c" PROPERTIES COMPILE_OPTIONS --cpu-only)'
    check_cmake("Ninja", PROGRAMS / "kernel.c", quickly)
    no_gpu = {"CUDA_VISIBLE_DEVICES": ""}
    assert harness.run(["my build/model"], env=no_gpu).stdout == "14\n"
    Path("my model/my headers/rows.h").write_text("#define ROWS 4\n")
    cmake_build()
    assert harness.run(["my build/model"], env=no_gpu).stdout == "30\n"


def test_cmake_refuses_an_older_weft():
    said = harness.run(cmake_project("find_package(weft 99 REQUIRED)"), status=1).stderr
    assert f"version: {pkg_config('--modversion')[0]}" in said


def test_every_header_is_installed():
    include = installed("weft.h")[0].parent
    for layer in "lib", "kernels":
        top = harness.SOURCE / layer / "include"
        missing = [h for h in top.rglob("*.h") if not (include / h.relative_to(top)).exists()]
        assert missing in ([], [top / "weft/private.h"]), missing


def test_exactly_the_declared_functions_are_exported():
    headers = "".join(header.read_text() for header in installed("*.h"))
    headers += (harness.SOURCE / "lib/include/weft/private.h").read_text()
    declared = set(re.findall(r"^WEFT_API\b[^;(]*?\b(weft_\w+)\s*[(;]", headers, re.MULTILINE))
    declared |= set(re.findall(r"\bWEFT_SYMBOL\((weft_\w+)\)", headers))
    symbols = run("nm", "-D", "--defined-only", library("libweft.so")).stdout
    exported = {line.split()[-1] for line in symbols.splitlines()}
    assert exported == declared, f"extra: {exported - declared}, missing: {declared - exported}"
    recorded = set((harness.SOURCE / "lib" / "exports.txt").read_text().splitlines()[1:])
    assert exported == recorded, f"lib/exports.txt differs in {exported ^ recorded}"
    assert "soname: [libweft.so.0]" in run("readelf", "-d", library("libweft.so")).stdout


def test_nothing_needs_the_gpu_driver_to_start():
    for binary in filter(os.path.isfile, installed("weft") + installed("libweft.so")):
        assert "libcuda.so" not in run("ldd", binary).stdout


harness.main()
