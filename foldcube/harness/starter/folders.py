"""Guess the patterns of an image folder."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from foldcube.datasets.images.cases import Case, Layout
from foldcube.datasets.images.patterns import IMAGE_SUFFIXES
from foldcube.datasets.patients import identifier_columns
from foldcube.datasets.tables.words import counted, some
from foldcube.errors import InputError
from foldcube.harness.starter.choices import Choices, Guess, path_from
from foldcube.harness.starter.columns import label_keys, open_for_guessing, patient_entries
from foldcube.harness.starter.document import Entry

Parts = tuple[str, ...]
"""The folders above an image, then its name without the suffix."""

_MOST_FILES = 200_000
_FEWEST_PATIENTS = 10  # A code with fewer values is more likely a site or a year.
_SUFFIX = re.compile(rf"\.(?:{'|'.join(map(re.escape, IMAGE_SUFFIXES))})$", re.IGNORECASE)
_MASK_WORD = re.compile(
    r"(?i)(?<![a-z])(?:masks?|segs?|segmentations?|labels?(?:tr|ts)?|rois?|gt)(?![a-z])"
)
_FAVOURED = re.compile(r"(?i)images?|imgs?|scans|lungs?[-_ ]?(?:masks?|seg.*)")
_LAST_WORD = re.compile(r"[-_ ](?:[^\W\d_][^\W_]*|0000)$")  # As in a7_ct, or nnU-Net's a7_0000.
_FIRST_CODE = re.compile(r"((?:[^\W\d_]+[-_ ])*)([^\W_]*\d[^\W_]*)([-_ ]).+")  # As in sub-P01_ap.
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".parquet")


def guess_images(root: Path, folder: Path, choices: Choices) -> Guess:
    found = _image_files(root)
    candidates = [parts for parts in found if not _MASK_WORD.search("/".join(parts))]
    images = _commonest(candidates)
    if not images:
        raise InputError(f"{root}: the folder holds no images. Name a table, or an image folder.")
    masks = _commonest([parts for parts in found if _MASK_WORD.search("/".join(parts))])
    pattern = _image_pattern(images)
    patterns = ["/".join(pattern), "/".join(_mask_pattern(masks, images, pattern))]
    if "{id}" not in patterns[1] and _are_series(root, images, pattern):
        patterns = [p.replace("{patient}", "{id}") for p in ("/".join(pattern[:-1]), patterns[1])]
    table_entries: list[Entry] = []
    if "{label}" not in pattern or choices.labels:
        patterns, table_entries = _with_labels(root, folder, choices, images, patterns)
    prefix = (path_from(folder, root) + "/").removeprefix("./")
    image_text, mask_text = prefix + patterns[0], prefix + patterns[1] if masks else "none"
    cases = Layout(image_text, mask_text, folder).cases()
    by_name = "{id}" in patterns[0].rpartition("/")[2] and not (
        table_entries or "{patient}" in pattern
    )
    if by_name and (split := _patient_in_names([case.values["id"] for case in cases])):
        image_text, mask_text = (text.replace("{id}", split) for text in (image_text, mask_text))
    paired = sum(case.mask is not None for case in cases)
    without = 'there are no masks, so the whole image counts. "auto" finds the lungs in X-rays.'
    counts = Counter(case.values["label"] for case in cases if "label" in case.values)
    matches = f"it matches {len(cases):,} images"
    matches += f", in the classes {some(counts)}." if counts else "."
    if unmatched := _unmatched(candidates, folder / prefix, cases):
        matches += f" It leaves out {counted(len(unmatched), 'file')}: {some(unmatched, 3)}."
    if by_name and "{patient}" not in image_text:
        matches += " Each counts as one patient; if not, name that part, as in {patient}_{view}."
    data = [
        Entry("images", image_text, matches, guessed=True),
        Entry("masks", mask_text, f"{paired:,} have one." if masks else without, guessed=True),
        *table_entries,
    ]
    if "{patient}" in image_text and not table_entries:
        remark = f"each {'code in the names' if by_name else 'folder of images'} is one patient."
        data.append(Entry("group", "patient", remark, guessed=True))
    splits = {case.values.get("split", "").lower().removesuffix("ing") for case in cases}
    return Guess(data, "split" if splits == {"train", "test"} else None, None, (*counts.values(),))


def _patient_in_names(names: Sequence[str]) -> str | None:
    """A pattern for names such as P01_ap and P01_lat, whose first code repeats as patients do."""
    found = [match for name in set(names) if (match := _FIRST_CODE.fullmatch(name))]
    shapes = {f"{match[1]}{{patient}}{match[3]}{{view}}" for match in found}
    patients = len({match[2] for match in found})
    fits_all = len(shapes) == 1 and len(found) == len(set(names))
    return min(shapes) if fits_all and _FEWEST_PATIENTS <= patients < len(found) else None


def _image_files(root: Path) -> list[Parts]:
    found: list[Parts] = []
    seen: set[Path] = set()
    for parent, folders, names in os.walk(root, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        if Path(parent).resolve() in seen:  # Links may run in a circle.
            folders.clear()
            continue
        seen.add(Path(parent).resolve())
        above = Path(parent).relative_to(root).parts
        images = (name for name in sorted(names) if _SUFFIX.search(name) and name[0] != ".")
        found += [(*above, _SUFFIX.sub("", name)) for name in images]
        if len(found) > _MOST_FILES:
            break
    return found


def _unmatched(files: Sequence[Parts], root: Path, cases: Sequence[Case]) -> list[str]:
    """The files that are neither a case nor a slice in a case's folder."""
    used = {_SUFFIX.sub("", str(case.image)) for case in cases}
    paths = {"/".join(parts): root.joinpath(*parts) for parts in files}
    return [name for name, path in paths.items() if not {str(path), str(path.parent)} & used]


