# Short names for the usual jobs. CMake and Ninja do the building; scripts/setup does the installing.
PREFIX ?= /usr/local
CTEST = ctest --output-on-failure --no-tests=error --parallel $(shell nproc)

.PHONY: all setup demo test sanitize lint format bench install clean

all:
	@scripts/setup --check build
	@test -f build/build.ninja || cmake -S . -B build -G Ninja
	@ninja -C build src/all

setup:
	@scripts/setup build test

demo: setup
	@$(MAKE) --no-print-directory all
	@ninja -C build mandelbulb
	build/bin/margay run build/programs/mandelbulb build/mandelbulb.png

test: setup
	@$(MAKE) --no-print-directory all
	@ninja -C build
	$(CTEST) --test-dir build

sanitize: setup
	@$(MAKE) --no-print-directory all
	@ninja -C build
	cmake -S . -B build/sanitize -G Ninja -DMARGAY_SANITIZE=ON -DMARGAY_PROGRAMS_FROM="$(CURDIR)/build"
	@ninja -C build/sanitize
	$(CTEST) --test-dir build/sanitize

lint:
	@scripts/setup build test lint
	@$(MAKE) --no-print-directory all
	@scripts/lint

format:
	@scripts/setup lint
	@scripts/lint --format

bench:
	@scripts/setup build bench
	@$(MAKE) --no-print-directory all
	python3 bench/run.py $(BENCH)

install: all
	cmake --install build --prefix "$(PREFIX)"

clean:
	rm -rf build
