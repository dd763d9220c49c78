"""The IBSI digital phantom. Its manual gives three significant digits."""

import csv

import pytest

from foldcube.methods.radiomics import extract
from tests.methods.radiomics.references import read_volume

# Each of our features beside the manual's name for it, within its family.
NAMES = {
    ("shape", "morph"): """
        MeshVolume volume  VoxelVolume approx_volume  SurfaceArea area  Sphericity sphericity
        SurfaceVolumeRatio surface_volume_ratio  Maximum3DDiameter max_3d_diam
        MajorAxisLength pca_major  MinorAxisLength pca_minor  LeastAxisLength pca_least
        Elongation pca_elongation  Flatness pca_flatness""",
    ("firstorder", "stat"): """
        Mean mean  Variance variance  Skewness skewness  Kurtosis kurtosis  Median median
        Minimum minimum  10Percentile p10  90Percentile p90  Maximum maximum  Range range
        InterquartileRange iqr  MeanAbsoluteDeviation mean_absolute_dev  Energy energy
        RobustMeanAbsoluteDeviation robust_mean_absolute_dev  RootMeanSquared root_mean_square""",
    ("firstorder", "int_hist"): "Entropy entropy  Uniformity uniformity",
    ("glcm", "cm"): """
        MaximumProbability joint_maximum  JointAverage joint_average  SumSquares joint_variance
        JointEntropy joint_entropy  DifferenceAverage difference_average  JointEnergy uniformity
        DifferenceVariance difference_variance  DifferenceEntropy difference_entropy
        SumAverage sum_average  SumEntropy sum_ENTROPY  Contrast contrast  Id inverse_difference
        Idn inverse_difference_normalised  Idm inverse_difference_moment  Correlation correlation
        Idmn inverse_difference_moment_normalised  InverseVariance inverse_variance
        Autocorrelation autocorrelation  ClusterTendency cluster_tendency
        ClusterShade cluster_shade  ClusterProminence cluster_prominence
        Imc1 information_corr_1  Imc2 information_corr_2""",
    ("glrlm", "rlm"): """
        ShortRunEmphasis short_runs_emphasis  LongRunEmphasis long_runs_emphasis
        LowGrayLevelRunEmphasis low_grey_level_run_emphasis
        HighGrayLevelRunEmphasis high_grey_level_run_emphasis
        ShortRunLowGrayLevelEmphasis short_run_low_grey_level_emphasis
        ShortRunHighGrayLevelEmphasis short_run_high_grey_level_emphasis
        LongRunLowGrayLevelEmphasis long_run_low_grey_level_emphasis
        LongRunHighGrayLevelEmphasis long_run_high_grey_level_emphasis
        GrayLevelNonUniformity grey_level_non_uniformity  RunPercentage run_percentage
        GrayLevelNonUniformityNormalized grey_level_non_uniformity_normalised
        RunLengthNonUniformity run_length_non_uniformity  RunVariance run_length_variance
        RunLengthNonUniformityNormalized run_length_non_uniformity_normalised
        GrayLevelVariance grey_level_variance  RunEntropy run_entropy""",
    ("glszm", "szm"): """
        SmallAreaEmphasis small_zone_emphasis  LargeAreaEmphasis large_zone_emphasis
        LowGrayLevelZoneEmphasis low_grey_level_zone_emphasis
        HighGrayLevelZoneEmphasis high_grey_level_zone_emphasis
        SmallAreaLowGrayLevelEmphasis small_zone_low_grey_level_emphasis
        SmallAreaHighGrayLevelEmphasis small_zone_high_grey_level_emphasis
        LargeAreaLowGrayLevelEmphasis large_zone_low_grey_level_emphasis
        LargeAreaHighGrayLevelEmphasis large_zone_high_grey_level_emphasis
        GrayLevelNonUniformity grey_level_non_uniformity  ZonePercentage zone_percentage
        GrayLevelNonUniformityNormalized grey_level_non_uniformity_normalised
        SizeZoneNonUniformity zone_size_non_uniformity  ZoneVariance zone_size_variance
        SizeZoneNonUniformityNormalized zone_size_non_uniformity_normalised
        GrayLevelVariance grey_level_variance  ZoneEntropy zone_size_entropy""",
    ("gldm", "ngldm"): """
        SmallDependenceEmphasis low_dependence_emphasis
        LargeDependenceEmphasis high_dependence_emphasis
        LowGrayLevelEmphasis low_grey_level_count_emphasis
        HighGrayLevelEmphasis high_grey_level_count_emphasis
        SmallDependenceLowGrayLevelEmphasis low_dependence_low_grey_level_emphasis
        SmallDependenceHighGrayLevelEmphasis low_dependence_high_grey_level_emphasis
        LargeDependenceLowGrayLevelEmphasis high_dependence_low_grey_level_emphasis
        LargeDependenceHighGrayLevelEmphasis high_dependence_high_grey_level_emphasis
        GrayLevelNonUniformity grey_level_non_uniformity  GrayLevelVariance grey_level_variance
        DependenceNonUniformity dependence_count_non_uniformity
        DependenceNonUniformityNormalized normalised_dependence_count_non_uniformity
        DependenceVariance dependence_count_variance  DependenceEntropy dependence_count_entropy""",
    ("ngtdm", "ngtdm"): """
        Coarseness coarseness  Contrast contrast  Busyness busyness  Complexity complexity
        Strength strength""",
}
KEYS = {
    f"original_{group}_{ours}": f"{family}_{theirs}"
    for (group, family), text in NAMES.items()
    for ours, theirs in zip(text.split()[::2], text.split()[1::2], strict=True)
}
NOT_IN_IBSI = {
    *(f"original_shape_Maximum2DDiameter{plane}" for plane in ("Slice", "Column", "Row")),
    "original_firstorder_TotalEnergy",
    "original_glcm_MCC",
}


