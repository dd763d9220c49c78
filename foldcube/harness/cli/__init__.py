"""Thin click commands, one a module."""
