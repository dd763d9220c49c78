"""What a run's fitted models say, from the store alone: rules, features and one case's reasons."""

from foldcube.harness.explanation.sentences import rule_sentences

__all__ = ["rule_sentences"]
