# From the repository's root:
#   docker build -f deploy/Dockerfile -t hedgerow .
#   docker build -f deploy/Dockerfile -t hedgerow-trainer --target trainer .

# Any glibc image with Python 3.11 and its venv module.
ARG BASE=python:3.11-slim-bookworm


FROM ${BASE} AS tools
WORKDIR /tools
COPY pyproject.toml constraints.txt ./
RUN python3 -m venv /installer \
    && /installer/bin/pip install --quiet --no-cache-dir --constraint constraints.txt uv \
    && mv /installer/bin/uv .


FROM tools AS source
COPY . /source
RUN ./uv build --quiet --no-cache --wheel --out-dir /source/dist /source


FROM ${BASE} AS runtime
ENV PATH=/opt/hedgerow/bin:$PATH \
    NUMBA_CACHE_DIR=/opt/hedgerow/kernels \
    OPENBLAS_NUM_THREADS=1 \
    HEDGEROW_SERVE_HOST=0.0.0.0
COPY deploy/image/healthcheck.py deploy/image/install.sh /opt/
# The libraries have a layer of their own, which a change to Hedgerow leaves in place.
RUN --mount=type=bind,from=tools,source=/tools,target=/tools \
    python3 -m venv --without-pip /opt/hedgerow \
    && sh /opt/install.sh --group server \
    && install --directory --owner 10001 --group 10001 /models
RUN --mount=type=bind,from=tools,source=/tools,target=/tools \
    --mount=type=bind,from=source,source=/source,target=/source \
    sh /opt/install.sh --no-deps /source/dist/*.whl \
    && PYTHONPATH=/source/tests python /source/deploy/image/warm.py
USER 10001:10001
EXPOSE 8080 8081
HEALTHCHECK --interval=10s --timeout=5s --start-period=2m \
    CMD ["python", "-I", "-S", "/opt/healthcheck.py"]
ENTRYPOINT ["hedgerow"]
CMD ["serve", "/models"]


FROM runtime AS trainer
USER 0
# Training once compiles the grower's kernels.
RUN --mount=type=bind,from=tools,source=/tools,target=/tools \
    sh /opt/install.sh --requirements pyproject.toml --extra dask \
    && hedgerow train /opt/hedgerow/lib/python3*/site-packages/hedgerow_cli/data/penguins.csv \
        --target species --out /tmp/warm.msgpack \
    && rm /tmp/warm.msgpack
USER 10001:10001
HEALTHCHECK NONE
# A container's first process is deaf to signals that it has no handler for. Python handles this one.
STOPSIGNAL SIGINT
CMD ["--help"]


# Last, so that it is the default target.
FROM runtime AS serving
