"""Users' arrays and views, in the library that --library names.

"dlpack" is NumPy behind the bare protocol, which on the CPU takes the path that CuPy and PyTorch
take on a GPU. Where those run, their work is queued behind a slow kernel on a stream that nothing
else waits for, so that a missing wait gives wrong numbers.
"""

import contextlib
import gc
import sys
import threading

if "torch" in sys.argv:
    import torch  # before weft, since it needs its own NCCL

import numpy as np
from checks import BACKEND, by_id, gather, main, raises, same, share, whole, world

import weft

LIBRARY = sys.argv[sys.argv.index("--library") + 1]
ON_DEVICE = LIBRARY in ("cupy", "torch") or BACKEND["device"] == "cpu"
LAST = world.rank == world.size - 1
busy = contextlib.nullcontext


class Bare:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Unversioned(Bare):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


if LIBRARY == "cupy":
    import cupy

    own, host, from_dlpack = cupy.asarray, cupy.asnumpy, cupy.from_dlpack
    SPIN = 'extern "C" __global__ void spin() { for (auto t = clock64(); clock64() - t < 2e7;); }'

    @contextlib.contextmanager
    def busy():
        cupy.cuda.Device().synchronize()
        with cupy.cuda.Stream(non_blocking=True):
            cupy.RawKernel(SPIN, "spin")((1,), (1,), ())
            yield

elif LIBRARY == "torch":
    from_dlpack = torch.from_dlpack

    def own(array):
        return torch.tensor(array, device=BACKEND["device"])

    def host(tensor):
        return tensor.cpu().numpy()

    if BACKEND["device"] == "cuda":

        @contextlib.contextmanager
        def busy():
            torch.cuda.synchronize()
            with torch.cuda.stream(torch.cuda.Stream()):
                torch.cuda._sleep(20_000_000)
                yield

else:
    own, host = np.array, np.asarray
    from_dlpack = np.asarray if LIBRARY == "numpy" else np.from_dlpack

give = Bare if LIBRARY == "dlpack" else lambda array: array


def check_sort_and_search_in_place(context, rng):
    keys = rng.integers(-500, 500, 3000).astype("i4")
    rows = np.arange(6000.0).reshape(3000, 2)
    count = len(share(keys))
    mine, values = own(np.resize(-share(keys), 3000)), own(np.resize(share(rows), (3000, 2)))
    with busy():
        mine *= -1
        got = weft.sort(context, give(mine), give(values), count=count)
        found = host(mine)[:got], host(values)[:got]
    assert got == 3000 // world.size
    same(gather(found[0]), np.sort(keys))
    same(gather(found[1]), rows[np.argsort(keys, kind="stable")])

    queries = share(rng.integers(-600, 600, 100).astype("i4"))
    lower, upper = (np.searchsorted(np.sort(keys), queries, side) for side in ("left", "right"))
    with weft.Search(context, give(mine[:got]), index=True, check=True) as search:
        answers = search.query(give(own(queries)))
        assert type(answers) is type(mine)
        same(host(answers), lower)
        search.query(give(own(queries)), "upper", out=give(answers))
        same(host(answers), upper)
        same(search.query(queries.tolist(), "count"), upper - lower)
        same(search.shared([0, 7], "count"), [(keys == 0).sum(), (keys == 7).sum()])
        same(search.dense(-500, 1000, "count"), np.bincount(keys + 500, minlength=1000))
        with raises(ValueError, "int32 cannot hold"):
            search.query([0.5] if LAST else [1])
        with raises(ValueError, "2 elements"):
            search.query([1, 2], out=np.empty(1 if LAST else 2, "i8"))
    with raises(weft.ArgumentError, "sorted"):
        weft.Search(context, give(own([3.0, 1.0])), check=True)


def check_local_sorts_and_maps(context, rng):
    x = rng.normal(size=100 + world.rank).astype("f4")
    mine = own(x)
    assert weft.sort(context, give(mine), local=True) == len(x)
    same(host(mine), np.sort(x))
    with busy():
        mine *= 2
        same(host(weft.map_arrays(context, "_1 - _2", give(mine), x)), 2 * np.sort(x) - x)
    with raises(ValueError, "differ in length"):
        weft.map_arrays(context, "_1 + _2", x, x[1:])
    assert weft.sort(context, give(own(x[:0]))) == 0
    streams = [weft.Streams(context, 200 * world.size) for _ in range(2)]
    streams[0].fill(give(mine), "uniform")
    same(host(mine), streams[1].fill(0 * x, "uniform"))


