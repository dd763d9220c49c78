"""A recipe that workers can import, and that goes wrong as its file tells it to."""

import os

import numpy as np

from foldcube.harness.extraction.cache import Features
from foldcube.harness.extraction.recipes import Recipe


class Faulty(Recipe):
    name = doing = "faulty"

    def measure(self, content):
        if content == (b"crash",):
            os._exit(1)
        return Features(("number",), np.array([[float(content[0])]]), [None])
