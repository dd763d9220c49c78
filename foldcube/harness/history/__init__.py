"""A study over time: what changed between two runs, dated reruns, and their schedules."""
