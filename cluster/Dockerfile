# From the project's root:
#   docker build -f cluster/Dockerfile -t localhost/foldcube .
#   docker run --rm --user "$(id -u)" -v "$PWD:/study" localhost/foldcube foldcube run study.toml
FROM python:3.14-slim
COPY pyproject.toml README.md LICENSE /source/
COPY foldcube /source/foldcube
RUN pip install --no-cache-dir "/source[hpc,segment]" && rm -r /source
# The install is read-only to the user. Features are kept with the study.
ENV FOLDCUBE_CACHE=/study/.cache NUMBA_CACHE_DIR=/tmp/numba MPLCONFIGDIR=/tmp/matplotlib
WORKDIR /study
USER 1000
CMD ["foldcube", "--help"]
