# MODEL=/absolute/path/to/model docker compose -f pipelines/serving/compose.yaml up
services:
  vut:
    image: tensorflow/serving:${TF_SERVING_VERSION:-2.20.0}
    environment:
      MODEL_NAME: vut
    command:
      - --enable_batching=true
      - --batching_parameters_file=/config/batching.config
      # Above the clients' 60 s, so that the caller decides how long to wait. The default is 30 s.
      - --rest_api_timeout_in_ms=300000
    volumes:
      - ${MODEL:?set MODEL to the absolute path of the export}:/models/vut:ro
      - ./batching.config:/config/batching.config:ro
    # TF Serving has no authentication, so only this host may reach it.
    ports:
      - 127.0.0.1:8500:8500 # gRPC
      - 127.0.0.1:8501:8501 # REST
