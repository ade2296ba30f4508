"""Tables, values, expressions, joins, streams and files, against NumPy and h5py."""

import dataclasses
import math
import pickle
import warnings
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from checks import BACKEND, by_id, gather, main, raises, same, share, whole, world
from mpi4py import MPI

import weft

LAST = world.rank == world.size - 1


def check_every_type_goes_in_and_out(context, rng):
    names = "i1 u1 i2 u2 i4 u4 i8 u8 f4 f8".split()
    data = {
        name: (rng.random((50, 1 + at % 3)) * 100).astype(name) for at, name in enumerate(names)
    }
    table = weft.Table(context, "rows")
    table.assign({name: share(array) for name, array in data.items()})
    assert table.total == 50 and table.first() == (world.exscan(table.rows) or 0)
    assert weft.Table(context, "rows") is table and context.tables == {"rows": table}
    table.rebalance()
    assert abs(table.rows - 50 / world.size) < 1
    for name, array in data.items():
        assert table.fields[name] == (array.dtype, array.shape[1], False, False, False)
        same(whole(table, name), array.squeeze())
    table.write("i2", 7)
    same(whole(table, "i2"), np.full((50, 3), 7))


def check_frames_and_records(context, rng):
    frame = pd.DataFrame(rng.random((40, 3)), columns=["position[0]", "position[1]", "mass"])
    frame["alive"] = frame["mass"] > 0.5
    table = weft.Table(context, "rows", box=weft.Box([1, 1], bits=64))
    table.assign(share(frame))
    back = pd.concat(world.allgather(table.to_pandas()), ignore_index=True)
    same(back["id"], np.arange(1, 41))
    assert np.abs(back[frame.columns].to_numpy(float) - frame.to_numpy(float)).max() < 1e-15
    digest = context.digest()
    table.assign(table.to_pandas("id", "alive", "mass", "position")[::-1])
    same(by_id(table, "mass"), frame["mass"])
    table.assign(share(frame))
    assert context.digest() == digest

    records = np.zeros(9, [("id", "i4"), ("v", ">f4", 2)])
    records["id"], records["v"] = 10 * np.arange(1, 10), rng.random((9, 2))
    other = weft.Table(context)
    other.assign(share(records))
    same(whole(other, "v"), records["v"])
    assert other.fields["id"].dtype == np.uint64 and context.digest() == digest


def check_rows_that_every_rank_has(context, rng):
    table = weft.Table(context, "rows", box=weft.Box([1, 1]))
    data = {"position": rng.random((7, 2)), "mass": rng.random(7)}
    table.assign(data, whole=True)
    same(whole(table, "mass"), data["mass"])
    same(whole(table, "id"), np.arange(1, 8))
    assert abs(table.rows - 7 / world.size) < 1
    if world.size > 1:
        with raises(weft.ArgumentError, "whole=True"):
            table.assign({**data, "mass": data["mass"] + LAST}, whole=True)
        with raises(weft.ArgumentError, "`whole`"):
            table.assign(data, whole=LAST)
    for given, options, doubt in [
        (data, {}, "the same 7 rows" if world.size > 1 else None),
        (data, {"whole": False}, None),
        ({"mass": share(data["mass"])}, {}, None),
        ({"mass": []}, {}, None),
        ({"x": [0.5], "y": [0.5]}, {"whole": True}, "position[0]"),
    ]:
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            table.assign(given, **options)
        assert len(said) == (doubt is not None and world.rank == 0)
        assert all(doubt in str(each.message) and each.filename == __file__ for each in said)


def check_bad_rows_on_one_rank_raise_on_all(context, rng):
    table = weft.Table(context, "rows", box=weft.Box([1, 1]))
    table.add("count", np.uint8)
    good = {"count": [1, 2], "position": [[0, 0], [0.5, 0.5]]}
    table.assign(good, whole=False)
    digest = context.digest()
    for change, pattern in [
        ({"count": [1, 256]}, "uint8 cannot hold"),
        ({"count": [1, 0.5]}, "uint8 cannot hold"),
        ({"count": [1]}, "differ in length"),
        ({"count": ["a", "b"]}, "must be numbers"),
        ({"position": [[0, 0, 0]] * 2}, r"shape \(rows, 2\), not \(2, 3\)"),
        ({"z": [1j, 2j]}, "'z' cannot be a field.*complex"),
        ({"z[1]": [1, 2]}, r"z\[0\]"),
    ]:
        with raises((ValueError, TypeError), pattern):
            table.assign({**good, **change} if LAST else good)
        assert context.digest() == digest
    with raises(weft.ArgumentError, "not finite"):
        table.assign({**good, "position": [[0, math.nan if LAST else 0]] * 2})
    with raises(weft.ArgumentError, "5"):
        table.assign({**good, "id": [5, 5]}, whole=False)
    if world.size > 1:
        with raises(weft.ArgumentError, "ranks differ"):
            table.assign({**good, "extra": [1, 2]} if LAST else good)