def _commonest(files: list[Parts]) -> list[Parts]:
    """The largest family of one depth and one kind of folder. Lung masks and "images" go first."""
    families: defaultdict[Parts, list[Parts]] = defaultdict(list)
    for parts in files:
        kinds = (p if _MASK_WORD.search(p) or _FAVOURED.fullmatch(p) else "" for p in parts[:-1])
        families[tuple(kinds)].append(parts)
    merit = {
        key: (sum(bool(_FAVOURED.fullmatch(p)) for p in key), len(v)) for key, v in families.items()
    }
    return families[max(merit, key=merit.__getitem__, default=())]


def _image_pattern(images: Sequence[Parts]) -> list[str]:
    *levels, stems = (set(level) for level in zip(*images, strict=True))
    pattern: list[str] = []
    for names in levels:
        are_numbered = len(names) > 5 and all(re.search(r"\d", name) for name in names)
        if len(names) == 1:
            pattern.append(min(names))
        elif {name.lower() for name in names} <= _SPLITS and "{split}" not in pattern:
            pattern.append("{split}")
        elif (
            "{label}" not in pattern and len(names) <= min(20, len(images) / 2) and not are_numbered
        ):
            pattern.append("{label}")
        else:
            pattern.append(
                f"{{folder{len(pattern) + 1}}}" if "{patient}" in pattern else "{patient}"
            )
    if len(stems) == 1 and "{patient}" in pattern:
        return [part.replace("{patient}", "{id}") for part in pattern] + [f"{min(stems)}.*"]
    endings = {match[0] if (match := _LAST_WORD.search(stem)) else "" for stem in stems}
    return [*pattern, f"{{id}}{min(endings) if len(endings) == 1 else ''}.*"]


