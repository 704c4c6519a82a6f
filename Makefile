PYTHON ?= python3
BIN = .venv/bin
ACTIVATED = PATH="$(CURDIR)/$(BIN):$$PATH"
PIP = $(BIN)/python -m pip install --quiet --disable-pip-version-check
LIBCMLR = $(wildcard src/*/*.c src/*/*/*.c)
CYTHON = $(wildcard cmlr/*.pyx cmlr/*.pxd cmlr/*/*.pyx cmlr/*/*.pxd)
NATIVE = $(LIBCMLR) $(CYTHON) $(wildcard src/*/*.h src/packaging/*)

STRICT = -std=c99 -Wall -Wextra -Werror -ffp-contract=fast -Isrc/include
SANITIZE = -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
OTHER = $(if $(filter aarch64,$(shell uname -m)),x86_64,aarch64)
SAVED = tests/saved/format-1.cmlr
FUZZ_SECONDS ?= 600

.PHONY: demo test lint wheel test-c test-cross fuzz clean

demo: .venv/built
	$(BIN)/python examples/digits.py

test: .venv/built
	$(PIP) --group test
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

lint: .venv/built
	$(PIP) --group lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(ACTIVATED) cython-lint $(CYTHON) examples/cython/*.pyx
	$(BIN)/mypy

# The wheel is built from the sdist, which shows that the sdist is whole.
wheel: .venv/made
	$(PIP) --group wheel
	rm -rf dist build/wheel
	$(BIN)/python -m build --outdir build/wheel
	$(ACTIVATED) auditwheel repair --strip --wheel-dir dist build/wheel/*.whl
	$(BIN)/abi3audit --strict dist/*.whl
	mv build/wheel/*.tar.gz dist

test-c:
	mkdir -p build
	$(CC) $(STRICT) $(SANITIZE) tests/c/test_libcmlr.c $(LIBCMLR) -lm -o build/test-c
	build/test-c $(SAVED)

# Needs the other architecture's cross compiler, and qemu-user.
test-cross:
	mkdir -p build
	$(OTHER)-linux-gnu-gcc $(STRICT) -O2 -static tests/c/test_libcmlr.c $(LIBCMLR) -lm -o build/test-cross
	qemu-$(OTHER) build/test-cross $(SAVED)

# Needs clang with libFuzzer.
fuzz:
	mkdir -p build/corpus
	clang $(STRICT) $(SANITIZE) -fsanitize=fuzzer -DCMLR_ROLLED -DCMLR_MAX_COEFFICIENTS=65536 \
		tests/c/fuzz_reader.c $(LIBCMLR) -lm -o build/fuzz
	cp tests/saved/*.cmlr build/corpus
	build/fuzz -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=build/ build/corpus

clean:
	rm -rf .venv build dist *.egg-info cmlr/include cmlr/lib cmlr/*.so cmlr/*/*.so

.venv/made:
	$(PYTHON) -m venv .venv
	$(PIP) "pip>=25.1"
	touch $@

.venv/built: .venv/made setup.py pyproject.toml $(NATIVE)
	$(PIP) --editable .
	touch $@
