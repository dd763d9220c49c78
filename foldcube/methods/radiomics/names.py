"""The features of each class, in the order in which the engine computes them."""

# One routine measures runs, zones and dependences. A row holds one formula's three names.
_SIZE_FEATURES = (
    ("GrayLevelNonUniformity",) * 3,
    ("GrayLevelNonUniformityNormalized", "GrayLevelNonUniformityNormalized", ""),
    ("RunLengthNonUniformity", "SizeZoneNonUniformity", "DependenceNonUniformity"),
    (
        "RunLengthNonUniformityNormalized",
        "SizeZoneNonUniformityNormalized",
        "DependenceNonUniformityNormalized",
    ),
    ("RunPercentage", "ZonePercentage", ""),
    ("GrayLevelVariance",) * 3,
    ("RunVariance", "ZoneVariance", "DependenceVariance"),
    ("RunEntropy", "ZoneEntropy", "DependenceEntropy"),
    ("LowGrayLevelRunEmphasis", "LowGrayLevelZoneEmphasis", "LowGrayLevelEmphasis"),
    ("HighGrayLevelRunEmphasis", "HighGrayLevelZoneEmphasis", "HighGrayLevelEmphasis"),
    *(
        (f"ShortRun{level}Emphasis", f"SmallArea{level}Emphasis", f"SmallDependence{level}Emphasis")
        for level in ("", "LowGrayLevel", "HighGrayLevel")
    ),
    *(
        (f"LongRun{level}Emphasis", f"LargeArea{level}Emphasis", f"LargeDependence{level}Emphasis")
        for level in ("", "LowGrayLevel", "HighGrayLevel")
    ),
)
_RUNS, _ZONES, _DEPENDENCES = zip(*_SIZE_FEATURES, strict=True)

# An empty name marks a value that is computed but is no feature of that class.
FEATURES: dict[str, tuple[str, ...]] = {
    "shape": (
        "MeshVolume",
        "VoxelVolume",
        "SurfaceArea",
        "SurfaceVolumeRatio",
        "Sphericity",
        "Maximum3DDiameter",
        "Maximum2DDiameterSlice",
        "Maximum2DDiameterColumn",
        "Maximum2DDiameterRow",
        "MajorAxisLength",
        "MinorAxisLength",
        "LeastAxisLength",
        "Elongation",
        "Flatness",
    ),
    "shape2D": (
        "MeshSurface",
        "PixelSurface",
        "Perimeter",
        "PerimeterSurfaceRatio",
        "Sphericity",
        "MaximumDiameter",
        "MajorAxisLength",
        "MinorAxisLength",
        "Elongation",
    ),
    "firstorder": (
        "Minimum",
        "10Percentile",
        "Median",
        "90Percentile",
        "Maximum",
        "Range",
        "InterquartileRange",
        "Mean",
        "Variance",
        "Skewness",
        "Kurtosis",
        "MeanAbsoluteDeviation",
        "RobustMeanAbsoluteDeviation",
        "Energy",
        "TotalEnergy",
        "RootMeanSquared",
        "Entropy",
        "Uniformity",
    ),
    "glcm": (
        "MaximumProbability",
        "JointEnergy",
        "JointEntropy",
        "JointAverage",
        "SumSquares",
        "Autocorrelation",
        "Correlation",
        "Imc1",
        "Imc2",
        "SumAverage",
        "SumEntropy",
        "ClusterTendency",
        "ClusterShade",
        "ClusterProminence",
        "DifferenceAverage",
        "DifferenceEntropy",
        "DifferenceVariance",
        "Contrast",
        "Id",
        "Idn",
        "Idm",
        "Idmn",
        "InverseVariance",
        "MCC",
    ),
    "glrlm": _RUNS,
    "glszm": _ZONES,
    "gldm": _DEPENDENCES,
    "ngtdm": ("Coarseness", "Contrast", "Busyness", "Complexity", "Strength"),
}