def _mask_pattern(masks: Sequence[Parts], images: Sequence[Parts], pattern: list[str]) -> list[str]:
    """The images' placeholders, wherever the masks' paths have the same values."""
    if not masks:
        return []
    values = list(zip(pattern, map(set, zip(*images, strict=True)), strict=True))
    *levels, stems = (set(level) for level in zip(*masks, strict=True))
    parts = []
    for names in levels:
        shared = (part for part, known in values[:-1] if "{" in part and names & known)
        parts.append(next(shared, min(names) if len(names) == 1 else "*"))
    if "{id}" not in pattern[-1]:
        return [*parts, f"{Counter(mask[-1] for mask in masks).most_common(1)[0][0]}.*"]
    ending = pattern[-1].removeprefix("{id}").removesuffix(".*")
    ids = {stem.removesuffix(ending) for stem in values[-1][1]}
    patients, sample = dict(values).get("{patient}", set()), sorted(stems)[:200]
    shapes = Counter(filter(None, (_around(stem, ids, "{id}") for stem in sample)))
    shared_by = Counter(filter(None, (_around(stem, patients, "{patient}") for stem in sample)))
    # A patient's only mask serves all their images, unless it is named after one of them.
    if len(shared_by) == 1 and _merit(shared_by) > _merit(shapes):
        return [*parts, f"{min(shared_by)}.*"]
    if len(stems) == 1 and "{patient}" in parts and not shapes:
        return [*parts, f"{min(stems)}.*"]
    return [*parts, (shapes.most_common(1)[0][0] if shapes else "{id}") + ".*"]


def _merit(shapes: Counter[str]) -> tuple[int, int]:
    """How many names the best shape fits, then how little of them it has to spell out."""
    fits = ((count, -len(re.sub(r"\{\w+\}", "", shape))) for shape, count in shapes.items())
    return max(fits, default=(0, 0))


def _around(stem: str, ids: set[str], key: str) -> str | None:
    """ "a7_mask" gives "{id}_mask", by the longest identifier that it starts or ends with."""
    for length in range(len(stem), 0, -1):
        if stem[:length] in ids:
            return key + stem[length:]
        if stem[-length:] in ids:
            return stem[:-length] + key
    return None


def _are_series(root: Path, images: Sequence[Parts], pattern: list[str]) -> bool:
    """Whether each patient's folder holds the many slices of one DICOM volume."""
    if len(pattern) < 2 or "{patient}" not in pattern:
        return False
    first = root.joinpath(*images[0][:-1])
    return sum(path.suffix.lower() in (".dcm", ".ima") for path in first.iterdir()) >= 10


def _with_labels(
    root: Path, folder: Path, choices: Choices, images: Sequence[Parts], patterns: list[str]
) -> tuple[list[str], list[Entry]]:
    """Without a folder for each class, the labels are in a table or in the files' names."""
    parts = {part for image in images for part in image}
    for path in sorted(p for p in root.iterdir() if p.suffix.lower() in _TABLE_SUFFIXES):
        table, opening = open_for_guessing(path, choices)
        texts = {name: set(table.text(name)) for name in list(table.columns)[:50]}
        hits = {name: len({_SUFFIX.sub("", t) for t in texts[name]} & parts) for name in texts}
        column = max(hits, key=hits.__getitem__)
        if hits[column] < min(len(table), len(images)) / 2:
            continue
        key = (
            "{id}" if not texts[column] & {part for i in images for part in i[:-1]} else "{patient}"
        )
        key = key if key in patterns[0] else "{id}"
        whole = all(_SUFFIX.search(text) for text in texts[column] if text)
        patterns = [p.replace(key + ".*" * whole, f"{{{column}}}") for p in patterns]
        labels, entries = label_keys(table, choices, folder)
        if choices.group:
            entries.append(Entry("group", table.find(choices.group, "--group")))
        identifiers = identifier_columns(table, set(labels))
        entries += patient_entries(table, identifiers, choices._replace(id=column))
        remark = f"its column {column!r} names the images."
        return patterns, [
            Entry("table", path_from(folder, path), remark, guessed=True),
            *opening,
            *entries,
        ]
    for mark in "-_ .":
        classes = {image[-1].partition(mark)[0] for image in images}
        if 2 <= len(classes) <= min(20, len(images) / 2) and not choices.labels:
            return [pattern.replace("{id}", f"{{label}}{mark}{{id}}") for pattern in patterns], []
    raise InputError(
        f"{root}: cannot tell the images' labels. Put each class in a folder of its own, or put a "
        "table here with a column of the images' names and a column of labels."
    )