def check_bad_arguments(context, rng):
    table = weft.Table(context, "rows")
    table.generate(6)
    for kind, pattern, call in [
        (TypeError, "a Context.*not str", lambda: weft.Table("rows")),
        (TypeError, "a Context.*not Table", lambda: weft.Module(table, "")),
        (TypeError, "a Context.*not Table", lambda: weft.Tally(table, "sum")),
        (TypeError, "upper is a sequence", lambda: weft.Box(20)),
        (KeyError, "only: id", lambda: table.read("mass")),
        (TypeError, "float16", lambda: table.add("x", np.float16)),
        (OverflowError, "range", lambda: table.add("x", "f4", 2**32 + 1)),
        (ValueError, "NUL", lambda: table.add("x\0y", "f4")),
        (TypeError, "integer", lambda: table.generate(1.5)),
        (ValueError, "shape", lambda: table.write("id", np.arange(99))),
        (weft.ArgumentError, "mass", lambda: table.reduce("mass")),
        (weft.ArgumentError, "", lambda: table.transform("id = (")),
        (TypeError, "Kernel", lambda: table.launch("name")),
        (ValueError, "2 or 3", lambda: weft.Box([1])),
        (ValueError, "lower", lambda: weft.Box([1, 1], [0, 0, 0])),
        (ValueError, "auto, cpu, cuda", lambda: weft.Context(device="gpu")),
        (TypeError, "intracommunicator", lambda: weft.Context(comm=3)),
        (OverflowError, "memory_limit", lambda: weft.Context(memory_limit=-1)),
        (weft.ArgumentError, "timeout", lambda: weft.Context(timeout=-1)),
        (OverflowError, "range", lambda: setattr(context, "seed", -1)),
        (MemoryError, "", lambda: table.generate(2**46)),
        (OSError, "absent", lambda: weft.File(context, "absent")),
        (TypeError, "pickled", lambda: pickle.dumps(table)),
    ]:
        with raises(kind, pattern):
            call()
    with raises(ZeroDivisionError if LAST else weft.Error, "division"), context.agree():
        assert 1 / (not LAST)


def check_values(context, rng):
    context.seed, context.step = 2**64 - 1, 7
    assert (context.seed, context.step, context.numerics) == (2**64 - 1, 7, 2)
    values = context.values
    values.set("gain", 2, np.float32, scratch=True)
    digest = context.digest()
    values["gain"] = 0.1
    assert values["gain"] == np.float32(0.1) and context.digest() == digest
    values["list"], values["word"] = [1, 2, 3], "naïve"
    same(values["list"], [1, 2, 3])
    assert values.text("word") == "naïve" and list(values) == ["gain", "list", "word"]
    assert "other" not in values and context.digest() != digest


def check_expressions(context, rng):
    x, n = rng.normal(size=300), rng.integers(0, 3, 300)
    table = weft.Table(context, "rows")
    table.assign({"x": share(x), "n": share(n), "sum": share(0 * n)})
    context.values["gain"] = 3.0
    table.transform("x = gain * x + 1")
    x = 3 * x + 1
    same(gather(table.evaluate("x * x")), x * x)
    same(table.evaluate("n", np.empty(table.rows, "f4")), share(n))
    same(table.select("x > 0"), np.flatnonzero(share(x) > 0))
    assert table.reduce("x") == (math.fsum(x), x.min(), x.max(), 300)
    assert table.reduce("x", where="n == 1").sum == math.fsum(x[n == 1])
    assert table.scan("n", through="sum") == n.sum()
    same(whole(table, "sum"), np.cumsum(n))
    table.repeat("n")
    table.filter("x < 2")
    x = np.repeat(x, n)[np.repeat(x, n) < 2]
    same(whole(table, "x"), x)
    for key, expected in ("-x", np.sort(x)[::-1]), ("x", np.sort(x)):
        table.sort(key)
        same(whole(table, "x"), expected)
    table.sort(np.abs(table.read("x")))
    same(np.abs(whole(table, "x")), np.sort(np.abs(x)))
    children = weft.Table(context)
    children.add("x", float)
    table.bear("2", into=children)
    children.append(1)
    same(whole(children, "x"), [*np.repeat(whole(table, "x"), 2), 0])


def check_joins(context, rng):
    home, income = rng.integers(1, 21, 200), rng.integers(0, 99, 200)
    homes, people = weft.Table(context), weft.Table(context)
    homes.generate(20)
    homes.add("total", np.int64)
    people.assign({"home": share(home), "income": share(income), "ours": share(0 * income)})
    with weft.Join(homes, "id", people, "home") as join:
        join.reduce("sum", "income", "total", where="income > 9")
    totals = np.bincount(home, income * (income > 9), 21)
    same(whole(homes, "total"), totals[1:])
    join = weft.Join(people, "home", homes, "id")
    join.fetch({"ours": "total"})
    same(whole(people, "ours"), totals[home])
    with raises(ValueError, "id_of_least"):
        join.reduce("mean", "id", "ours")
    homes.close()
    with raises(ValueError, "closed"):
        join.fetch({"ours": "total"})


