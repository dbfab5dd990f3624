# Any Debian or Ubuntu image with Python 3.11 or newer and venv will do.
# As root, with no Docker engine and no image registry:
#   debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates bookworm /tmp/base
#   base=$(buildah from scratch) && buildah add "$base" /tmp/base /
#   buildah config --env PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$base"
#   buildah commit --rm "$base" python-base
#   export BUILDAH_ISOLATION=chroot
#   buildah build --format docker --build-arg BASE=localhost/python-base -t csarf .
#   buildah run "$(buildah from csarf)" -- sh /opt/csarf/entrypoint.sh demo
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/csarf/venv/bin:$PATH
WORKDIR /src
COPY requirements/runtime.txt ./
RUN python3 -m venv /opt/csarf/venv \
    && pip install --no-deps --only-binary :all: -r runtime.txt
COPY pyproject.toml README.md ./
COPY model model
COPY service service
COPY deploy/image/compile_kernels.py ./
RUN pip install --no-deps . \
    && pip check \
    && NUMBA_CACHE_DIR=/opt/csarf/kernels python compile_kernels.py

FROM ${BASE}
# LightGBM needs OpenMP. Debian keeps only a package's latest version, so a pin would break.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 csarf \
    && useradd --no-log-init --uid 10001 --gid csarf --home-dir /var/lib/csarf csarf \
    && install -d -o csarf -g csarf /var/lib/csarf
COPY --from=build /opt/csarf /opt/csarf
COPY deploy/image/entrypoint.sh deploy/image/healthcheck.py /opt/csarf/
# Variables win over a config file, so one that was written for a laptop works here unchanged.
ENV PATH=/opt/csarf/venv/bin:$PATH \
    NUMBA_CACHE_DIR=/var/lib/csarf/kernels \
    CSARF_STATE__DIRECTORY=/var/lib/csarf/state \
    CSARF_HTTP__HOST=0.0.0.0 \
    CSARF_HTTP__PORT=8000
USER 10001:10001
WORKDIR /var/lib/csarf
VOLUME /var/lib/csarf
EXPOSE 8000
# The start period leaves time to compile on a CPU other than the builder's.
HEALTHCHECK --interval=5s --timeout=5s --start-period=3m \
    CMD ["python", "/opt/csarf/healthcheck.py"]
ENTRYPOINT ["sh", "/opt/csarf/entrypoint.sh"]
CMD ["serve", "--config", "/etc/csarf/csarf.toml"]
