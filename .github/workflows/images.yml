name: Images

on:
  workflow_dispatch:
  push:
    branches: [main]
    paths: &sources
      - .dockerignore
      - .github/workflows/images.yml
      - constraints.txt
      - docker/**
      - harness/**
      - leaderboard/**
      - pyproject.toml
  pull_request:
    paths: *sources

permissions:
  contents: read

concurrency:
  group: images-${{ github.ref }}
  cancel-in-progress: true

jobs:
  build:
    name: ${{ matrix.image }} on ${{ matrix.arch }}
    runs-on: ${{ matrix.arch == 'arm64' && 'ubuntu-24.04-arm' || 'ubuntu-24.04' }}
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        arch: [amd64, arm64]
        image: [cpu, cuda, leaderboard]
    env:
      TARGET: ${{ matrix.image == 'leaderboard' && 'leaderboard' || 'harness' }}
      TORCH: ${{ matrix.image == 'cuda' && 'cu130' || 'cpu' }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Make room for CUDA
        if: matrix.image == 'cuda'
        run: sudo rm -rf /usr/share/dotnet /usr/local/lib/android /opt/hostedtoolcache
      - name: Build
        run: docker build -f docker/Dockerfile --target "$TARGET" --build-arg TORCH -t built .
      - name: Evaluate a small model
        if: env.TARGET == 'harness'
        run: docker run --rm built eval --model HuggingFaceTB/SmolLM2-135M-Instruct --quick
      - name: Pass the health check
        if: env.TARGET == 'leaderboard'
        run: |
          docker run --detach --name board --health-interval 2s built
          trap 'docker logs board' EXIT
          for _ in $(seq 60); do
            [ "$(docker inspect -f '{{.State.Health.Status}}' board)" = healthy ] && exit 0
            sleep 2
          done
          exit 1
