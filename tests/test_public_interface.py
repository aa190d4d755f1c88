"""What is public is promised to every later release. Add lines to public_interface.txt; never remove or change one."""

import dataclasses
import inspect
import re
from pathlib import Path
from typing import get_args

import click
from pydantic import BaseModel

import parsimony
import pipeline
from pipeline.cli import main
from pipeline.model.config import Config
from tests.support import ROOT

STORED_RUN = ROOT / "tests/pipeline/store/stored/format-1"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")), ROOT / "CHANGELOG.md"]


def library():
    for package in (parsimony, pipeline):
        for name in package.__all__:
            value = getattr(package, name)
            yield f"python {package.__name__} {name}"
            if dataclasses.is_dataclass(value):
                yield from (f"attribute {name} {field.name}" for field in dataclasses.fields(value))
            elif inspect.isfunction(value):
                yield from (f"argument {name} {argument}" for argument in inspect.signature(value).parameters)


def commands(group=main, prefix=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield f"command {prefix}{name}"
        for option in command.params:
            if isinstance(option, click.Option):
                yield from (f"flag {prefix}{name} {flag}" for flag in option.opts)
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix}{name} ")


def config_keys(model=Config, prefix=""):
    for name, field in model.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        sections = [kind for kind in kinds if inspect.isclass(kind) and issubclass(kind, BaseModel)]
        yield from config_keys(sections[0], f"{name} ") if sections else [f"key {prefix}{name}"]


def views():
    with pipeline.open_run(STORED_RUN) as run:
        columns = run.sql("SELECT table_name, column_name FROM information_schema.columns").fetchall()
        macros = run.sql("SELECT function_name, parameters FROM duckdb_functions() WHERE NOT internal").fetchall()
    for view, column in columns:
        if not view.startswith("_") and not column.startswith("_"):
            yield from (f"view {view}", f"column {view} {column}")
    for macro, arguments in macros:
        if not macro.startswith("_"):
            yield from (f"macro {macro}", *(f"argument {macro} {argument}" for argument in arguments))


def interface():
    return sorted({*library(), *commands(), *config_keys(), *views()})


def test_the_interface_is_the_pinned_one():
    assert interface() == Path(__file__).with_name("public_interface.txt").read_text().splitlines()


def test_all_of_it_is_documented():
    words = set(re.findall(r"[\w-]+", "\n".join(page.read_text() for page in PAGES)))
    assert [item for item in interface() if item.split()[-1] not in words] == []
