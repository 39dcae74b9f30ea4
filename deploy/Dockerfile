# From the repository's root:
#   docker build --file deploy/Dockerfile --tag noterep:cpu .
#   docker build --file deploy/Dockerfile --tag noterep:gpu --build-arg KIND=gpu .
ARG KIND=cpu

FROM debian:bookworm-slim AS compiler-cpu
FROM debian:bookworm-slim AS system-cpu
FROM nvidia/cuda:12.6.3-devel-ubuntu24.04 AS compiler-gpu
FROM nvidia/cuda:12.6.3-runtime-ubuntu24.04 AS system-gpu

FROM compiler-${KIND} AS bundle
ARG KIND
ARG SPARK=4.1
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
      ca-certificates g++ make openjdk-17-jre-headless python3-dev python3-venv
COPY . /source
RUN /source/deploy/bundle.sh /bundle "$KIND"

FROM system-${KIND}
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
      ca-certificates openjdk-17-jre-headless procps python3-venv tini tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 185 --create-home noterep
# With the jars among Spark's own, no job has to send them to its executors.
RUN --mount=from=bundle,source=/bundle,target=/bundle /bundle/install.sh /opt/noterep \
    && find /opt/noterep/jars -name '*.jar' -exec ln --symbolic {} /opt/noterep/lib/python3*/site-packages/pyspark/jars \;
COPY deploy/entrypoint.sh deploy/gpus.sh /opt/noterep/
ENV PATH=/opt/noterep/bin:$PATH NOTEREP_JARS=/opt/noterep/jars PYSPARK_PYTHON=/opt/noterep/bin/python
USER 185
WORKDIR /home/noterep
ENTRYPOINT ["tini", "--", "/opt/noterep/entrypoint.sh"]
CMD ["noterep", "--help"]
