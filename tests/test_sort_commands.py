"""weft sort and weft search, against NumPy on files from h5py."""

import os
import re
import resource
from pathlib import Path

import harness

ROWS = 1003


def modules():
    return harness.need("numpy"), harness.need("h5py")


def write(path="in.h5", **datasets):
    with modules()[1].File(path, "w") as file:
        for name, values in datasets.items():
            file[name] = values


def read(path, name):
    with modules()[1].File(path) as file:
        return file[name][()]


def sort(key, *more, **options):
    return harness.weft(["sort", "in.h5", "out.h5", "--key", key, "--force", *more], **options)


def search(path, key, *more, **options):
    lines = harness.weft(["search", path, "--key", key, *more], **options).stdout.splitlines()
    assert lines[0] == "value,lower,upper,count"
    return [tuple(map(int, line.split(",")[1:])) for line in lines[1:]]


def write_varied_file():
    """Returns the stable order of the key, and the names of the datasets that must follow it."""
    np, h5py = modules()
    rng = np.random.default_rng(1)
    key = rng.integers(-20, 20, ROWS).astype(">f8")
    key[rng.integers(0, ROWS, 60)] = [np.nan, -np.nan, -0.0, 0.0, np.inf, -np.inf] * 10
    words = np.array([f"é{i}" * (i % 4) for i in range(ROWS)], h5py.string_dtype())
    pairs = np.zeros(ROWS, np.dtype([("tag", "S3"), ("mass", ">f8")], align=True))
    pairs["tag"], pairs["mass"] = np.arange(ROWS) % 999, rng.random(ROWS)
    named = np.zeros(ROWS, [("n", "i4"), ("word", words.dtype)])
    named["n"], named["word"] = np.arange(ROWS), words
    with h5py.File("in.h5", "w", userblock_size=512) as file:
        file.attrs["title"] = "varied"
        file["other/key"] = key
        group = file.create_group("run/frame 1")
        group.attrs["box"] = [1.5, 2.5]
        group.create_dataset("key", data=key, chunks=(100,), compression="gzip", shuffle=True)
        group["id"] = np.arange(ROWS, dtype=">u8") << 33
        group["id"].attrs["unit"] = "none"
        group.create_dataset(
            "stress", data=rng.random((ROWS, 3, 2), "f4"), chunks=(64, 2, 1), fletcher32=True
        )
        group.create_dataset("kind", data=rng.integers(0, 9, ROWS, "i1"), maxshape=(None,))
        group["spectrum"] = rng.integers(0, 255, (ROWS, 301), "u1")
        group["alive"] = rng.random(ROWS) < 0.5
        group["phase"] = rng.random(ROWS) + 1j
        group["pairs"], group["named"], group["words"] = pairs, named, words
        group["grid"] = np.stack([words, words[::-1]], 1).astype(words.dtype)
        group["nothing"] = np.zeros((ROWS, 0))
        group.create_dataset("unwritten", (ROWS,), "i2", fillvalue=7)
        group["twin"] = group["id"]
        names = list(group)
        group["masses"], group["time"], group["below/x"] = [3, 1, 2], 0.5, key
        group["dangling"] = h5py.SoftLink("/nowhere")
        file.attrs["main"] = group["id"].ref
    with open("in.h5", "r+b") as file:
        file.write(b"user block")
    return np.argsort(key, kind="stable"), names


def same(found, wanted):
    if wanted.dtype.hasobject or wanted.dtype.names:
        return found.dtype == wanted.dtype and found.tolist() == wanted.tolist()
    return found.dtype == wanted.dtype and found.tobytes() == wanted.tobytes()


