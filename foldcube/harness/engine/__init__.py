"""Splits, plan, tasks and runner: what turns a study into cells."""
