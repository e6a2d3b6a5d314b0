# Build from the repository's root. Targets: service (the default) and map.
FROM python:3.11-slim-bookworm AS installed
ARG TORCH=cpu
COPY . /source
RUN python -m venv /opt/pacs-bridge \
    && if [ "$TORCH" = cpu ]; then \
        /opt/pacs-bridge/bin/pip install --no-cache-dir -c /source/constraints.txt torch \
            --index-url https://download.pytorch.org/whl/cpu; fi \
    && /opt/pacs-bridge/bin/pip install --no-cache-dir -c /source/constraints.txt /source \
    # Holoscan writes links into site-packages at the first start, which a read-only root would refuse.
    && /opt/pacs-bridge/bin/python -c "import pacs_apps.run"

FROM python:3.11-slim-bookworm AS runtime
RUN apt-get update && apt-get install -y --no-install-recommends libatomic1 libgomp1 && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /tmp --no-create-home bridge \
    && install -d -o bridge -m 700 /data /var/holoscan/output
COPY --from=installed /opt/pacs-bridge /opt/pacs-bridge
ENV PATH=/opt/pacs-bridge/bin:$PATH PYTHONUNBUFFERED=1
USER 10001

FROM runtime AS map
ENV HOLOSCAN_INPUT_PATH=/var/holoscan/input HOLOSCAN_OUTPUT_PATH=/var/holoscan/output HOLOSCAN_MODEL_PATH=/opt/holoscan/models
ENTRYPOINT ["python", "-m", "pacs_apps"]

FROM runtime AS service
ENV PACS_BRIDGE_CONFIG=/config/pacs-bridge.yaml PACS_BRIDGE_DATA_DIR=/data
VOLUME /data
EXPOSE 11112 2575 8080
ENTRYPOINT ["pacs-bridge"]
CMD ["serve"]
