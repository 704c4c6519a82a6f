PYTHON ?= python3
BIN = .venv/bin
ACTIVATED = PATH="$(CURDIR)/$(BIN):$$PATH"
PIP = $(BIN)/python -m pip install --quiet --disable-pip-version-check
LIBCMLR = $(wildcard src/*/*.c src/*/*/*.c)
CYTHON = $(shell find cmlr -name "*.pyx" -o -name "*.pxd")
NATIVE = $(LIBCMLR) $(CYTHON) $(wildcard src/*/*.h src/*/*.hpp src/packaging/*)

STRICT = -std=c99 -Wall -Wextra -Werror -ffp-contract=fast -Isrc/include
SANITIZE = -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
OTHER = $(if $(filter aarch64,$(shell uname -m)),x86_64,aarch64)
C_TESTS = $(wildcard tests/c/test_*.c)
SAVED = tests/saved/format-1.cmlr
FUZZ_SECONDS ?= 600
SEEDS_reader = tests/saved/*.cmlr
SEEDS_text = tests/c/texts/*

.PHONY: demo test lint wheel wheel-aarch64 wheel-windows test-aarch64 test-windows
.PHONY: test-c test-cross test-sanitized fuzz fuzz-reader fuzz-text clean

demo: .venv/built
	$(PIP) --group demo
	mkdir -p build
	$(BIN)/python examples/penguins.py build/penguins.cmlr
	$(CC) examples/c/penguin.c $$($(BIN)/python -m cmlr config --cflags --static) -o build/penguin
	build/penguin build/penguins.cmlr

test: .venv/built
	$(PIP) --group test
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

lint: .venv/built
	$(PIP) --group lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(ACTIVATED) cython-lint $(CYTHON) examples/cython/*.pyx
	$(BIN)/mypy

wheel wheel-aarch64 wheel-windows: .venv/made
	$(PIP) --group wheel
	$(ACTIVATED) platforms/wheel.sh $(word 2,$(subst -, ,$@))

# These need qemu-user or Wine.
test-aarch64 test-windows: test-%: wheel-%
	$(ACTIVATED) platforms/test.sh $*

test-c:
	mkdir -p build
	$(CC) $(STRICT) $(SANITIZE) $(C_TESTS) $(LIBCMLR) -lm -o build/test-c
	build/test-c $(SAVED) build/test-c.cmlr

# Needs the other architecture's cross compiler, and qemu-user.
test-cross:
	mkdir -p build
	$(OTHER)-linux-gnu-gcc $(STRICT) -O2 -static $(C_TESTS) $(LIBCMLR) -lm -o build/test-cross
	qemu-$(OTHER) build/test-cross $(SAVED) build/test-cross.cmlr

# The extensions are built from an sdist, so that no object of another build is taken up. Python
# itself has no sanitizers, so their libraries must be loaded first. Needs GCC. The tests that are
# left out link programs of their own, or measure memory, which the sanitizer holds back.
test-sanitized: .venv/built
	$(PIP) --group test --group wheel
	rm -rf build/sanitized
	CMLR_CFLAGS="$(SANITIZE)" LDFLAGS="$(SANITIZE)" $(BIN)/python -m build --outdir build/sanitized
	$(PIP) --no-deps --target build/sanitized build/sanitized/*.whl
	cp -r tests docs pyproject.toml build/sanitized
	cd build/sanitized && ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc \
		LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
		$(ACTIVATED) python -m pytest --capture sys --numprocesses auto --maxprocesses 4 \
		--ignore tests/test_docs.py --ignore tests/test_c_users.py --ignore tests/test_interface.py \
		--deselect tests/test_streaming.py::test_a_mapped_array_is_not_copied

# Needs clang with libFuzzer.
fuzz: fuzz-reader fuzz-text

fuzz-reader fuzz-text: fuzz-%:
	mkdir -p build/corpus-$*
	clang $(STRICT) $(SANITIZE) -fsanitize=fuzzer -DCMLR_ROLLED -DCMLR_MAX_COEFFICIENTS=65536 \
		tests/c/fuzz_$*.c $(LIBCMLR) -lm -o build/$@
	cp $(SEEDS_$*) build/corpus-$*
	build/$@ -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=build/ build/corpus-$*

clean:
	rm -rf .venv build dist *.egg-info cmlr/include cmlr/lib $(shell find cmlr -name "*.so")

.venv/made:
	$(PYTHON) -m venv .venv
	$(PIP) "pip>=25.1"
	touch $@

.venv/built: .venv/made setup.py pyproject.toml $(NATIVE)
	$(PIP) --editable .
	touch $@
