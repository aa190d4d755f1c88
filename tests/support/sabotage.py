"""Holds a run at a known point, so that a fault strikes midway without any timing."""

from pathlib import Path

from tests.support.processes import wait_until

SABOTAGED = {"PYTHONPATH": str(Path(__file__).with_name("saboteur"))}


class Gate:
    """With `env`, a process that measures a patch holding PAUSE_HERE waits until the gate is opened."""

    def __init__(self, folder):
        self._folder = Path(folder) / "gate"
        self._folder.mkdir()
        self.env = {**SABOTAGED, "SABOTEUR_GATE": str(self._folder)}

    def paused_process(self):
        return int(wait_until(lambda: list(self._folder.glob("paused-*")))[0].name.removeprefix("paused-"))

    def open(self):
        (self._folder / "open").touch()
