# From the project's folder:  docker build --file deploy/Dockerfile --tag intima:0.1.0 .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY engine engine
COPY adapters adapters
COPY streamer streamer
RUN python -m venv /opt/intima && /opt/intima/bin/pip install --no-cache-dir ".[all]"

FROM python:3.11-slim
COPY --from=build /opt/intima /opt/intima
# A new named volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/intima intima \
    && install --directory --owner intima --group intima \
        /var/lib/intima /keys/service /keys/source /keys/subscriber
# All that is written goes under /var/lib/intima. numba's code is specific to the processor, so
# it is compiled at the first start, not into the image.
ENV PATH=/opt/intima/bin:$PATH \
    XDG_DATA_HOME=/var/lib \
    NUMBA_CACHE_DIR=/var/lib/intima/.numba
USER 10001:10001
WORKDIR /var/lib/intima
EXPOSE 5556 8080
ENTRYPOINT ["intima"]
CMD ["serve"]
