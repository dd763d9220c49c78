"""The ``[data]`` section of a study file."""

import codecs
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

Form = Literal["catalogue", "table", "symptom lists", "images"]

_EVERY_FORM = {"group", "positive", "first", "where", "min_label_count", "synthetic"}
_TABLE_FILE = {"table", "sheet", "encoding", "id", "label", "missing"}
_TABLE_COLUMNS = {"labels", "ignore", "categorical", "numeric", "decimal"}
_IMAGE_FILES = {"images", "masks", "on_bad_image", "mask_label", "segmentation_model"}
_KEYS: dict[Form, set[str]] = {
    "catalogue": {"dataset", "ignore", "group_similar"},
    "table": {
        *_TABLE_FILE, *_TABLE_COLUMNS, "label_file", "test_table", "group_similar", "id_within",
    },
    "symptom lists": {
        *_TABLE_FILE, "terms", "separators", "synonyms", "ignore", "test_table", "group_similar",
    },
    "images": {*_TABLE_FILE, *_TABLE_COLUMNS, *_IMAGE_FILES, "group_similar"},
}  # fmt: skip


def _as_text(value: object) -> object:
    """TOML's ``1`` and ``true`` name a cell's value as well as ``"1"`` and ``"true"`` do."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


Text = Annotated[str, BeforeValidator(_as_text), Field(min_length=1)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_as_list)]


class DataSpec(BaseModel):
    """Where the cases are and how to read them. docs/data.md explains each key."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    dataset: Text | None = None

    table: Text | None = None
    test_table: Text | None = None
    sheet: Text | None = None
    encoding: Text = "utf-8"
    decimal: Literal[".", ","] | None = None
    label: Text | None = None
    labels: Texts = ()
    label_file: Text | None = None
    id: Text | None = None
    id_within: Text | None = None
    ignore: Texts = ()
    categorical: Texts = ()
    numeric: Texts = ()
    missing: Texts = ()

    terms: Text | None = None
    separators: Texts = ()
    synonyms: Text | dict[str, str] | None = None

    images: Text | None = None
    masks: Text | None = None
    mask_label: int | Literal["merged"] | None = None
    on_bad_image: Literal["stop", "skip"] = "stop"
    segmentation_model: Text | None = None

    group: Text | None = None
    group_similar: float | None = Field(default=None, gt=0, le=1)
    positive: Text | None = None
    first: int | None = Field(default=None, gt=0)
    where: dict[str, Texts] = Field(default_factory=dict)
    min_label_count: int = Field(default=1, gt=0)
    synthetic: bool = False

    @property
    def form(self) -> Form:
        if self.dataset:
            return "catalogue"
        if self.images:
            return "images"
        return "symptom lists" if self.terms else "table"

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError, ValueError:
            raise ValueError(f'{name!r} is not an encoding; try "cp1252" or "gb18030"') from None
        return codecs.lookup(name).name

    @model_validator(mode="after")
    def _keys_go_together(self) -> Self:
        if not (self.dataset or self.table or self.images):
            raise ValueError("name the data with `table`, `images` or `dataset`")
        given = set(self.model_dump(exclude_defaults=True))
        allowed = _KEYS[self.form] | _EVERY_FORM
        if stray := given - allowed:
            raise ValueError(
                f"{_listed(stray)} cannot be used with {self.form} data, which takes "
                f"{_listed(allowed)}"
            )
        if len(label_keys := given & {"label", "labels", "label_file"}) > 1:
            raise ValueError(f"give only one of {_listed(label_keys)}")
        if self.terms and not self.label:
            raise ValueError("`terms` needs `label`, the column that holds each row's label")
        if self.images and not self.masks:
            raise ValueError('`images` needs `masks`: a pattern, "auto", or "none"')
        if self.segmentation_model and self.masks != "auto":
            raise ValueError('`segmentation_model` needs `masks = "auto"`')
        needs_table = given & (_TABLE_FILE | _TABLE_COLUMNS) - {"id", "label", "ignore"}
        if self.images and not self.table and needs_table:
            raise ValueError(f"{_listed(needs_table)} needs `table`")
        return self


def _listed(keys: set[str]) -> str:
    return ", ".join(f"`{key}`" for key in sorted(keys))
