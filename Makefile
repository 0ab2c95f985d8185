# Short names for the usual jobs. CMake and Ninja do the building; scripts/setup does the installing.
PREFIX ?= /usr/local
CTEST = ctest --output-on-failure --no-tests=error --parallel $(shell nproc)

.PHONY: all setup demo test sanitize lint format bench test-clients install deb wheel clean

all:
	@scripts/setup --check build apps
	@test -f build/build.ninja || cmake -S . -B build -G Ninja
	@ninja -C build src/all examples/all

setup:
	@scripts/setup build apps test

demo: setup
	@$(MAKE) --no-print-directory all
	@ninja -C build mandelbulb
	build/bin/margay run build/programs/mandelbulb build/mandelbulb.png

test: setup
	@$(MAKE) --no-print-directory all
	@ninja -C build
	$(CTEST) --test-dir build

test-clients: deb wheel
	@scripts/setup build apps test clients
	$(CTEST) --test-dir build --build-config clients --label-regex client

sanitize: setup
	@$(MAKE) --no-print-directory all
	@ninja -C build
	cmake -S . -B build/sanitize -G Ninja -DMARGAY_SANITIZE=ON -DMARGAY_PROGRAMS_FROM="$(CURDIR)/build"
	@ninja -C build/sanitize
	$(CTEST) --test-dir build/sanitize

lint:
	@scripts/setup build apps test lint
	@$(MAKE) --no-print-directory all
	@scripts/lint

format:
	@scripts/setup lint
	@scripts/lint --format

bench:
	@scripts/setup build apps bench
	@$(MAKE) --no-print-directory all
	python3 bench/run.py $(BENCH)

install: all
	@ninja -C build packaging/all
	cmake --install build --prefix "$(PREFIX)"

deb:
	@scripts/setup build apps package
	@$(MAKE) --no-print-directory all
	@ninja -C build packaging/all
	cpack --config build/CPackConfig.cmake -B build/packages

wheel:
	@scripts/setup build apps package
	@$(MAKE) --no-print-directory all
	@ninja -C build packaging/all
	build/tools/python/bin/python -m pip wheel --disable-pip-version-check --no-deps \
	  --wheel-dir build/packages --config-settings "cmake.define.MARGAY_BUILD=$(CURDIR)/build" .

clean:
	rm -rf build
