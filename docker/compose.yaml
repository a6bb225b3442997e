# Starts TGI, evaluates its model, then shows the run on the leaderboard at http://127.0.0.1:8501.
#   MODEL=my-org/model docker compose -f docker/compose.yaml up --build
name: monoculture

services:
  # TGI misreads what transformers 5 saves, and still answers fluently.
  check:
    build: &harness
      context: ..
      dockerfile: docker/Dockerfile
      target: harness
    entrypoint: [python, -m, harness.sampling.container.compose_check]
    command: ["${MODEL:-HuggingFaceTB/SmolLM2-135M-Instruct}", "${REVISION:-main}"]
    environment:
      HF_TOKEN:
    volumes:
      - cache:/cache

  tgi:
    image: ${TGI_IMAGE:-ghcr.io/huggingface/text-generation-inference:3.3.7}
    environment:
      MODEL_ID: ${MODEL:-HuggingFaceTB/SmolLM2-135M-Instruct}
      REVISION: ${REVISION:-main}
      # TGI would choose float16, which overflows in many models that were trained in bfloat16.
      DTYPE: ${DTYPE:-bfloat16}
      NUM_SHARD: ${SHARDS:-1}
      HF_TOKEN:
      HOSTNAME: 0.0.0.0
      PORT: 8000
      USAGE_STATS: "off"
      HF_HUB_DISABLE_TELEMETRY: 1
    ports:
      - 127.0.0.1:${TGI_PORT:-8080}:8000
    volumes:
      - weights:/data
    shm_size: 8g
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8000/health"]
      interval: 10s
      start_period: 1h
    depends_on:
      check:
        condition: service_completed_successfully

  evaluate:
    build: *harness
    command: eval --endpoint http://tgi:8000 ${EVAL_OPTIONS:-}
    volumes:
      - cache:/cache
      - runs:/work/runs
    depends_on:
      tgi:
        condition: service_healthy

  leaderboard:
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: leaderboard
    command: --runs runs
    ports:
      - 127.0.0.1:${LEADERBOARD_PORT:-8501}:8501
    volumes:
      - runs:/work/runs:ro
    depends_on:
      evaluate:
        condition: service_completed_successfully

volumes:
  cache:
  runs:
  weights:
