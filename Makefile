# Short names for the usual jobs. CMake and Ninja do the building; scripts/setup does the installing.
# Several can run at once, with --jobs: what they share is a prerequisite, so it is done only once.
PREFIX ?= /usr/local
CTEST = ctest --output-on-failure --no-tests=error --parallel $(shell nproc)
unexport MAKEFLAGS MAKELEVEL MFLAGS

# The groups of scripts/setup that each job needs, beside build and apps.
NEEDS_setup = test
NEEDS_demo = test
NEEDS_test = test
NEEDS_sanitize = test
NEEDS_test-clients = test package tools
NEEDS_lint = test lint
NEEDS_bench = bench
NEEDS_deb = package
NEEDS_wheel = package

define BUILD
@test -f build/build.ninja || cmake -S . -B build -G Ninja
@ninja -C build src/all examples/all packaging/all
endef

.PHONY: all setup demo test sanitize lint format bench test-clients install deb wheel clean
.PHONY: built built-tests built-sanitized clients

all:
	@scripts/setup --check build apps
	$(BUILD)

setup:
	@scripts/setup build apps $(foreach goal,$(MAKECMDGOALS),$(NEEDS_$(goal)))

built: setup
	$(BUILD)

built-tests: built
	@ninja -C build

built-sanitized: setup
	cmake -S . -B build/sanitize -G Ninja -DMARGAY_SANITIZE=ON -DMARGAY_PROGRAMS_FROM="$(CURDIR)/build"
	@ninja -C build/sanitize

clients: built
	@scripts/setup clients

demo: built
	@ninja -C build mandelbulb
	build/bin/margay run build/programs/mandelbulb build/mandelbulb.png

test: built-tests
	$(CTEST) --test-dir build

test-clients: clients deb wheel
	$(CTEST) --test-dir build --build-config clients --label-regex client

# ASan's defaults slow LLVM and NVRTC by a quarter. Set the variable for longer traces of allocations.
sanitize: export ASAN_OPTIONS ?= malloc_context_size=6:quarantine_size_mb=32
sanitize: built-sanitized built-tests
	$(CTEST) --test-dir build/sanitize

lint: built
	@scripts/lint

format:
	@scripts/setup lint
	@scripts/lint --format

bench: built
	python3 bench/run.py $(BENCH)

install: all
	cmake --install build --prefix "$(PREFIX)"

deb: built
	cpack --config build/CPackConfig.cmake -B build/packages

wheel: built
	build/tools/python/bin/python -m pip wheel --disable-pip-version-check --no-deps \
	  --wheel-dir build/packages --config-settings "cmake.define.MARGAY_BUILD=$(CURDIR)/build" .

clean:
	rm -rf build
