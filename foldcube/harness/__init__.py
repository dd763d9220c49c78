"""Everything between a study file and its report."""
