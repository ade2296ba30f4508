"""The file format as h5py sees it, and files that h5py writes."""

import filecmp
import json
import shutil
import sys
from pathlib import Path

import h5py
import harness
import numpy as np
from checkpoint_files import convert, particles, read_table, write_plain
from runs import checkpoint, log, said

VERSION_1 = harness.DATA / "version-1.h5"
BOX = {"box_lower": [-1, -1, -1], "box_upper": [9, 9, 9]}


def run_snippet(page, *arguments):
    saved, sys.argv = sys.argv, [page, *map(str, arguments)]
    try:
        names = {}
        exec(harness.blocks(page, "python")[0], names)
        return names
    finally:
        sys.argv = saved


def complaint_of_the_docs(path):
    try:
        run_snippet("checkpoint-format.md", path)
    except AssertionError as error:
        return str(error)
    return None


def edited(path, reseal=False, **attributes):
    """A copy of the version 1 file with other root attributes."""
    shutil.copyfile(VERSION_1, path)
    with h5py.File(path, "r+") as file:
        for name, value in attributes.items():
            file.attrs.modify(name, value)
    if reseal:
        try:
            run_snippet("checkpoint-format.md", path)
        except AssertionError:
            crc = sys.exc_info()[2].tb_next.tb_next.tb_frame.f_globals["crc"]
            with h5py.File(path, "r+") as file:
                file.attrs.modify("crc32", crc)
    return path


def test_the_documented_lines_verify_a_new_checkpoint_and_version_1():
    run_snippet("checkpoints.md")
    with h5py.File("start.h5", "r+") as file:
        for number in range(20):
            file[f"values/é {number}"] = np.arange(number + 1)
        file["tables/particles-2/none"] = np.zeros((0, 2), "u1")
    convert("start.h5", ranks=3)
    assert complaint_of_the_docs("out.h5") is None
    assert complaint_of_the_docs(VERSION_1) is None
    with h5py.File(VERSION_1, "r") as file:
        assert (file.attrs["format_version"], file.attrs["step"]) == (1, 20)
        table = file["tables/particles"]
        expected = table["position_raw"][...] / 2**32 * [5, 7, 1] + [-1, 0, 2]
        assert np.array_equal(table["position"], expected)


def test_every_attribute_and_dataset_is_covered():
    with h5py.File(VERSION_1, "r") as file:
        names = ["/"]
        file.visit(names.append)
        changes = [(name, key) for name in names for key in file[name].attrs]
        changes += [(name, None) for name in names if isinstance(file[name], h5py.Dataset)]
    paths = [f"{number}.h5" for number in range(len(changes))]
    for path, (name, key) in zip(paths, changes, strict=True):
        shutil.copyfile(VERSION_1, path)
        with h5py.File(path, "r+") as file:
            data = np.array(file[name].attrs[key] if key else file[name])
            data.reshape(-1).view("u1")[0] ^= 1
            if key:
                file[name].attrs.modify(key, data)
            else:
                file[name][...] = data
        assert complaint_of_the_docs(path), (name, key)
    result = harness.weft(["verify", VERSION_1, *paths], ranks=2, status=1)
    assert result.stdout == f"{VERSION_1}: sound\n"
    for path, (name, key) in zip(paths, changes, strict=True):
        cause = "is damaged" if key else f"is damaged: /{name} fails"
        assert f" {path} {cause}" in result.stderr


def test_newer_formats_are_refused_by_name_and_optional_features_pass():
    assert "format version 2" in convert(edited("a.h5", format_version=2), status=1).stderr
    assert "features 0x8" in convert(edited("b.h5", True, required_features=8), status=1).stderr
    result = convert(edited("c.h5", True, optional_features=4, numerics_version=77, later=1.5))
    assert "numerics version 77" in result.stdout