def test_sorts_every_kind_of_dataset_and_keeps_the_rest(backend):
    order, names = write_varied_file()
    before = Path("in.h5").read_bytes()
    for ranks in harness.RANKS:
        result = sort("key", "--group", "run/frame 1", ranks=ranks, backend=backend)
        assert result.stdout == f"sorted {ROWS} rows of {len(names)} datasets\n"
        assert result.stderr.count("'masses' stays as it is") == 1
        with modules()[1].File("in.h5") as old, modules()[1].File("out.h5") as new:
            was, now = old["run/frame 1"], new["run/frame 1"]
            for name in names:
                assert same(now[name][()], was[name][()][order]), name
                for trait in "chunks", "compression", "fletcher32", "maxshape":
                    assert getattr(now[name], trait) == getattr(was[name], trait)
            for name in "masses", "time", "below/x", "/other/key":
                assert same(now[name][()], was[name][()])
            assert new.attrs["title"] == "varied" and list(now.attrs["box"]) == [1.5, 2.5]
            assert new[new.attrs["main"]] == now["twin"] and now["id"].attrs["unit"] == "none"
        assert Path("out.h5").read_bytes().startswith(b"user block")
        assert Path("in.h5").read_bytes() == before and len(os.listdir()) == 2


def test_sorts_and_searches_keys_of_each_type(backend):
    np, _ = modules()
    rng = np.random.default_rng(2)
    for turn, code in enumerate(["?", "i1", ">u2", ">i4", "u4", "i8", ">u8", "f2", ">f4"]):
        kind = np.dtype(code)
        pool = np.frombuffer(rng.bytes(40 * kind.itemsize), kind)
        pool = np.array([False, True]) if code == "?" else pool
        key = pool[rng.integers(0, len(pool) - (code != "?"), 200)]
        write(key=key, row=np.arange(200))
        options = {"ranks": 3 if turn % 4 == 0 else 1, "backend": backend}
        sort("key", **options)
        order = np.argsort(key, kind="stable")
        assert read("out.h5", "row").tolist() == order.tolist(), code
        lower, upper = (np.searchsorted(key[order], pool, side) for side in ("left", "right"))
        found = search("out.h5", "key", *(repr(value + 0) for value in pool.tolist()), **options)
        assert found == list(zip(lower, upper, upper - lower, strict=True)), code


def test_an_expression_is_a_key(backend):
    np, _ = modules()
    rng = np.random.default_rng(3)
    x, kind = rng.random((ROWS, 3)), rng.integers(0, 4, ROWS).astype(">i2")
    write(position=x, kind=kind, name=np.arange(ROWS).astype("S4"), sqrt=[1])
    text = "kind - sqrt(position[0] * position[0] + position[2])"
    key = kind - np.sqrt(x[:, 0] * x[:, 0] + x[:, 2])
    sort(text, "--skip", "name", ranks=3, backend=backend)
    assert same(read("out.h5", "position"), x[np.argsort(key, kind="stable")])
    assert same(read("out.h5", "name"), read("in.h5", "name"))
    below = int((key < 1.5).sum())
    assert search("out.h5", text, "1.5", ranks=2, backend=backend) == [(below, below, 0)]


def test_rows_may_be_whole_images(backend):
    np, _ = modules()
    key, images = [4, 0, 6, 1, 2, 5, 3], np.random.default_rng(5).random((7, 100, 90))
    write(key=key, images=images)
    sort("key", ranks=2, backend=backend)
    assert same(read("out.h5", "images"), images[np.argsort(key)])


def test_fewer_rows_than_ranks(backend):
    np, _ = modules()
    for key in [], [5, 3]:
        write(key=np.array(key, "i4"))
        sort("key", ranks=3, backend=backend)
        assert read("out.h5", "key").tolist() == sorted(key)
        assert search("out.h5", "key", "9", ranks=3, backend=backend) == [(len(key), len(key), 0)]


