FROM python:3.11-slim-bookworm AS wheel
WORKDIR /source
COPY pyproject.toml README.md ./
COPY config config
COPY gate gate
COPY m2sim m2sim
COPY maps maps
RUN pip wheel --no-deps --wheel-dir /wheel .

FROM python:3.11-slim-bookworm
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    pip install --no-cache-dir /wheel/*.whl

# numba reads a cache only where it may also write, and only for the CPU that it was compiled for.
ENV NUMBA_CACHE_DIR=/var/cache/m2sim
ENV NUMBA_CPU_NAME=generic
RUN useradd --uid 10001 --home-dir /data --no-create-home m2sim \
    && install -d -o m2sim -g m2sim /data "$NUMBA_CACHE_DIR"
USER 10001
WORKDIR /data
RUN --mount=source=config,target=/config python /config/compile_kernels.py

CMD ["m2sim", "serve", "--set=gate.host=0.0.0.0"]
