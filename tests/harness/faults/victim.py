"""A run that is killed, or loses a worker, at a random moment of one of its phases.

A fork server imports this once, so that each run starts at once.
"""

import os
import signal
import threading
import time
from itertools import count

import numpy as np

import foldcube
from foldcube.harness import extraction
from foldcube.harness.engine import runner
from foldcube.harness.engine.dispatch import Dispatcher
from foldcube.harness.store import opening, writing
from foldcube.methods.radiomics import extract

extract(np.arange(256, dtype=np.uint8).reshape(16, 16), np.ones((16, 16), bool))

PHASES = {
    "extraction": (extraction, "image_dataset"),
    "fitting": (runner, "compute_missing"),
    "flushing": (writing.Writer, "write"),
    "extension": (opening, "build_store"),
    "copying": (opening, "copy_cells"),
    "swapping": (opening.RunFolder, "swap"),
}


def kill_later(process, seconds):
    threading.Timer(seconds, os.kill, (process, signal.SIGKILL)).start()


def around(phase, before, after=lambda: None):
    owner, name = PHASES[phase]
    original = getattr(owner, name)

    def wrapped(*arguments, **options):
        before()
        result = original(*arguments, **options)
        after()
        return result

    setattr(owner, name, wrapped)


def run(study, out, cache, workers=0):
    os.environ["FOLDCUBE_CACHE"] = str(cache)
    writing.SOONEST_FLUSH_SECONDS = writing.LATEST_FLUSH_SECONDS = 0.1
    foldcube.run(study, out, workers=workers)


def run_and_time(seconds, *where):
    """Note how long each phase takes, so that kills can be spread over it."""
    began = {}
    for place, phase in enumerate(PHASES):

        def start(place=place):
            began[place] = time.monotonic()

        def end(place=place):
            seconds[place] = time.monotonic() - began[place]

        around(phase, start, end)
    run(*where)


def run_and_die(phase, seconds, *where):
    """Die so many seconds into a phase, or at its end if that comes sooner."""
    me = os.getpid()
    around(phase, lambda: kill_later(me, seconds), lambda: os.kill(me, signal.SIGKILL))
    run(*where)


def run_and_lose_workers(killed, seed, *where):
    """Kill a worker soon after the first job of extraction, and after a random one of fitting."""
    random, submit, fitting = np.random.default_rng(seed), Dispatcher.submit, count()
    doomed, extracting = random.integers(2, 8), count()

    def submit_and_kill(dispatcher, job, *task):
        future = submit(dispatcher, job, *task)
        is_fitting = hasattr(job.label, "units")
        if job.label and (next(fitting) == doomed if is_fitting else next(extracting) == 0):
            dispatcher.client.wait_for_workers(2)
            workers = list(dispatcher.client.run(os.getpid).values())
            time.sleep(random.uniform(0, 0.05))
            os.kill(random.choice(workers), signal.SIGKILL)
            killed.value += 1
        return future

    Dispatcher.submit = submit_and_kill
    run(*where, workers=2)
