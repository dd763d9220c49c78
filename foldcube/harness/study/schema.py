"""What a study file may say."""

import json
import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from foldcube.datasets.spec import DataSpec

MOST_GRID_POINTS = 100_000


def _distinct(values: list[Any]) -> list[Any]:
    seen = set()
    for value in values:
        if (text := json.dumps(value, default=str)) in seen:
            raise ValueError(f"{text} is listed twice. Remove one")
        seen.add(text)
    return values


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


type Axis[Item] = Annotated[list[Item], Field(min_length=1), AfterValidator(_distinct)]
type OneOrMore[Item] = Annotated[Axis[Item], BeforeValidator(listed)]
Count = Annotated[int, Field(gt=0, le=10**9, strict=True)]
Share = Annotated[float, Field(gt=0, lt=1)]
Fraction = Annotated[float, Field(gt=0, le=1)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Resampling(Table):
    """How cases are divided. A key that its kind does not use is refused."""

    kind: str
    test_size: Share = 0.3
    folds: Annotated[int, Field(ge=2, strict=True)] = 5
    repeats: Annotated[int, Field(ge=1, le=100_000, strict=True)] = 1
    stratify: bool = True

    @model_validator(mode="after")
    def _keys_fit_the_kind(self, info: ValidationInfo) -> Self:
        used = {
            "holdout": {"test_size", "repeats", "stratify"},
            "kfold": {"folds", "repeats", "stratify"},
            "loo": {"refit"},
        }.get(self.kind, {"column"})
        unused = sorted(self.model_fields_set - used - {"kind"})
        if unused and not info.context:
            takes = ", ".join(sorted(used))
            raise ValueError(f"kind = {self.kind!r} takes {takes}, but not {unused[0]}")
        return self


class Inner(Resampling):
    kind: Literal["holdout", "kfold"] = "kfold"
    folds: Annotated[int, Field(ge=2, strict=True)] = 3


class Outer(Resampling):
    kind: Literal["holdout", "kfold", "loo", "given", "site"]
    column: str | None = None
    refit: bool = False

    @model_validator(mode="after")
    def _site_names_its_column(self) -> Self:
        if self.kind == "site" and not self.column:
            raise ValueError('kind = "site" needs column = "the column that names the site"')
        return self


class Validation(Table):
    outer: Outer = Outer(kind="holdout", repeats=10)
    inner: Inner = Inner()
    metric: str | None = None
    confidence: OneOrMore[Fraction] | None = None
    train_fraction: OneOrMore[Fraction] | None = None
    subgroups: Annotated[list[str], BeforeValidator(listed)] = []

    @property
    def columns(self) -> list[str]:
        """The columns that validation reads, which are therefore not features."""
        return list(dict.fromkeys(filter(None, [self.outer.column, *self.subgroups])))


class Features(Table):
    """The steps before an estimator. A list makes an axis."""

    select: str | Axis[str] = "none"
    params: dict[str, Any] = {}
    count: Count | Axis[Count] | None = None
    tune_count: Axis[Count] | None = None
    scale: Literal["minmax", "standard", "quantile", "none"] = "minmax"
    tfidf: bool = True
    set: str | Axis[str] | None = None

    def overridden_by(self, other: Features) -> Features:
        changes = other.model_dump(exclude_unset=True)
        if changes.keys() & {"count", "tune_count"} or changes.get("select") == "none":
            changes = {"count": None, "tune_count": None} | changes
        if changes.get("select", self.select) != self.select:
            changes = {"params": {}} | changes
        return self.model_copy(update=changes)

    def problem(self) -> str | None:
        if self.count and self.tune_count:
            return "give count (an axis) or tune_count (chosen by inner validation), not both"
        if self.select == "none" and (self.count or self.tune_count):
            return 'a count of features needs a selector. Add select = "mrmr"'
        if self.select != "none" and not (self.count or self.tune_count):
            return "select needs a count of features. Add count = 20, or tune_count = [5, 10, 20]"
        return None


class Method(Table):
    estimator: str
    params: dict[str, Any] = {}
    tune: dict[str, OneOrMore[Any]] = {}
    sweep: dict[str, OneOrMore[Any]] = {}
    features: Features = Features()
    control: Literal["frame"] | None = None

    @model_validator(mode="after")
    def _grids_are_sound(self) -> Self:
        names = [*self.params, *self.tune, *self.sweep]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"{repeated[0]} is in more than one of params, tune and sweep")
        points = math.prod(map(len, [*self.tune.values(), *self.sweep.values()]))
        if points > MOST_GRID_POINTS:
            raise ValueError(
                f"the grid has {points:,} points and the limit is {MOST_GRID_POINTS:,}. "
                "List fewer values"
            )
        return self


class Study(Table):
    seed: Annotated[int, Field(strict=True)] = 0
    time_limit: Annotated[float, Field(gt=0, le=10**7)] | None = None
    data: DataSpec
    radiomics: dict[str, Any] = {}
    validation: Validation = Validation()
    features: Features = Features()
    feature_sets: dict[str, OneOrMore[str]] = {}
    methods: Annotated[dict[str, Method], Field(min_length=1, max_length=200)]

    @model_validator(mode="before")
    @classmethod
    def _a_test_table_is_for_testing(cls, table: Any) -> Any:
        """Unless the study asks for other splits, an external cohort is never trained on."""
        match table:
            case {"data": {"test_table": str()}} if isinstance(table.get("validation", {}), dict):
                validation = {"outer": {"kind": "given"}} | table.get("validation", {})
                return table | {"validation": validation}
        return table

    @field_validator("methods")
    @classmethod
    def _names_can_be_folders(cls, methods: dict[str, Method]) -> dict[str, Method]:
        folded = [name.casefold() for name in methods]
        for name in methods:
            if not re.fullmatch(r"[^\W_]([\w .+()-]{0,58}[\w+)])?", name):
                raise ValueError(
                    f"{name!r} cannot name a method. Start with a letter or digit, and use at most "
                    "60 letters, digits, spaces and _ - + . ( )"
                )
            if folded.count(name.casefold()) > 1:
                raise ValueError(f"{name!r} differs from another name only in case. Rename one")
        return methods

    @model_validator(mode="after")
    def _steps_are_complete(self) -> Self:
        for name, method in self.methods.items():
            if problem := self.features_of(name).problem():
                own = method.features.model_fields_set
                raise ValueError(f"{f'methods.{name}.' if own else ''}features: {problem}")
        return self

    def features_of(self, method: str) -> Features:
        return self.features.overridden_by(self.methods[method].features)

    @property
    def setting_files(self) -> list[str]:
        """The files that say how a case becomes features."""
        names = [self.radiomics.get("params"), self.data.synonyms, self.data.segmentation_model]
        return [name for name in names if isinstance(name, str)]

    def as_json(self) -> str:
        """The study with its defaults, and each method's own steps, filled in."""
        table = self.model_dump()
        table["data"] = self.data.model_dump(mode="json", exclude_unset=True)
        for name, method in table["methods"].items():
            method["features"] = self.features_of(name).model_dump()
        return json.dumps(table, ensure_ascii=False, default=str)
