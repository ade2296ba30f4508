"""Checkpoints with every feature that release 0.2 added resume to the same bits."""

import shutil
from pathlib import Path

import harness
import models
from models import h5py, np

OLD = harness.DATA / "release-0.2"


def test_checkpoints_resume_to_the_digests_and_logs_of_the_release(backend):
    features = 0
    for name, model, *options in map(str.split, (OLD / "runs.txt").read_text().splitlines()):
        shutil.copytree(OLD / name / "saved", name, copy_function=shutil.copyfile)
        Path(name).chmod(0o755)
        with h5py.File(f"{name}/step-000000005.h5") as file:
            features |= int(file.attrs["required_features"])
        line = [harness.BUILD / model if "/" in model else model, *options]
        digest, log = models.run(line, 12, name, "--resume", ranks=2, backend=backend)
        assert digest == (OLD / name / "digest.txt").read_text().strip(), name
        assert log == (OLD / name / "log.csv").read_text(), name
    assert features == 7
    with h5py.File("liquid/log.h5") as ours, h5py.File(OLD / "liquid/log.h5") as theirs:
        assert all(np.array_equal(ours[name], theirs[name]) for name in theirs)


harness.main()