def test_values_compare_exactly_with_integer_keys():
    np, _ = modules()
    key = [0, 2, 2, 3, 2**63 + 1, 2**64 - 1]
    write(key=np.array(key, "u8"))
    values = [-1, -0.5, 2, 2.5, 2**63, 2**63 + 1, 2**64 - 1, 2**64, -np.inf, 1e300]
    bounds = [(sum(k < v for k in key), sum(k <= v for k in key)) for v in values]
    wanted = [(lower, upper, upper - lower) for lower, upper in bounds] + [(6, 6, 0)]
    assert search("in.h5", "key", *map(str, values), "--", "nan") == wanted
    text = "\ufeff# values\r\n\r\n" + "".join(f" {value}\t\r\n" for value in values) + "NaN"
    Path("values.txt").write_text(text, "utf-8")
    assert search("in.h5", "key", "--values", "values.txt", ranks=2) == wanted
    with open("values.txt") as file:
        assert search("in.h5", "key", "--values", "-", stdin=file) == wanted


def test_replaces_a_file_only_when_told_to():
    write(key=[2, 3, 1])
    os.chmod("in.h5", 0o640)
    os.symlink("in.h5", "link.h5")
    arguments = ["sort", "in.h5", "link.h5", "--key", "key"]
    assert "--force" in harness.weft(arguments, status=1).stderr
    assert read("in.h5", "key").tolist() == [2, 3, 1]
    harness.weft([*arguments, "--force"], ranks=2)
    assert read("in.h5", "key").tolist() == [1, 2, 3]
    assert os.path.islink("link.h5") and os.stat("in.h5").st_mode & 0o777 == 0o640


def test_a_failure_half_way_changes_no_file():
    np, h5py = modules()
    with h5py.File("in.h5", "w") as file:
        file["a"] = np.random.default_rng(4).random(100000)
        file["b"] = np.zeros((100000, 64), "u1")
        chunk = file.create_dataset("z", data=np.arange(100000), compression="gzip").id
        last = chunk.get_chunk_info(chunk.get_num_chunks() - 1).byte_offset
    Path("out.h5").write_text("earlier")

    def limit_size():
        """The input fits, but shuffled numbers compress worse."""
        resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize("in.h5") + 4096,) * 2)

    env = harness.NO_SHARED_MEMORY
    assert "File too large" in sort("a", status=1, preexec_fn=limit_size, env=env).stderr
    with open("in.h5", "r+b") as file:
        file.seek(last)
        file.write(bytes(20))
    assert sort("a", ranks=3, status=1).stderr.count("cannot read the dataset 'z'") == 1
    assert Path("out.h5").read_text() == "earlier" and len(os.listdir()) == 2


def test_refuses_datasets_that_it_would_harm():
    np, h5py = modules()
    write("far.h5", x=[7, 8, 9])
    with h5py.File("in.h5", "w") as file:
        file["key"] = [3, 1, 2]
        file["linked"] = h5py.ExternalLink("far.h5", "x")
        file.create_dataset("lossy", data=np.ones(3), scaleoffset=2)
        file.create_dataset("raw", data=[4, 5, 6], external="raw.bin")
        layout = h5py.VirtualLayout((3,), "i8")
        layout[:] = h5py.VirtualSource("far.h5", "x", (3,))
        file.create_virtual_dataset("virtual", layout)
    skips = []
    for name in "linked", "lossy", "raw", "virtual":
        assert f"dataset '{name}'" in sort("key", *skips, status=1).stderr
        skips += ["--skip", name]
    sort("key", *skips)
    assert read("out.h5", "key").tolist() == [1, 2, 3]
    assert read("far.h5", "x").tolist() == [7, 8, 9] and read("in.h5", "raw").tolist() == [4, 5, 6]