def reference_rows(data, aggregations):
    with (data / "ibsi/reference_values.csv").open(encoding="utf-8", newline="") as stream:
        return {
            # The table files this feature under the key of the one before it.
            "szm_small_zone_emphasis" if row["name"] == "Small zone emphasis" else row["key"]: row
            for row in csv.DictReader(stream)
            if row["data"] == "dig. phantom" and row["aggregation"] in aggregations
        }


@pytest.mark.parametrize(
    ("aggregations", "settings", "count"),
    [
        (("", "3D", "3D, averaged"), {}, 102),
        (("3D, merged",), {"weighting_norm": "no_weighting"}, 39),
        (("2.5D", "2.5D, direction-merged"), {"force_2d": True}, 74),
        (("2.5D, merged",), {"force_2d": True, "weighting_norm": "no_weighting"}, 39),
    ],
)
def test_digital_phantom(data, aggregations, settings, count):
    folder = data / "ibsi/digital_phantom"
    scan = read_volume(folder / "phantom.nii.gz", folder / "mask.nii.gz")
    ours = extract(*scan, bin_width=1, image_types=["original"], **settings)
    assert ours.keys() - KEYS.keys() == NOT_IN_IBSI
    ours["original_firstorder_Kurtosis"] -= 3
    for axis in ("Major", "Minor", "Least"):  # IBSI divides the covariance of 74 voxels by 73.
        ours[f"original_shape_{axis}AxisLength"] *= (74 / 73) ** 0.5
    rows = reference_rows(data, aggregations)
    shared = {name: rows[key] for name, key in KEYS.items() if key in rows}
    assert len(shared) == count
    wrong = {
        name: (ours[name], row["value"])
        for name, row in shared.items()
        if abs(float(f"{ours[name]:.3g}") - float(row["value"])) > float(row["tolerance"] or 0)
    }
    assert not wrong
