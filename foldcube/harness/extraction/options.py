"""From what the user wrote to a recipe, with every mistake found before any image is read."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from foldcube.datasets.images.cases import WITHOUT_MASK_FILES
from foldcube.datasets.images.regions import Choice
from foldcube.errors import InputError
from foldcube.harness.extraction.recipes import Radiomics, network
from foldcube.methods.radiomics import Settings


def radiomics_recipe(
    radiomics: Mapping[str, Any], root: Path, masks: str, choice: Choice, model: str | None
) -> Radiomics:
    """``radiomics`` is a study's table of that name, and ``model`` the user's ONNX file."""
    settings = read_settings(radiomics, root)
    if settings.backend == "pyradiomics" and not find_spec("radiomics"):
        raise InputError('backend = "pyradiomics" needs the extra: pip install ".[pyradiomics]"')
    if choice is not None and masks in WITHOUT_MASK_FILES:
        raise InputError(f'A mask label needs mask files, and the masks are "{masks}". Remove it.')
    if model and masks != "auto":
        raise InputError(f'{model}: a model is used only when the masks are "auto".')
    return Radiomics(
        settings.model_copy(update={"label": None}),
        settings.label if choice is None else choice,
        read_model(root / model if model else None) if masks == "auto" else None,
    )


def read_settings(radiomics: Mapping[str, Any], root: Path) -> Settings:
    """Keys beside ``params`` override that pyradiomics parameter file."""
    given = dict(radiomics)
    if "params" not in given:
        return Settings.checked(given)
    if not isinstance(name := given.pop("params"), str):
        raise InputError(f"[radiomics] params is {name!r}. Give the name of a pyradiomics file.")
    from_file = _read_parameter_file(root / name).model_dump(exclude_unset=True)
    if given.keys() & {"bin_width", "bin_count"}:
        from_file = {key: value for key, value in from_file.items() if not key.startswith("bin_")}
    return Settings.checked(from_file | given)


def _read_parameter_file(path: Path) -> Settings:
    import yaml

    text = _read(path, "parameter file")
    try:
        return Settings.from_pyradiomics(yaml.safe_load(text))
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    except InputError as error:
        raise InputError(*(f"{path}: {problem}" for problem in error.args)) from error


def read_model(path: Path | None) -> bytes:
    """The bytes of an ONNX file that is known to run; by default the shipped U-Net."""
    from foldcube.methods.segmentation import SHIPPED_MODEL

    model = _read(path or SHIPPED_MODEL, "model")
    try:
        network(model)
    except InputError as error:
        raise InputError(f"{path}: {error}" if path else str(error)) from error
    return model


def _read(path: Path, what: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the {what} {path}: {error.strerror}.") from error
