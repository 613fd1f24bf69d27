# One image is both the Dataflow worker and the Flex template's launcher. From the project's root:
#   docker build --platform=linux/amd64 --file=beam/dataflow/Dockerfile .
# For `vut annotate`, add --build-arg=COMMAND=annotate.
ARG BEAM_VERSION=2.79.0
FROM gcr.io/dataflow-templates-base/python311-template-launcher-base:latest AS launcher
FROM apache/beam_python3.11_sdk:${BEAM_VERSION} AS sdk
FROM python:3.11-slim

COPY --from=launcher /opt/google/dataflow/python_template_launcher /opt/google/dataflow/
COPY --from=sdk /opt/apache/beam /opt/apache/beam

# `vut prepare` does without TensorFlow, which adds a gigabyte to each worker's start.
ARG BEAM_VERSION
ARG COMMAND=prepare
RUN pip install --no-cache-dir "apache-beam[gcp]==${BEAM_VERSION}" absl-py google-crc32c pillow
RUN [ "$COMMAND" = prepare ] || pip install --no-cache-dir "apache-beam[gcp]==${BEAM_VERSION}" \
    huggingface-hub pydantic safetensors "tensorflow==2.21.*" "tensorflow-text==2.21.*"

WORKDIR /template
COPY vut_tf vut_tf
COPY beam/vut_beam vut_beam
COPY pipelines/vut_pipelines vut_pipelines
COPY beam/dataflow/main.py .
ENV PYTHONPATH=/template FLEX_TEMPLATE_PYTHON_PY_FILE=/template/main.py VUT_COMMAND=${COMMAND}

# Workers start here. A template launch names its own entry point.
ENTRYPOINT ["/opt/apache/beam/boot"]