def test_subgroups_are_named_or_sorted_too(backend):
    _, h5py = modules()
    ids, x = [3, 1, 2], [30, 10, 20]
    write(**{"e/id": ids, "e/position/x": x, "e/a/b/c": x, "e/a/two": [2, 1], "ions/x": x})
    with h5py.File("in.h5", "a") as file:
        file["e"].create_dataset("position/y", data=x, compression="gzip")
        file["e/position/loop"] = file["e"]
        file["e/ions"] = h5py.SoftLink("/ions")

    def sorted_and_named(*more, key="id"):
        stderr = sort(key, "--group", "e", *more, ranks=2, backend=backend).stderr
        found = {name: read("out.h5", f"e/{name}").tolist() for name in paths}
        assert all(rows in (x, sorted(x)) for rows in found.values())
        return [name for name in paths if found[name] != x], re.findall("'(.*)' stays", stderr)

    paths = ["a/b/c", "ions/x", "position/x", "position/y"]
    assert sorted_and_named() == ([], ["a", "ions", "position"])
    assert sorted_and_named("--recursive") == ([paths[0], *paths[2:]], ["a/two", "ions"])
    skips = ["--skip", "a/", "--skip", "ions", "--skip", "position/y"]
    assert sorted_and_named("--recursive", *skips, key="position/x") == (["position/x"], [])


def test_a_minus_sign_does_not_wrap_integers_around(backend):
    np, _ = modules()
    columns = {
        "id": np.array([2, 0, 3, 1], "u8"),
        "n": np.array([5, 0, 2**32 - 1, 2], "u4"),
        "low": np.array([1, -(2**31), 0, 7], "i4"),
        "huge": np.array([1, 2**64 - 1, 0, 2**63], "u8"),
    }
    write(row=range(4), **columns)
    exact = {name: column.astype(object) for name, column in columns.items()}
    for text in "-id", "-n", "-low", "-huge", "(id - n) / 2.0":
        keys = list(eval(text, {}, exact))
        sort(text, ranks=2, backend=backend)
        assert read("out.h5", "row").tolist() == sorted(range(4), key=keys.__getitem__), text
        found = search("out.h5", text, *sorted(keys), 10**12, backend=backend)
        assert found == [(0, 1, 1), (1, 2, 1), (2, 3, 1), (3, 4, 1), (4, 4, 0)], text
    assert "'huge' has numbers of 2^63 or more" in sort("huge - 1").stderr


def test_a_member_of_a_compound_is_a_key(backend):
    np, _ = modules()
    members = [("id", "i8"), ("tag", "S3"), ("mass", ">f4"), ("x", "f8", (2,))]
    halos = np.array([(1, "a", 3, (0, 2)), (2, "b", 1, (0, 3)), (3, "c", 2, (9, 1))], members)
    write(halos=halos, stars=halos[["id"]], row=[0, 1, 2])
    for text, ids in [
        ("halos.mass", [2, 3, 1]),
        ("mass", [2, 3, 1]),
        ("-stars.id", [3, 2, 1]),
        ("halos.x[1] + row / 10.0", [3, 1, 2]),
    ]:
        sort(text, ranks=2, backend=backend)
        assert read("out.h5", "halos").tobytes() == halos[np.array(ids) - 1].tobytes(), text
    assert search("in.h5", "halos.id", 2, backend=backend) == [(1, 2, 1)]
    for text, message in ("halos", "--key halos.id"), ("id", "several"), ("tag", "cannot be in"):
        assert message in sort(text, status=1).stderr


def test_a_sorted_snapshot_can_be_exported():
    line = ["run", "dpd", "--particles", 300, "--steps", 0, "--snapshot-every", 1, "--output", "a"]
    harness.weft(line, backend="cpu")
    os.rename("a/snapshot-000000000.h5", "in.h5")
    assert "plain file" in sort("-id", "--group", "tables/particles", ranks=2).stderr
    assert read("out.h5", "tables/particles/id").tolist() == list(range(300, 0, -1))
    with modules()[1].File("out.h5") as file:
        assert "crc32" not in {*file.attrs, *file["tables/particles/id"].attrs}
    atoms = []
    for name in "in", "out":
        harness.weft(["export", f"{name}.h5", f"{name}.xyz"])
        atoms.append(sorted(Path(f"{name}.xyz").read_text().splitlines()[2:]))
    assert len(atoms[0]) == 300 and atoms[0] == atoms[1]


