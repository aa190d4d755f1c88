"""Gives each task its language."""

from dataclasses import replace

from pipeline.benchmark import Task
from pipeline.config import TasksConfig


def language_name(text: str) -> str:
    return text.lower()


def with_languages(tasks: list[Task], config: TasksConfig) -> list[Task]:
    return [replace(task, language=language_name(task.language or "python")) for task in tasks]
