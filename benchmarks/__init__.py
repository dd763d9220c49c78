"""Studies and measurements. As a package, it comes before any installed one of the same name."""
