"""A model with no kernels, which misbehaves as its parameter says. With --library it is run through
Model.run, as in a notebook."""

import os
import signal
import sys
import time

import numpy as np

import weft


class Walk(weft.Model):
    """rows that count the steps"""

    parameters = {
        "mishap": "none",
        "at": weft.Parameter(3, "[0, 99]", "the step of the mishap"),
        "gain.I": weft.Parameter(float),
    }
    observables = ["mean"]
    particles = 10
    hidden = 0

    def start(self, run):
        weft.Table(run.context, "particles").generate(run.particles)

    def prepare(self, run):
        if run["mishap"] == "refuse":
            raise weft.UsageError("100% wrong")
        self.rows = weft.Table(run.context, "particles")
        self.rows.add("x", np.float64)
        run.add_observable("ends", 2)
        run.set_time_step(0.5)

    def step(self, run):
        context = run.context
        self.rows.transform(f"x += {run['gain.1'] if 'gain.1' in run else 1} + {self.hidden}")
        self.capsule = self.rows.view("x").__dlpack__()
        mishap = run["mishap"] if context.step == run["at"] else "none"
        self.hidden += mishap == "hide"
        if mishap == "finish":
            run.finish()
        if context.rank == context.ranks - 1:
            self.misbehave(run, mishap)
        context.sync()

    def misbehave(self, run, mishap):
        if mishap == "raise":
            raise LookupError("the last rank's own")
        if mishap == "stop":
            run.stop()
        if mishap in ("interrupt", "insist"):
            os.kill(os.getpid(), signal.SIGINT)
        if mishap == "insist":
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(100)

    def observe(self, run):
        x = self.rows.reduce("x")
        if run["mishap"] == "forget":
            return {}
        if run["mishap"] == "summary":
            return {"mean": x, "ends": [0, 0]}
        return {"mean": x.sum / x.rows, "ends": [x.min, run.time]}

    def release(self, run):
        self.ended = run.context.step, run.context.comm.allreduce(1)


def use_as_a_library():
    from checks import BACKEND, raises, world

    walk, last = Walk(), world.rank == world.size - 1
    with raises(KeyboardInterrupt):
        walk.run(steps=10**9, output="out", set={"mishap": "interrupt"}, **BACKEND)
    stopped = walk.ended[0]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert walk.run("--resume", steps=stopped + 2, output="out", **BACKEND)
    assert walk.ended == (stopped + 2, world.size)
    with raises(ValueError, "closed"):
        walk.rows.read("x")
    with raises(KeyboardInterrupt):
        walk.run(steps=10**9, set={"mishap": "interrupt"}, **BACKEND)
    with raises(KeyboardInterrupt if last else weft.Error):
        walk.run(set={"mishap": "insist"}, **BACKEND)
    with raises(LookupError if last else weft.Error, "the last rank's own"):
        walk.run(set={"mishap": "raise"}, **BACKEND)
    with raises(ValueError if world.rank == 0 else weft.Error, r"keys \['mean', 'ends'\]"):
        walk.run(set={"mishap": "forget"}, **BACKEND)
    with raises(TypeError if world.rank == 0 else weft.Error, "'mean' must be one number"):
        walk.run(set={"mishap": "summary"}, **BACKEND)
    with raises(weft.UsageError, "^100% wrong$"):
        walk.run(set={"mishap": "refuse"}, **BACKEND)
    with raises(weft.UsageError, "stepz"):
        walk.run(stepz=3)
    assert not walk.run(steps=10**9, set={"mishap": "stop"}, **BACKEND)
    assert walk.run(set={"mishap": "finish"}, **BACKEND) and walk.ended[0] == 3
    assert walk.run(until=2, log_every=2, output="swept", sweep={"gain.1": [2, 3, 4]}, **BACKEND)
    assert walk.run(steps=2, comm=world.Split(world.rank), **BACKEND) and walk.ended == (2, 1)


if "--library" in sys.argv:
    use_as_a_library()
else:
    Walk().main()
