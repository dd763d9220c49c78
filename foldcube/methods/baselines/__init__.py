"""The plain classifiers that a new method has to beat."""