def test_files_from_other_programs_are_refused_with_the_cause():
    write(mass=[[3.0, 1.0, 2.0]], long=[range(5000)])
    Path("table.csv").write_text("mass\n3\n1\n")
    for path, key, cause in [
        ("in.h5", "mass", "MATLAB"),
        ("in.h5", "-long", "MATLAB"),
        (harness.DATA / "hdf5-2.0-latest.h5", "mass", "newer HDF5"),
        ("table.csv", "mass", "is CSV"),
    ]:
        for line in ["sort", path, "out.h5"], ["search", path, 1]:
            result = harness.weft([*line, "--key", key], status=None)
            if cause == "newer HDF5" and "HDF5: 2." in harness.weft(["info"]).stdout:
                continue
            assert result.returncode == 1 and cause in result.stderr, result.stderr
            assert "damaged" not in result.stderr


def test_a_group_whose_list_of_names_is_damaged_is_an_error():
    with modules()[1].File("in.h5", "w", libver=("v110", "v110")) as file:
        file.update({f"x{i}": range(5) for i in range(20)})
    stored = bytearray(Path("in.h5").read_bytes())
    stored[stored.rindex(b"FHDB") + 30] ^= 1
    Path("in.h5").write_bytes(stored)
    for more in [], ["--recursive"], ["--group", "absent"]:
        assert "cannot list" in sort("x0", *more, backend="cpu", status=1).stderr


def test_errors_name_their_cause():
    np, _ = modules()
    write(key=[2, 1], x=np.ones((2, 3)), name=[b"a", b"b"], three=[1, 2, 3], **{"sub/y": [1]})
    Path("text.h5").write_text("1\n2,5\n")
    Path("cells.csv").write_text("#NOTE\n1\n#DIV/0!\n")
    Path("text.cr").write_bytes(b"# old\r1\r2\r")
    for line, status, message in [
        ("sort in.h5 out.h5", 2, "--key is required"),
        ("sort in.h5 --key key", 2, "one output file"),
        ("sort no.h5 out.h5 --key key", 1, "'no.h5': No such file"),
        ("sort text.h5 out.h5 --key key", 1, "text.h5 is not an HDF5 file"),
        ("sort in.h5 no/out.h5 --key x[0]", 1, "'no/out.h5': No such file"),
        ("sort in.h5 . --key key --force", 1, "not a regular file"),
        ("sort in.h5 out.h5 --key key --group bus", 1, "no group 'bus'"),
        ("sort in.h5 out.h5 --key kye", 1, "holds key, name, sub/, three, x"),
        ("sort in.h5 out.h5 --key x", 1, "'x[0]'"),
        ("sort in.h5 out.h5 --key name", 1, "'name' cannot be in a key"),
        ("sort in.h5 out.h5 --key key+three", 1, "mixes 'key', of 2 rows"),
        ("sort in.h5 out.h5 --key key+*2", 1, "column 5"),
        ("sort in.h5 out.h5 --key key --skip y", 1, "--skip y"),
        ("search in.h5 --key key", 2, "give values"),
        ("search in.h5 --key key two", 2, "'two' is not a number"),
        ("search in.h5 --key three --values cells.csv", 1, "cells.csv:3: '#DIV/0!'"),
        ("search in.h5 --key three --values text.cr", 1, "line ends"),
        ("search in.h5 --key key 1", 1, "run weft sort"),
        ("search in.h5 --key three --values text.h5", 1, "text.h5:2: '2,5'"),
    ]:
        result = harness.weft(line.split(), status=status)
        assert message in result.stderr and not result.stdout, result.stderr
    assert sorted(os.listdir()) == ["cells.csv", "in.h5", "text.cr", "text.h5"]


harness.main()
