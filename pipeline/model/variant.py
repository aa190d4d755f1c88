"""The choices that make one variant of a ranking."""

from dataclasses import dataclass

from parsimony.core.errors import InputError

BASELINES = ("peers", "human")
LARGEST_COUNT = 2**31 - 1


@dataclass(frozen=True)
class Variant:
    """The arguments of the `ranking_with` macro, which are also the flags of `parsimony rank`."""

    baseline: str = "peers"
    min_peers: int = 3
    min_tasks: int = 0
    strict: bool = False
    guarded: bool = False
    like_upstream: bool = False

    def __post_init__(self) -> None:
        if self.baseline not in BASELINES:
            raise InputError(f"baseline must be 'peers' or 'human', not {self.baseline!r}.")
        for name, least in (("min_peers", 1), ("min_tasks", 0)):
            if type(count := getattr(self, name)) is not int or not least <= count <= LARGEST_COUNT:
                raise InputError(f"{name} must be an int from {least} to {LARGEST_COUNT:,}, not {count!r}.")
        for name in ("strict", "guarded", "like_upstream"):
            if not isinstance(switch := getattr(self, name), bool):
                raise InputError(f"{name} must be True or False, not {switch!r}.")
        for name in ("baseline", "min_peers", "min_tasks", "guarded") if self.like_upstream else ():
            if getattr(self, name) != getattr(Variant, name):
                raise InputError(f"--like-upstream makes every choice itself. Leave out --{name.replace('_', '-')}.")

    def switches(self) -> list[str]:
        """The names of the switches that are on."""
        return [name for name, value in vars(self).items() if value is True]

    def description(self) -> list[str]:
        """A few words on each choice, for a title."""
        if self.like_upstream:
            return ["like upstream"]
        words = ["ratio to the human reference" if self.baseline == "human" else "peer ratio"]
        if self.baseline == "peers" and self.min_peers != Variant.min_peers:
            words.append(f"min. peers {self.min_peers}")
        if self.min_tasks:
            words.append(f"min. shared tasks {self.min_tasks}")
        return words + self.switches()
