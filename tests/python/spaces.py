"""Kernels, spaces, links and tallies, against brute force."""

import dataclasses
import math
from pathlib import Path

import numpy as np
from checks import by_id, main, raises, same, share, whole, world

import weft

KERNELS = """\
#include <weft/bins.h>
typedef struct shown { int32_t weight; weft_token token; double half; } shown;

WEFT_KERNEL(weigh, k)
{
    int32_t sum = 0;
    WEFT_FOR_NEIGHBOURS (k, n)
        sum += WEFT_OTHER_FIELD(k, int32_t, "weight")[n.row];
    WEFT_FIELD(k, int32_t, "sum")[k->row] = sum;
}
WEFT_STEP_KERNEL(wander, k, shown)
{
    int32_t sum = 0;
    WEFT_FOR_NEIGHBOURS (k, n)
        sum += WEFT_SEEN(k, shown, n.row).weight + (int32_t)(2 * WEFT_SEEN(k, shown, n.row).half);
    WEFT_FIELD(k, int32_t, "sum")[k->row] = sum;
    weft_move(k, 0.001f * (float)(sum % 50), 0.03f, 0);
}
WEFT_KERNEL(survey, k)
{
    int32_t weight = WEFT_FIELD(k, int32_t, "weight")[k->row];
    WEFT_SUM(k, "weight", weight);
    WEFT_BIN_MAX(k, "last", weight, (double)weft_id(k));
    if (weight == 0)
        weft_die(k);
    if (weight == 1)
        weft_bear(k, 2);
}
WEFT_KERNEL(fail, k)
{
    if (weft_id(k) == 300)
        WEFT_FAIL(k, "too far");
}
"""


def populate(context, rng, **options):
    table = weft.Table(context, "rows", box=weft.Box([12, 12]))
    weight = rng.integers(0, 9, 300).astype("i4")
    position = rng.integers(0, 12 * 64, (300, 2)) / 64
    table.assign({"position": share(position), "weight": share(weight), "half": share(weight / 2)})
    table.add("weight", "i4", ghost=True)
    table.add("sum", "i4")
    apart = (position[:, None] - position + 6) % 12 - 6
    near = ((apart**2).sum(axis=2) < 1.0001) & ~np.eye(300, dtype=bool)
    return table, weft.Space(table, radius=math.sqrt(1.0001), **options), weight, near


def check_neighbours_tallies_and_turnover(context, rng):
    kernels = weft.Module(context, KERNELS)
    assert list(kernels) == ["fail", "survey", "wander", "weigh"]
    table, space, weight, near = populate(context, rng)
    context.start_timers(every=1)
    space.weigh(table, "weight")
    space.update()
    assert world.allreduce(space.describe().rows) == 300
    table.launch_neighbours(kernels.weigh)
    same(by_id(table, "sum"), near @ weight)
    table.write("weight", 1)
    space.refresh(table, "weight")
    table.launch_neighbours(kernels["weigh"], table)
    same(by_id(table, "sum"), near.sum(axis=1))
    times = context.read_timers()
    assert 0 < times["binning"].max <= times["total"].max

    table.transform("weight = i32(2 * half)")
    total, last = weft.Tally(context, "weight"), weft.Tally(context, "last", 9, kind="maxima")
    table.allow_turnover()
    table.launch(kernels.survey)
    totals, ids = weft.take(total, last)
    assert totals.sum == weight.sum() and total.take().sum == 0
    same(ids, [np.flatnonzero(weight == each)[-1] + 1 for each in range(9)])
    table.launch(kernels.fail)
    with raises(weft.KernelError, "too far"):
        context.sync()
    assert table.turnover() == (2 * (weight == 1).sum(), (weight == 0).sum())
    with raises(TypeError, "use launch_step"):
        table.launch(kernels.wander)
    with raises(AttributeError, "only: fail"):
        table.launch(kernels.absent)
    table.close()
    with raises(ValueError, "Space is closed"):
        space.update()


def check_a_batch_equals_its_steps_with_views_held(context, rng):
    kernels = weft.Module(context, KERNELS)
    table, space, weight, near = populate(context, rng, skin=0.4)
    space.show(table, "weight", weft.TOKEN, "half")
    weft.save_checkpoint(context, "start.h5")

    def grow(box):
        return dataclasses.replace(box, upper=(box.upper[0] + 0.001, 12))

    space.update()
    for context.step in range(1, 13):
        held = [table.view(name).__dlpack__() for name in table.fields]
        table.add_position(table.box)  # which detaches them between an advance and its launch
        table.launch_step(kernels.wander)
        if context.step == 1:
            same(by_id(table, "sum"), 2 * near @ weight)
        table.reshape(grow(table.box))
        held += [table.view(name).__dlpack__() for name in table.fields]
        space.advance()
    assert space.describe().sorts < 12
    digest = context.digest()

    weft.load_checkpoint(context, "start.h5")
    space.update()
    context.step = 1
    space.launch_steps(kernels.wander, last=5, reshape=grow)
    context.step += 1
    space.launch_steps((table, kernels.wander, table), last=12, reshape=grow)
    assert (context.step, context.digest()) == (12, digest)
    with raises(ZeroDivisionError if world.rank == 0 else weft.Error):
        space.launch_steps(kernels.wander, last=20, reshape=lambda box: 1 / world.rank and box)


def check_links(context, rng):
    table, space, _, _ = populate(context, rng)
    pairs = np.stack([np.arange(1, 300), np.arange(2, 301)], axis=1)
    bonds = weft.Links(table, "bonds")
    bonds.from_list({"members": share(pairs), "length": share(np.arange(299.0))})
    bonds.add_field("age", "i4")
    space.update()
    same(by_id(table, "bonds.count"), [1, *[2] * 298, 1])
    same(by_id(table, "bonds")[1], [1, 3])
    listed = bonds.to_list()
    order = np.argsort(whole(listed, "length"))
    same(whole(listed, "members")[order], pairs)
    bonds.from_list({"members": pairs}, whole=True)
    same(by_id(table, "bonds.count"), [1, *[2] * 298, 1])
    with raises(weft.ArgumentError, "999"):
        bonds.from_list({"members": [[1, 999]] if world.rank == 0 else []})


def check_a_compilers_error_names_the_users_line(context, rng):
    text = """
WEFT_KERNEL(wrong, k)
{
    undeclared = 1;
}"""
    line = Path(__file__).read_text().splitlines().index("    undeclared = 1;") + 1
    with raises(weft.ArgumentError, rf"spaces\.py[:(]{line}\b.*undeclared"):
        weft.Module(context, text)
    with raises(OSError, "absent.c"):
        weft.Module(context, Path("absent.c"))


main()
