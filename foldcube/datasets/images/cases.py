"""Pair each image with its mask."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from foldcube.datasets.images.patterns import Match, Pattern, normal
from foldcube.errors import InputError

WITHOUT_MASK_FILES = ("auto", "none")


class Case(NamedTuple):
    """An image, its placeholders' values, its table row, and why it cannot be used, if so."""

    values: Mapping[str, str]
    image: Path | None
    mask: Path | None = None
    problem: str = ""
    row: int = 0


class Layout:
    """Where a cohort's images and masks are. ``masks`` is a pattern, "auto" or "none"."""

    def __init__(self, images: str, masks: str, root: Path) -> None:
        # A plain folder is one DICOM series if it has one mask, and else a folder of images.
        is_series = masks not in WITHOUT_MASK_FILES and (root / masks).is_file()
        self.images = Pattern(images if is_series else _entered(images, root), root)
        self.masks = None if masks in WITHOUT_MASK_FILES else Pattern(_entered(masks, root), root)
        ours, theirs = set(self.images.names), set(self.masks.names if self.masks else ())
        if ours - theirs and theirs - ours:
            raise InputError(
                f"{images} has {{{min(ours - theirs)}}}, but {masks} has {{{min(theirs - ours)}}}. "
                "Use the same placeholders in both."
            )
        # One image is its own {id}, or it would pair with every other patient's mask and row.
        is_alone = not ours and (not theirs or "id" in theirs)
        self._own = {"id": normal(_stem(Path(self.images.shown({}))))} if is_alone else {}
        self.names = tuple(
            dict.fromkeys(
                (*self._own, *self.images.names, *(self.masks.names if self.masks else ()))
            )
        )
        self._images = self.images.find(self._own)
        self._masks = self.masks.find() if self.masks else []
        self._not_images = _better_matched(self._masks, self._images)
        self._not_masks = _better_matched(self._images, self._masks)

    def cases(self, rows: Sequence[Mapping[str, str]] | None = None) -> list[Case]:
        """The cases on disk, or those of each row of placeholder values."""
        if rows is None:
            cases = [case for image in self._distinct(self._images) for case in self._paired(image)]
        else:
            cases = [case._replace(row=n) for n, row in enumerate(rows) for case in self._of(row)]
            if self._own and self._images and not cases:
                raise InputError(f"The table has no row with the id {self._own['id']!r}. Add it.")
        if not any(case.image for case in cases):
            if not self._images:
                raise self.images.nothing_found()
            raise InputError(
                f"{self.images.text} finds files such as {self._images[0].path}, but no case: "
                f"{cases[0].problem if cases else 'they all match the masks too.'}"
            )
        if self.masks and not self._masks and not any(case.mask for case in cases):
            raise self.masks.nothing_found()
        return cases

    def stray_masks(self, cases: Sequence[Case]) -> list[Case]:
        used = {case.mask for case in cases} | {case.image for case in cases} | self._not_masks
        return [
            Case(values, None, path, f"There is no image {self.images.shown(values)}. Add it.")
            for path, values in self._masks
            if path not in used and not self.images.find(values)
        ]

    def stray_images(self, cases: Sequence[Case]) -> list[Path]:
        used = {case.image for case in cases} | self._not_images
        return [path for path, _ in self._images if path not in used]

    def _of(self, row: Mapping[str, str]) -> list[Case]:
        if self._own and normal(row.get("id", self._own["id"])) != self._own["id"]:
            return []
        if images := self._distinct(self.images.find({**row, **self._own})):
            return [case for image in images for case in self._paired(image)]
        return [Case(row, None, None, f"There is no image {self.images.shown(row)}. Add it.")]

    def _distinct(self, images: list[Match]) -> list[Match]:
        """The matches that are not masks. Each must have placeholder values of its own."""
        seen: dict[tuple[str, ...], Match] = {}
        for image in images:
            if image.path in self._not_images:
                continue
            if (first := seen.setdefault(tuple(image.values.values()), image)) is not image:
                raise InputError(
                    f"{self.images.text} cannot tell {first.path} from {image.path}. "
                    "Put a placeholder, such as {view}, where they differ."
                )
        return list(seen.values())

    def _paired(self, image: Match) -> list[Case]:
        if self.masks is None:
            return [Case(image.values, image.path)]
        masks = [mask for mask in self.masks.find(image.values) if mask.path not in self._not_masks]
        if not masks:
            problem = f"There is no mask {self.masks.shown(image.values)}. Add it."
            if self._own and self._masks:
                problem += " If all the masks are this image's, write a pattern with {region}."
        elif any(mask.path == image.path for mask in masks):
            problem = "The image is its own mask. Correct the masks' pattern."
        elif len({tuple(mask.values.values()) for mask in masks}) < len(masks):
            problem = f"It has several masks: {', '.join(str(m.path) for m in masks)}. Keep one."
        else:
            return [Case(mask.values, image.path, mask.path) for mask in masks]
        return [Case(image.values, image.path, None, problem)]


def case_names(cases: Sequence[Case], names: Sequence[str], identifier: str = "id") -> list[str]:
    """The identifier where it is unique; else all the placeholders' values, joined by slashes."""
    alone = [case.values.get(identifier, "") for case in cases]
    if all(alone) and len(set(alone)) == len(alone):
        return alone
    return ["/".join(case.values[n] for n in names if n in case.values) for case in cases]


def _stem(path: Path) -> str:
    return path.absolute().name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem


def _entered(text: str, root: Path) -> str:
    return str(Path(text, "{id}.*")) if (root / text).is_dir() else text


def _better_matched(ours: list[Match], theirs: list[Match]) -> set[Path]:
    """Of files that two patterns match, those that ours spells out more fully.

    So ``a_mask.png`` belongs to ``{id}_mask.png`` and not to ``{id}.png``.
    """
    open_text = {path: len("".join(values.values())) for path, values in theirs}
    return {path for path, values in ours if len("".join(values.values())) < open_text.get(path, 0)}