def test_a_tilt_is_a_required_feature_and_leans_the_raw_positions():
    edges = np.array([[4, 0, 0], [1, 5, 0], [-1.5, 2, 6]])
    lower, fractions = np.array([-1, 2, 3]), np.random.default_rng(4).uniform(0.01, 0.99, (9, 3))
    with h5py.File("plain.h5", "w") as file:
        table = file.create_group("tables/leaning")
        table.attrs.update(box_lower=lower, box_upper=lower + [4, 5, 6], box_tilt=[1, -1.5, 2])
        table["position"] = lower + fractions @ edges
    convert("plain.h5")
    with h5py.File("out.h5") as file:
        table = file["tables/leaning"]
        assert file.attrs["required_features"] == 4 and "cell_heights" not in table.attrs
        assert table.attrs["box_tilt"].tolist() == [1, -1.5, 2]
        raw = table["position_raw"][:] / 2**32
        assert np.abs(raw - fractions).max() < 2**-32
        assert np.abs(table["position"][:] - (lower + raw @ edges)).max() < 1e-14


def test_links_are_a_required_feature_even_where_they_are_only_carried_along():
    convert(VERSION_1, "bonds.h5", after=["bonds"])
    convert("bonds.h5", "carried.h5")
    convert(VERSION_1, "scratch.h5", after=["contacts"])
    for path, features in ("bonds.h5", 2), ("carried.h5", 2), ("scratch.h5", 0):
        with h5py.File(path) as file:
            assert file.attrs["required_features"] == features, path


def test_a_compressed_checkpoint_still_loads():
    with h5py.File(VERSION_1, "r") as source, h5py.File("small.h5", "w") as copy:

        def add(name, item):
            if isinstance(item, h5py.Dataset):
                copy.create_dataset(name, data=item[...], compression="gzip")
            (copy.require_group if isinstance(item, h5py.Group) else copy.get)(name).attrs.update(
                item.attrs
            )

        add("/", source)
        source.visititems(add)
    convert("small.h5")
    convert(VERSION_1, "direct.h5")
    assert filecmp.cmp("out.h5", "direct.h5", shallow=False)


def test_plain_files_load_however_they_are_stored():
    fields = particles(1000)
    fields["velocity"] = np.random.default_rng(2).normal(size=(1000, 3))
    fields["velocity"][0, 0] = 1 + 2.0**-24  # a tie, which rounds to even
    fields["position"][:2] += [[20, -10, 0], [0, 0, 10]]
    extras = {
        "half": np.arange(1000, dtype="f2"),
        "flag": np.arange(1000) % 3 == 0,
        "stress": np.arange(9000, dtype="u2").reshape(1000, 3, 3),
    }
    declared = ["type:u8:1", "velocity:f32:3"]
    write_plain("a.h5", fields | extras, **BOX)
    convert("a.h5", "a-out.h5", before=declared)
    found = read_table("a-out.h5")
    assert np.array_equal(found["velocity"], fields["velocity"].astype("f4"))
    assert [found[name].dtype for name in ("id", "type", "image")] == ["u8", "u1", "i4"]
    for name, data in extras.items():
        assert np.array_equal(found[name].reshape(data.shape), data), name
    assert found["position"].min() >= -1 and found["position"].max() < 9
    unwrapped = found["position"] + 10 * (found["image"] - fields["image"])
    assert np.abs(unwrapped - fields["position"]).max() <= 10 / 2**33

    fields["type"] = fields["type"].astype("f8")
    swapped = {n: d.astype(d.dtype.newbyteorder(">")) for n, d in (fields | extras).items()}
    write_plain(
        "b.h5", swapped, {"compression": "gzip", "shuffle": True, "fletcher32": True}, **BOX
    )
    convert("b.h5", "b-out.h5", after=declared, ranks=3)
    assert filecmp.cmp("a-out.h5", "b-out.h5", shallow=False)


def test_a_plain_file_takes_the_programs_box_and_ids():
    write_plain("a.h5", {"position": [[1, 2, 3], [4, 5, 16], [0, 0, 0]]})
    assert "counts from 1" in convert("a.h5", before=["box", "id:u64:1"], ranks=2).stdout
    found = read_table("out.h5")
    assert list(found["id"]) == [1, 2, 3]
    assert np.allclose(found["position"], [[1, 2, 3], [4, 5, 6], [0, 0, 0]], atol=1e-8)
    assert "box_lower and box_upper" in convert("a.h5").stdout


