"""What the settings may be, and their default limits. A program can show these without loading the reviewer."""

from typing import Literal

Provider = Literal["anthropic", "openai", "none"]
OpenAIApi = Literal["responses", "chat"]
FailOn = Literal["blocker", "should-fix", "nit", "never"]

DEFAULT_LIMITS = {
    "max_turns": 20,
    "max_tokens": 1_000_000,
    "max_answer_tokens": 32_000,  # thinking counts towards it
    "part_size": 80_000,
    "timeout": 600,
    "retries": 3,
}
