# One image for the service, MLflow, TensorBoard and the workers: Ray needs the same versions on every node.
FROM python:3.11.13-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends curl procps \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 sweep \
    && install -d -o sweep /srv/home /srv/home/tensorboard /srv/artifacts /srv/data

ARG EXTRAS=ray,service,jax
ARG MORE=
COPY pyproject.toml constraints.txt README.md /opt/sweepkit/
COPY src /opt/sweepkit/src
COPY sweeps /opt/sweepkit/sweeps
COPY models /opt/sweepkit/models
# Add here whatever the team's builders and scripts import.
RUN pip install --no-cache-dir --constraint /opt/sweepkit/constraints.txt "/opt/sweepkit[$EXTRAS]" $MORE

USER sweep
WORKDIR /home/sweep
