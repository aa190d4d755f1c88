"""Lets tests share a benchmark that was run once, and still change it."""

import copy
import shutil

from tests.support.benchmarks import MadeUpBenchmark


class FinishedBenchmark:
    def __init__(self, folder, **sizes):
        self._benchmark = MadeUpBenchmark(folder / "benchmark", **sizes)
        assert self._benchmark.run().exit_code == 0
        self._snapshot = shutil.copytree(self._benchmark.folder, folder / "snapshot")

    def restored(self):
        """As it was after its run, and in the same place, since a manifest names its inputs by absolute path."""
        if self._benchmark.folder.exists():
            shutil.rmtree(self._benchmark.folder)
        shutil.copytree(self._snapshot, self._benchmark.folder)
        return copy.deepcopy(self._benchmark)
