"""Arrays in, named features out. The kernels are imported on first use."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from foldcube.methods.radiomics.preparation import check_inputs
from foldcube.methods.radiomics.settings import Settings


def extract(
    image: ArrayLike, mask: ArrayLike, spacing: Sequence[float] | None = None, **settings: Any
) -> dict[str, float]:
    """The radiomic features of a region, by pyradiomics' names.

    Parameters
    ----------
    image : array of shape (y, x) or (z, y, x)
    mask : array of the same shape
        Boolean, or 0 outside the region. Among several labels, ``label`` chooses.
    spacing : sequence of float, optional
        The pixel size in mm **in the arrays' axis order**, (y, x) or (z, y, x). That is the
        reverse of SimpleITK's ``GetSpacing()``. By default 1.
    **settings
        Fields of :class:`Settings`.

    Raises
    ------
    InputError
        With the cause and the remedy.

    Examples
    --------
    >>> image = np.arange(100).reshape(10, 10)
    >>> extract(image, image >= 50, bin_width=10)["original_firstorder_Mean"]
    74.5
    """
    return extract_with(image, mask, spacing, Settings.checked(settings))


def extract_with(
    image: ArrayLike, mask: ArrayLike, spacing: Sequence[float] | None, settings: Settings
) -> dict[str, float]:
    """Like :func:`extract`, with the settings as one object."""
    scan = check_inputs(image, mask, spacing, settings)
    if settings.backend == "pyradiomics":
        from foldcube.methods.radiomics.pyradiomics_backend import run_pyradiomics

        return run_pyradiomics(scan, settings)
    from foldcube.methods.radiomics.engine import run_engine

    return run_engine(scan, settings)