def test_an_edited_checkpoint_loads_as_a_plain_file():
    with h5py.File(edited("a.h5"), "r+") as file:
        del file.attrs["crc32"]
        file["tables/particles/position"][0] = [1.5, 3.5, 2.5]
    convert("a.h5")
    found, original = read_table("out.h5"), read_table(VERSION_1)
    assert list(found["position"][0]) == [1.5, 3.5, 2.5]
    assert np.array_equal(found["position_raw"][1:], original["position_raw"][1:])


def test_bad_plain_files_are_refused_with_the_cause():
    good = {"id": [5, 6, 7], "position": np.ones((3, 3))}
    nan = np.array([[0, 0, 0], [0, np.nan, 0], [0, 0, 0]])
    cases = [
        ({"id": [5, 6, 5]}, BOX, "id 5 occurs more than once"),
        ({"id": [5, -6, 7]}, BOX, "/id has a number that type u64 cannot hold"),
        ({"type": [1, 1.5, 2]}, BOX, "type i32 cannot hold"),
        ({"type": [1, 2]}, BOX, "/type has 2 rows, but the rest of its table has 3"),
        ({"a": np.ones((1, 3))}, BOX, "shape (1, N), as MATLAB"),
        ({"mass": np.ones((1, 3))}, BOX, "shape (1, N), as MATLAB"),
        ({"mass": np.ones((1, 5000))}, BOX, "shape (1, N), as MATLAB"),
        ({"name": [b"a", b"b", b"c"]}, BOX, "/name must hold integers or floating-point"),
        ({"mass": 1.0}, BOX, "/mass must be an array"),
        ({"position": nan}, BOX, "id 6 has y = nan"),
        ({"position": np.ones((3, 2))}, BOX, "'position' of shape (N, 3)"),
        ({}, {"box_lower": [0, 0, 0]}, "box_lower and box_upper"),
        ({}, BOX | {"box_upper": "ten"}, "bad attribute 'box_upper'"),
        ({}, BOX | {"box_upper": [9, -1, 9]}, "from -1 to -1 in y"),
    ]
    for fields, attributes, cause in cases:
        write_plain("bad.h5", good | fields, **attributes)
        message = convert("bad.h5", after=["type:i32:1"], status=1).stderr
        assert cause in message and message.count("\n") == 1, message
    write_plain("lzf.h5", {"x": np.zeros(999)}, {"compression": "lzf"})
    assert "gzip" in convert("lzf.h5", status=1, env={"HDF5_PLUGIN_PATH": "."}).stderr
    h5py.File("empty.h5", "w").close()
    assert "/tables/TABLE/FIELD" in convert("empty.h5", status=1).stderr
    Path("text.h5").write_text("3 atoms\n")
    assert "not an HDF5 file" in convert("text.h5", status=1).stderr
    assert not Path("out.h5").exists()


def test_other_files_get_their_own_cause_and_are_not_called_damaged():
    Path("table.csv").write_text("x,y\n1,2\n")
    with h5py.File("newer.h5", "w") as file:
        file["tables/particles"] = h5py.ExternalLink(harness.DATA / "hdf5-2.0.h5", "/")
    with h5py.File("huge.h5", "w") as file:
        file.create_dataset("tables/particles/a", (10**12,), "u1", chunks=(99,))[0] = 1
        file.create_dataset("tables/particles/b", (10**12, 3), "f4")
    cases = {"table.csv": "reads no CSV", "huge.h5": "1000000000000 rows, but their data"}
    if h5py.version.hdf5_version_tuple < (2,):
        cases["newer.h5"] = "written by a newer HDF5"
    for path, cause in cases.items():
        result = harness.weft(["run", "sir", "--input", path], backend="cpu", status=1)
        said(result, cause)
        assert "damaged" not in result.stderr


