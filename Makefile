# Short names for the usual jobs. CMake and Ninja do the building; scripts/setup does the installing.
PREFIX ?= /usr/local
CTEST = ctest --output-on-failure --no-tests=error --parallel $(shell nproc)

.PHONY: all setup demo test sanitize lint format bench install clean

all: ## Build build/bin/margay; installs nothing
	@scripts/setup --check build
	@test -f build/build.ninja || cmake -S . -B build -G Ninja
	@ninja -C build src/all

setup: ## Install what building, the demo and the tests need
	@scripts/setup build test

demo: setup ## Render build/mandelbulb.png with a CUDA program, on the CPU
	@$(MAKE) --no-print-directory all
	@ninja -C build mandelbulb
	build/bin/margay run build/programs/mandelbulb build/mandelbulb.png

test: setup ## Run the tests
	@$(MAKE) --no-print-directory all
	@ninja -C build
	$(CTEST) --test-dir build

sanitize: setup ## Run the tests under ASan and UBSan
	@$(MAKE) --no-print-directory all
	@ninja -C build
	cmake -S . -B build/sanitize -G Ninja -DMARGAY_SANITIZE=ON -DMARGAY_PROGRAMS_FROM="$(CURDIR)/build"
	@ninja -C build/sanitize
	$(CTEST) --test-dir build/sanitize

lint: ## Check formatting, and run clang-tidy, ruff, mypy and shellcheck
	@scripts/setup build test lint
	@$(MAKE) --no-print-directory all
	@scripts/lint

format: ## Format the C, CUDA and Python sources
	@scripts/setup lint
	@scripts/lint --format

bench: ## Compare with PoCL and OpenMP; BENCH holds options for bench/run.py
	@scripts/setup build bench
	@$(MAKE) --no-print-directory all
	python3 bench/run.py $(BENCH)

install: all ## Copy the command and its libraries under PREFIX
	cmake --install build --prefix "$(PREFIX)"

clean:
	rm -rf build
