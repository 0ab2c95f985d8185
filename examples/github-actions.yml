# Builds a CMake CUDA project and runs its tests under Margay, on a runner with no GPU.
name: test
on: [push, pull_request]

env:
  MARGAY_REPOSITORY: OWNER/margay
  MARGAY_COMMIT: main # pin a commit or a tag: the cache below is kept under this name

jobs:
  test:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y git make g++ cmake ninja-build
      - uses: actions/checkout@v4

      - id: cache
        uses: actions/cache@v4
        with:
          path: |
            .margay/build/packages/*.deb
            .margay/build/tools/cuda
          key: margay-${{ env.MARGAY_COMMIT }}
      - if: steps.cache.outputs.cache-hit != 'true'
        uses: actions/checkout@v4
        with:
          repository: ${{ env.MARGAY_REPOSITORY }}
          ref: ${{ env.MARGAY_COMMIT }}
          path: .margay
      - if: steps.cache.outputs.cache-hit != 'true'
        name: Build Margay, and fetch nvcc
        run: make -C .margay deb
      - name: Install them
        run: |
          apt-get install -y ./.margay/build/packages/margay_*.deb
          echo "$PWD/.margay/build/tools/cuda/bin" >> "$GITHUB_PATH"

      - run: cmake -B build -G Ninja -DCMAKE_CROSSCOMPILING_EMULATOR='margay;run'
      - run: cmake --build build
      - run: ctest --test-dir build --output-on-failure
