"""A cron expression, checked, and spelled for the schedulers that read it differently."""

import re
from datetime import datetime

from cronsim import CronSim, CronSimError

from foldcube.errors import InputError

NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
# What every cron reads alike. cronsim also takes seconds, L, # and "5/10".
VALUE = r"(\d+|[a-z]{3})"
TERM = re.compile(rf"{VALUE}|(\*|{VALUE}-{VALUE})(/\d+)?", re.IGNORECASE)
WEEKDAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")


class Timetable:
    def __init__(self, expression: str) -> None:
        self.fields = NICKNAMES.get(expression.strip().lower(), expression).split()
        try:
            if len(self.fields) != 5:
                raise CronSimError(f"It has {len(self.fields)} fields")
            for term in ",".join(self.fields).split(","):
                if not TERM.fullmatch(term):
                    raise CronSimError(f"Not every cron reads {term!r}")
            self.times = CronSim(str(self), datetime.now())
        except CronSimError as error:
            raise InputError(
                f"--cron {expression!r}: {error}. Give minute, hour, day, month and weekday, as in "
                "'30 2 * * 1-5', or @daily."
            ) from error
        self.weekdays = sorted({day % 7 for day in self.times.weekdays if isinstance(day, int)})

    def __str__(self) -> str:
        return " ".join(self.fields)

    def for_other_crons(self) -> str:
        """Kubernetes has no weekday 7, and only cron joins a day of "*/2" to a weekday by AND."""
        *others, weekday = self.fields
        if self.times.day_and and "*" not in (self.fields[2], weekday):
            raise InputError(
                f"--cron '{self}': only cron and systemd can require both this day and this "
                "weekday. Make one of them a plain *."
            )
        return " ".join([*others, "*" if weekday == "*" else ",".join(map(str, self.weekdays))])

    def for_systemd(self) -> list[str]:
        """systemd requires both day and weekday, so cron's "either" takes two calendars."""
        times = self.times
        days, months = listed(times.days, 31), listed(times.months, 12)
        clock = f"{listed(times.hours, 24)}:{listed(times.minutes, 60)}:00"
        names = ",".join(WEEKDAYS[day] for day in self.weekdays) + " "
        weekdays = names if len(self.weekdays) < 7 else ""
        if times.day_and:
            return [f"{weekdays}*-{months}-{days} {clock}"]
        return [f"*-{months}-{days} {clock}", f"{weekdays}*-{months}-* {clock}"]


def listed(values: set[int], possible: int) -> str:
    return "*" if len(values) == possible else ",".join(f"{value:02}" for value in sorted(values))
