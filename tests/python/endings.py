"""Leaves objects to be freed in awkward orders, and ends in the way that --ending names."""

import contextlib
import gc
import random
import sys
import threading

import numpy as np
from checks import BACKEND, raises, same, world
from mpi4py import MPI

import weft

ENDING = sys.argv[sys.argv.index("--ending") + 1]


def everything(name):
    context = weft.Context(**BACKEND, timeout=60)
    table, spare = weft.Table(context, "rows", box=weft.Box([4, 4])), weft.Table(context)
    table.generate(100)
    spare.generate(10)
    space = weft.Space(table, radius=1)
    space.update()
    weft.save_checkpoint(context, "state.h5")
    search, join = weft.Search(context, np.arange(5)), weft.Join(spare, "id", table, "id")
    files = weft.File(context, "state.h5"), weft.Series(context, name)
    capsules = table.view("id").__dlpack__(), spare.view("id").__dlpack__()
    return [context, table, spare, space, search, join, *files, *capsules]


def drop_one(objects):
    objects.pop()
    gc.collect(1)


# Each rank drops them in another order, and in another thread, while the ranks go on together.
shuffler = random.Random(world.rank)
for turn in range(3 if ENDING == "exit" else 0):
    objects = everything(f"series-{turn}")
    context = objects[0]
    shuffler.shuffle(objects)
    while objects:
        thread = threading.Thread(target=drop_one, args=[objects])
        thread.start()
        thread.join()
        assert weft.Table(context).total == 0
        context.sync()
    if turn == 0:
        context.close()
    del context

with weft.Context(**BACKEND) as context:
    for _ in range(20):
        table = weft.Table(context)
        table.generate(100_000)
    assert context.describe().memory_held < 4 * 800_000, "garbage tables are not destroyed"

kept = everything("series")
if BACKEND["device"] == "cpu":
    array, ids = np.from_dlpack(kept[1].view("id")), kept[1].read("id")
if ENDING == "finalize":
    MPI.Finalize()
    kept[0].close()
    with raises(weft.UnavailableError, "MPI has ended"):
        weft.Context()
    if BACKEND["device"] == "cpu":
        same(array, ids)
if ENDING == "raise":
    with kept[0] as context:
        if world.rank == world.size - 1:
            raise LookupError("one rank's own")
        context.sync()
if ENDING == "catch":
    with contextlib.suppress(weft.Error), kept[0].agree():
        if world.rank == world.size - 1:
            raise LookupError("all hear of it")
    kept[0].sync()
if ENDING == "go-on":
    try:
        with kept[0].agree():
            raise LookupError("all raise it")
    except LookupError:
        if world.rank == world.size - 1:
            raise
    weft.Context(**BACKEND)
print("ended")