def check_streams_do_not_depend_on_the_split(context, rng):
    rows = 3 * weft.STREAM_ROWS + 5
    with weft.Context(MPI.COMM_SELF, device="cpu") as alone:
        streams = weft.Streams(alone, rows, seed=9)
        normal = streams.fill(np.empty((rows, 2)), "normal", location=5, scale=2)
        dice = streams.fill(np.empty(rows, "i4"), "integers", lowest=1, count=6)
    assert abs(normal.mean() - 5) < 0.06 and abs(normal.std() - 2) < 0.05
    assert set(dice) == {1, 2, 3, 4, 5, 6}
    context.seed = 9
    streams = weft.Streams(context, rows, name="noise")
    assert weft.Streams(context, rows, name="noise").table is streams.table
    same(gather(streams.fill(share(0 * normal), "normal", location=5, scale=2)), normal)
    table = weft.Table(context, granule=weft.STREAM_ROWS)
    table.add("x", "i4")
    table.generate(rows)
    streams.fill_field(table, "x", "integers", lowest=1, count=6)
    same(whole(table, "x"), dice)
    streams.match(table)
    assert streams.table.rows == -(-table.rows // weft.STREAM_ROWS)
    table.transform("x = random_below(3)", streams)
    assert set(whole(table, "x")) == {0, 1, 2}
    before = whole(streams.table, "state")
    streams.deal(4 if world.rank == 0 else 0)
    same(world.bcast(streams.table.read("state")), before)
    streams.jump(1, shift=70)
    assert (whole(streams.table, "state") != before).any(axis=1).all()


def check_files(context, rng):
    box = weft.Box([2, 3], [-1, 0], open=[False, True])
    x = rng.random(30)
    table = weft.Table(context, "rows", box=box)
    table.assign({"x": share(x), "position": share(rng.random((30, 2)))})
    context.values["kT"], context.step = 1.5, 4
    digest = context.digest()
    weft.save_checkpoint(context, Path("state.h5"))
    weft.save_snapshot(table, "part.h5", fields=["x"], where="x > 0.5")
    with h5py.File("state.h5") as file, h5py.File("part.h5") as part:
        same(file["tables/rows/x"], x)
        same(part["tables/rows/x"], x[x > 0.5])
    with weft.File(context, "state.h5") as file:
        file.verify()
        assert (file.kind, file.step, file.values["kT"]) == ("checkpoint", 4, 1.5)
        assert file.tables["rows"].rows == 30 and file.tables["rows"].box == box == table.box
        same(file.read("rows", "x", 3, 5), x[3:8])
        same(file.read("rows", "position"), whole(table, "position"))
        with raises(KeyError, "'y'"):
            file.read("rows", "y")
        with raises(weft.ArgumentError):
            file.read("rows", "x", 20, 20)

    with weft.Series(context, "series", keep=1) as series:
        assert not series.resume() and series.newest is None
        series.checkpoint()
        series.snapshot(table, fields=["x"], name="frame")
        series.poll()
        series.wait()
        assert (series.newest, series.pending) == (4, 0)
        table.write("x", 0)
        assert series.resume() and context.digest() == digest
    assert Path("series/frame-000000004.h5").exists()
    table.reshape(dataclasses.replace(box, upper=(5, 3)))
    assert table.box.upper == (5, 3)

    with weft.Context(**BACKEND) as other:
        assert weft.load_checkpoint(other, "state.h5") == "checkpoint" and other.digest() == digest
        weft.Series(other, "unclosed").checkpoint()
    assert Path("unclosed/step-000000004.h5").exists()
    if world.rank == 0:
        Path("short.h5").write_bytes(Path("state.h5").read_bytes()[:-9])
    world.barrier()
    with raises(weft.DamagedError):
        weft.load_checkpoint(context, "short.h5")


def check_lammps_files(context, rng):
    if world.rank == 0:
        Path("pair.data").write_text(
            "title\n\n2 atoms\n1 atom types\n1 bonds\n1 bond types\n0 4 xlo xhi\n0 4 ylo yhi\n"
            "0 4 zlo zhi\n\nMasses\n\n1 2.5\n\nAtoms # bond\n\n2 1 1 1 2 3\n1 1 1 0.5 0 0\n\n"
            "Bonds\n\n1 1 1 2\n"
        )
    world.barrier()
    atoms = weft.Table(context, "atoms")
    weft.read_lammps(atoms, "pair.data")
    same(whole(atoms, "position"), [[0.5, 0, 0], [1, 2, 3]])
    same(whole(context.tables["bonds"], "members"), [[1, 2]])
    assert context.values["mass"] == 2.5
    with raises(weft.ArgumentError, "bonds"):
        weft.read_lammps(weft.Table(context), "pair.data", keep=[])
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        weft.read_lammps(weft.Table(context), "pair.data", keep=[], ignore=["bonds"])
    assert len(said) == (world.rank == 0)


main()