def check_host_arrays_of_any_layout(context, rng):
    grid = rng.random((40, 3))
    expected = grid.copy()
    expected[::-1, 1] = np.sort(grid[:, 1])
    weft.sort(context, give(grid[::-1, 1]), local=True)
    same(grid, expected)
    weft.sort(context, Unversioned(grid[:, 0]), local=True)
    same(grid[:, 0], np.sort(expected[:, 0]))
    records = np.zeros(40, [("tag", "i8"), ("key", "f8")])
    records["tag"], records["key"] = np.arange(40), expected[:, 2]
    weft.sort(context, records, by="key", local=True)
    same(records["tag"], np.argsort(expected[:, 2]))

    frozen = np.arange(4.0)
    frozen.flags.writeable = False
    for bad, pattern in [
        (frozen, "writable"),
        ([2.0, 1.0], "writable"),
        (grid, "shape"),
        (records, "`by`"),
        (np.array([None, None]), "objects"),
        (np.zeros(4, "f2"), "float16"),
    ]:
        with raises((TypeError, ValueError), pattern):
            weft.sort(context, bad if LAST else np.arange(4.0))
    with raises(ValueError, "4 keys, but 3 values"):
        weft.sort(context, np.arange(4.0), np.arange(3 if LAST else 4))
    if world.size > 1:
        with raises(weft.Error, "room|capacity"):
            weft.sort(context, share(np.arange(90.0)))


def scattered(context, rng):
    table = weft.Table(context, "rows", box=weft.Box([8, 8]))
    x = rng.random((500, 3)).astype("f4")
    table.assign({"position": share(8 * rng.random((500, 2))), "x": share(x)})
    return table, x


def check_views_share_memory_until_rows_move(context, rng):
    if not ON_DEVICE:
        with raises(TypeError, "Table.read"):
            np.asarray(scattered(context, rng)[0].view("x"))
        return
    table, x = scattered(context, rng)
    view = table.view("x")
    assert view.shape == (table.rows, 3) and view.dtype == np.float32
    array = from_dlpack(view)
    with busy():
        array *= 2
        table.transform("x[0] += 1")
        x = 2 * x + np.float32([1, 0, 0])
        same(host(array), share(x))
    with busy():
        array *= 0.5
        del array
    x *= 0.5
    same(whole(table, "x"), x)

    space = weft.Space(table, radius=1)
    moves = [space.update, table.rebalance, lambda: table.sort("id"), space.update]
    moves += [lambda: weft.save_checkpoint(context, "a.h5"), lambda: table.resize(table.rows)]
    moves += [lambda: weft.load_checkpoint(context, "a.h5"), space.update]
    old = []
    for move in moves:
        array, before = from_dlpack(view), table.read("x")
        move()
        same(host(array), before)
        array *= 0
        same(by_id(table, "x"), x)
        old.append(array)
    array, before = from_dlpack(view), table.read("x")
    table.remove("x")
    same(host(array), before)
    array, before = from_dlpack(table.view("id")), table.read("id")
    context.close()
    same(host(array), before)
    assert not any(host(each).any() for each in old)
    with raises(ValueError, "closed"):
        from_dlpack(view)


def check_views_are_given_back(context, rng):
    if not ON_DEVICE:
        return
    table, x = scattered(context, rng)
    space = weft.Space(table, radius=1)
    space.update()
    second = table.view("x") if LIBRARY == "numpy" else Unversioned(table.view("x"))
    arrays = [from_dlpack(table.view("x")), from_dlpack(second)]
    same(host(arrays[1]), table.read("x"))
    table.view("x").__dlpack__(max_version=(1, 0))  # which nothing consumes
    thread = threading.Thread(target=arrays.clear)
    thread.start()
    thread.join()
    gc.collect()
    assert not context._loans._open
    if np.lib.NumpyVersion(np.__version__) >= "2.1.0":
        same(np.from_dlpack(table.view("x"), device="cpu", copy=True), table.read("x"))

    keys = weft.Table(context)
    keys.assign({"key": x[:, 0]})
    weft.sort(context, keys.view("key"), local=True)
    search = weft.Search(context, keys.view("key"), local=True)
    keys.close()
    same(search.query(x[:9, 0]), np.searchsorted(np.sort(x[:, 0]), x[:9, 0]))


def check_attached_arrays(context, rng):
    x = rng.random(50)
    table, mine = weft.Table(context), own(x)
    if not ON_DEVICE:
        with raises(ValueError, "on the context's cuda"):
            table.attach("x", mine)
        return
    table.attach("x", give(mine))
    table.resize(50)
    with busy():
        mine += 1
        table.transform("x *= 2")
        same(host(mine), 2 * (x + 1))
    with raises(MemoryError, "room for 50"):
        table.resize(51)
    array = from_dlpack(table.view("x"))
    del mine
    table.close()
    gc.collect()
    same(host(array), 2 * (x + 1))


main()
