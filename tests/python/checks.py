"""What the programs in this directory share. tests/test_python.py starts them, on one rank and on
several, with the options of a back end. Each runs its functions whose names start with check_."""

import argparse
import contextlib
import re
import sys

import numpy as np
from mpi4py import MPI

import weft

world = MPI.COMM_WORLD
parser = argparse.ArgumentParser()
parser.add_argument("--device")
parser.add_argument("--transport", default="auto")
BACKEND = vars(parser.parse_known_args()[0])


def share(whole):
    """This rank's part of an array. The parts are uneven, and rank 1's is empty."""
    weights = np.cumsum([0, *(0 if rank == 1 else rank + 1 for rank in range(world.size))])
    first, end = (len(whole) * weights // weights[-1])[world.rank : world.rank + 2]
    return whole[first:end].copy()


def gather(part):
    return np.concatenate(world.allgather(part))


def whole(table, name):
    return gather(table.read(name))


def by_id(table, name):
    return whole(table, name)[np.argsort(whole(table, "id"))]


def same(found, expected):
    np.testing.assert_array_equal(found, expected)


@contextlib.contextmanager
def raises(kind, pattern=""):
    try:
        yield
    except kind as error:
        assert re.search(pattern, str(error)), f"the message was: {error}"
    else:
        raise AssertionError(f"no {kind} was raised")


def main():
    """Gives each check a new context, and the same random numbers on all ranks."""
    checks = [f for name, f in vars(sys.modules["__main__"]).items() if name.startswith("check_")]
    for check in checks:
        with weft.Context(**BACKEND, timeout=60) as context:
            assert context.device == BACKEND["device"] and context.ranks == world.size
            check(context, np.random.default_rng(1))
    if world.rank == 0:
        print(len(checks), "passed")
