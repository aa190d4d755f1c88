"""Counts a review's turns and tokens, and stops it at the cap."""

import json

from pydantic import BaseModel

from parsimony.review.providers.base import Reply
from parsimony.review.verdict import ReviewError

_CHARACTERS_PER_TOKEN = 4


class Usage(BaseModel):
    """A count of tokens is None if the server left it out of any answer."""

    turns: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0

    def __str__(self) -> str:
        turns = f"{self.turns} turn{'s' * (self.turns != 1)}"
        if self.input_tokens is None or self.output_tokens is None:
            return f"{turns}, tokens not reported by the server"
        return f"{turns}, {self.input_tokens:,} tokens in and {self.output_tokens:,} out"


def estimate_tokens(content: object) -> int:
    return len(json.dumps(content, ensure_ascii=False)) // _CHARACTERS_PER_TOKEN


class Budget:
    def __init__(self, max_tokens: int) -> None:
        self.usage = Usage()
        self._cap = self.tokens_left = max_tokens

    def require(self, tokens: int) -> None:
        if tokens >= self.tokens_left:
            raise ReviewError(f"the review needs more than its cap of {self._cap:,} tokens. Raise --max-tokens.")

    def spend(self, reply: Reply, estimated_input: int) -> None:
        """The cap holds by estimate where a server reports nothing."""
        self.tokens_left -= reply.input_tokens or estimated_input
        self.tokens_left -= reply.output_tokens or estimate_tokens(reply.message)
        self.usage = Usage(
            turns=self.usage.turns + 1,
            input_tokens=_add(self.usage.input_tokens, reply.input_tokens),
            output_tokens=_add(self.usage.output_tokens, reply.output_tokens),
        )


def _add(total: int | None, more: int | None) -> int | None:
    return None if total is None or more is None else total + more