def test_what_has_no_effect_is_named():
    write_plain("a.h5", particles(3), **BOX, box_periodic=[1, 1, 0], box_bits=32, author="x")
    assert "ignoring box_periodic: " in convert("a.h5").stdout
    write_plain("a.h5", {"x": np.ones((1, 9)), "y": np.ones((1, 9))}, box_open=[1, 1])
    notice = convert("a.h5").stdout
    assert "ignoring box_open: " in notice and "shape (1, N), as MATLAB" in notice
    write_plain("a.h5", particles(3), **BOX, box_open=[0, 0, 0], box_reach=1, box_bits=32)
    assert not convert("a.h5").stdout


def test_a_box_of_64_bits_that_is_declared_after_the_load_loses_nothing():
    fields = particles(100000)
    fields["position"][:2] = [[9 - 1e-11, -1 - 1e-11, 39.5], [-1, 9, 0]]
    for names in set(fields), set(fields) - {"image"}:
        write_plain("a.h5", {name: fields[name] for name in names}, **BOX, box_bits=64)
        convert("a.h5", "stated.h5", after=["velocity:f64:3", "image:i32:3"])
        write_plain("a.h5", {name: fields[name] for name in names}, **BOX)
        convert("a.h5", after=["velocity:f64:3", "image:i32:3", "wide"], ranks=2)
        assert filecmp.cmp("out.h5", "stated.h5", shallow=False)
    assert np.abs(read_table("out.h5")["position"] - fields["position"])[2:].max() < 1e-14
    write_plain("a.h5", fields, **BOX, box_bits=32)
    assert "already has positions" in convert("a.h5", after=["wide"], status=1).stderr


def tallying(*line, backend="cpu", **options):
    program = harness.BUILD / "tests" / "tally_model"
    return harness.run([program, *harness.BACKEND_OPTIONS[backend], *line], **options)


def test_rows_without_ids_are_numbered_when_the_model_declares_them():
    with h5py.File("a.h5", "w") as file:
        file["tables/rows/x"] = np.zeros(50)
    imported = tallying("--input", "a.h5", "--steps", 1, "--log-every", 1, ranks=3)
    said(imported, "has no 'id', so its rows are numbered from 1")
    fresh = tallying("--steps", 1, "--log-every", 1)
    assert imported.stdout.splitlines()[:-1] == fresh.stdout.splitlines()[:-1]


def test_a_tally_that_spans_a_restart_gives_the_log_of_an_unbroken_run(backend):
    every = ["--log-every", 10]
    unbroken = tallying(*every, "--steps", 30).stdout
    for step, ranks, features in (15, 3, 1), (20, 0, 0), (30, 2, 0):
        line = [*every, "--steps", step, "--output", "a", "--resume"]
        last = tallying(*line, ranks=ranks, backend=backend)
        with h5py.File(checkpoint("a", step)) as file:
            assert file.attrs["required_features"] == features == ("tallies" in file)
    assert log("a").decode() + last.stdout == unbroken
    assert complaint_of_the_docs(checkpoint("a", 15)) is None
    branch = tallying(*every, "--steps", 30, "--input", checkpoint("a", 15)).stdout
    assert branch.splitlines()[1:] == unbroken.splitlines()[3:]

    with h5py.File(checkpoint("a", 15), "r+") as file:
        file["tallies/x"][0] ^= np.uint64(1)
    said(harness.weft(["verify", checkpoint("a", 15)], status=1), "/tallies/x fails its checksum")
    said(convert(checkpoint("a", 15), status=1), "/tallies/x fails its checksum")


def test_names_that_are_not_utf_8_make_valid_json():
    names = [
        b"caf\xe9",
        "é€😀".encode(),
        b"\xed\xa0\x80",
        b"\xc0\xaf",
        b"\xe2\x82",
        b"\xf4\x90\x80\x80",
    ]
    with h5py.File("a.h5", "w") as file:
        for name in names:
            file.require_group("tables/t")[name] = [1]
    with open("a.json", "w") as output:
        harness.weft(["inspect", "--json", "a.h5"], stdout=output)
    fields = json.loads(Path("a.json").read_bytes().decode())["tables"]["t"]["fields"]
    assert set(fields) == {"é€😀", *(name.decode("latin-1") for name in names if name != names[1])}


harness.main()
