"""The keys that apply to every form of data, once it is a Dataset."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from foldcube.datasets.dataset import Dataset
from foldcube.datasets.grouping import join_groups
from foldcube.datasets.similar import similar_groups
from foldcube.datasets.spec import DataSpec
from foldcube.datasets.tables.words import YES_NO, counted, fold, match_levels, some
from foldcube.errors import InputError, did_you_mean

_NEGATIVE = re.compile(
    r"(?:no|non|not|without|keine?|ohne|sans|sin)[-_ ].*|.*[-_ ]free|.*frei|[未无非].+"
    r"|überleb(?:t|en)|lebend|vivant|vivo|gesund|sain|sano|存活|生存|健康"
    r"|none|neg|negative|-|-1|absent|control|controls|healthy|normal"
    r"|benign|alive|survived|low|阴性|正常|良性|对照"
)


def finish(dataset: Dataset, spec: DataSpec) -> Dataset:
    """Apply `min_label_count`, `positive`, `group_similar` and `synthetic`."""
    dataset = _without_rare_labels(dataset, spec.min_label_count)
    dataset = _positive_second(dataset, spec.positive)
    if spec.group_similar:
        dataset = _group_similar(dataset, spec.group_similar)
    return replace(dataset, synthetic=dataset.synthetic or spec.synthetic)


def take_cases(dataset: Dataset, keep: np.ndarray) -> Dataset:
    """The cases where ``keep`` is true. Terms that none of them has are dropped."""
    if keep.all():
        return dataset
    rows = np.flatnonzero(keep)
    X, names = dataset.X[rows], dataset.feature_names
    if dataset.terms:
        used = np.unique(X.indices)
        X, names = X[:, used], tuple(names[j] for j in used)
    return replace(
        dataset,
        X=X,
        feature_names=names,
        y=dataset.y[rows],
        case_ids=tuple(dataset.case_ids[i] for i in rows),
        groups=pd.factorize(dataset.groups[rows])[0],
        columns={name: values[rows] for name, values in dataset.columns.items()},
        controls={name: values[rows] for name, values in dataset.controls.items()},
    )


def _without_rare_labels(dataset: Dataset, least: int) -> Dataset:
    """By default a label column stays even if no case has it; a class with no case never does."""
    if dataset.multilabel:
        counts = dataset.y.sum(axis=0)
        common = counts >= (least if least > 1 or dataset.terms else 0)
    else:
        counts = np.bincount(dataset.y, minlength=len(dataset.label_names))
        common = counts >= least
    if common.all():
        return dataset
    if not common.any():
        raise InputError(f"No label has {least} cases. Lower `min_label_count` under [data].")
    if dataset.multilabel:
        y = np.ascontiguousarray(dataset.y[:, common])
        keep = (y.sum(axis=1) > 0) | (dataset.y.sum(axis=1) == 0)
    else:
        y, keep = (np.cumsum(common) - 1)[dataset.y], common[dataset.y]
    names = np.array(dataset.label_names, dtype=object)
    notes = dataset.notes
    if rare := list(names[~common & (counts > 0)]):
        notes += (
            f"Left out {counted(len(rare), 'label')} with fewer than {least} cases ({some(rare)}), "
            f"and {counted(int((~keep).sum()), 'case')} with no other label.",
        )
    lost = {dataset.case_ids[i]: "only rare labels" for i in np.flatnonzero(~keep)}
    excluded = {**dataset.excluded, **lost}
    dataset = replace(
        dataset, y=y, label_names=tuple(names[common]), notes=notes, excluded=excluded
    )
    return take_cases(dataset, keep)


def _positive_second(dataset: Dataset, positive: str | None) -> Dataset:
    names = dataset.label_names
    if dataset.multilabel or len(names) != 2:
        if positive:
            raise InputError(f"`positive` needs two classes, and the labels are {some(names)}.")
        return dataset
    if positive:
        position = match_levels([positive], names)[0]
        if np.isnan(position):
            raise InputError(f"`positive`: no class {positive!r}. {did_you_mean(positive, names)}")
        swap = position == 0
    else:
        swap = _is_negative(names[1], names[0]) and not _is_negative(names[0], names[1])
    return replace(dataset, y=1 - dataset.y, label_names=names[::-1]) if swap else dataset


def _is_negative(name: str, other: str) -> bool:
    negated = fold(name) in (prefix + fold(other) for prefix in ("no", "non", "not", "un", "非"))
    return negated or YES_NO.get(fold(name)) == 0 or bool(_NEGATIVE.fullmatch(name.casefold()))


def _group_similar(dataset: Dataset, threshold: float) -> Dataset:
    groups = join_groups(dataset.groups, similar_groups(dataset, threshold))
    sizes = np.bincount(groups)
    if sizes.max() > 0.8 * len(groups):
        raise InputError(
            f"`group_similar = {threshold}` chains {sizes.max():,} of the {len(groups):,} cases "
            "into one group, which leaves too few to split. Raise it."
        )
    note = (
        f"Cases with a similarity of {threshold} or more share a fold: "
        f"{counted(len(sizes), 'group')}, the largest of {counted(int(sizes.max()), 'case')}."
    )
    return replace(dataset, groups=groups, notes=(*dataset.notes, note))
