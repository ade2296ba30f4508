"""The package's way with a GPU, on a CPU context that is told that its memory is a GPU's."""

import numpy as np
from checks import main, raises, same

import weft
from weft import _dlpack

STREAM = 77
events = []
_dlpack.wait_for_gpu = lambda: events.append("all streams")


class OnGpu:
    """Another library's array."""

    def __init__(self, array, index=0):
        self.array, self.device = array, (_dlpack.CUDA, index)

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, *, stream, max_version):
        events.append(stream)
        return _dlpack.export(self.array, self.device, max_version)


def pretend(context):
    def wait():
        events.append("weft's stream")
        weft.Context._wait(context)

    weft.Context.stream = STREAM
    context._on_gpu, context._dlpack_device, context._wait = True, (_dlpack.CUDA, 0), wait


def happened():
    found = events[:]
    events.clear()
    return found


def check_arguments(context, rng):
    pretend(context)
    x = rng.random(20)
    keys, values = x.copy(), np.arange(20)
    weft.sort(context, OnGpu(keys), values)
    assert happened() == [STREAM, "weft's stream"]
    same(keys, np.sort(x))
    same(values, np.argsort(x))
    same(weft.Search(context, keys).query(OnGpu(x)), np.argsort(values))
    with raises(ValueError, "another device"):
        weft.sort(context, OnGpu(keys, index=1))
    with raises(ValueError, "contiguous"):
        weft.sort(context, OnGpu(keys[::2]))
    with raises(TypeError, "must be float64"):
        weft.Search(context, keys).query(OnGpu(values))


def check_views(context, rng):
    pretend(context)
    table = weft.Table(context)
    table.add("x", float)
    table.generate(5)
    happened()
    for version in None, (1, 0):
        capsule = table.view("id").__dlpack__(stream=1, max_version=version)
        tensor, _ = _dlpack._open(capsule)
        assert (tensor.device_type, tensor.data) == (_dlpack.CUDA, table._field("id").data)
        assert happened() == ["weft's stream"]
        table.transform("x += 1")
        assert happened() == ["all streams", "weft's stream"]
        del capsule
        table.transform("x += 1")
        table.transform("x += 1")
        assert happened() == ["all streams"]
    with raises(TypeError, "Table.read"):
        np.asarray(table.view("id"))
    with raises(BufferError):
        table.view("id").__dlpack__(dl_device=(_dlpack.CPU, 0), copy=False)
    with raises(ValueError, "on the context's"):
        table.attach("y", np.zeros(5))


main()
