"""TOML in, a validated model out, with every problem named at once."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from pydantic import BaseModel, ValidationError

from foldcube.errors import InputError, did_you_mean
from foldcube.harness.study.schema import Study

if TYPE_CHECKING:
    from xarray import DataTree

MOST_BYTES = 10_000_000


def read_study(path: Path) -> Study:
    return read_toml(path, Study)


def stored_study(tree: DataTree) -> Study:
    """The study that a run was made from."""
    return Study.model_validate(json.loads(tree.attrs["study"]), context={"stored": True})


def read_toml[Model: BaseModel](path: Path, model: type[Model]) -> Model:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is larger than 10 MB. Give the TOML file, not the data.")
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Give a TOML file saved as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, and a path with "
            "backslashes needs 'single' ones."
        ) from error
    try:
        return model.model_validate(table)
    except ValidationError as error:
        problems: dict[tuple[Any, ...], str] = {}
        # Of a value that may have several types, what its own type lacks says the most.
        for problem in sorted(error.errors(), key=lambda each: each["type"].endswith("_type")):
            place = _place(table, problem)
            problems.setdefault(place, f"{path}: {_sentence(model, place, problem)}")
        raise InputError(*problems.values()) from error


def _place(table: Any, problem: Mapping[str, Any]) -> tuple[Any, ...]:
    """The keys that lead to a problem, without the names that pydantic gives union members."""
    place = []
    for key in problem["loc"]:
        if isinstance(table, dict) and key in table:
            place.append(key)
            table = table[key]
    return (*place, problem["loc"][-1]) if problem["type"] == "missing" else tuple(place)


def _sentence(model: type[BaseModel], place: tuple[Any, ...], problem: Mapping[str, Any]) -> str:
    key, value = ".".join(map(str, place)), problem["input"]
    if problem["type"] == "extra_forbidden":
        return f"unknown key {key}. {did_you_mean(place[-1], _keys_at(model, place[:-1]))}"
    if problem["type"] == "missing":
        return f"{key} is missing. Add it."
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    shown = "" if isinstance(value, dict) else f" = {value!r:.80}"
    return f"{key}{shown}: {message}." if key else f"{message}."


def _keys_at(annotation: Any, place: tuple[Any, ...]) -> list[str]:
    """The keys that the table at ``place`` accepts."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        return _keys_at(fields[place[0]].annotation, place[1:]) if place else list(fields)
    inside_mapping = getattr(annotation, "__origin__", None) is dict
    rest = place[1:] if inside_mapping else place
    return [key for member in get_args(annotation) for key in _keys_at(member, rest)]
