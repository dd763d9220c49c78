#!/bin/sh
# The whole run as one job, where login nodes allow no long process:
#   sbatch cluster/slurm/one-node.sbatch study.toml
# Shortly before the wall time it stops cleanly. Submit it again to resume.
#SBATCH --job-name=foldcube
#SBATCH --cpus-per-task=16
#SBATCH --mem-per-cpu=2G
#SBATCH --time=04:00:00
#SBATCH --signal=B:TERM@60
exec foldcube run "$@" --workers "$SLURM_CPUS_PER_TASK"
