# The system's Python where there is one, since scripts/install-system-packages equips it.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
BIN := .venv/bin
BUILD := build/dev
CXX_FILES = $(shell find src tests bench -name '*.cc' -o -name '*.cpp' -o -name '*.h')
INSTALL := CMAKE_BUILD_PARALLEL_LEVEL=$(shell nproc) $(BIN)/pip install --quiet --no-build-isolation --no-deps -Cbuild-dir=$(BUILD)

.PHONY: demo test golden golden-accept test-all test-gpu test-threads fuzz wheel lint format install install-dev
.NOTPARALLEL:

demo: install
	$(BIN)/stoker run -- $(BIN)/python examples/train_sentences.py
	$(BIN)/stoker run -- $(BIN)/python examples/train_photos.py

test: lint
	$(BUILD)/stoker_tests --gtest_brief=1
	$(BIN)/pytest -q -n 2 -m 'not slow and not alone'
	$(BIN)/pytest -q -m 'not slow and alone'

golden: install-dev
	$(BIN)/python bench/golden/replay.py

golden-accept: install-dev
	$(BIN)/python bench/golden/replay.py --accept

test-all: test .venv/slow-ready build/frameworks/ready
	scripts/install-system-packages --all
	scripts/install-other-pythons
	$(BIN)/pytest -q -n 2 -m 'slow and not alone'
	$(BIN)/pytest -q -m 'slow and alone'

# Needs an NVIDIA card.
test-gpu: install
	$(BIN)/python bench/gpu/try_gpu.py

# The loader's and the recorder's tests, under ThreadSanitizer.
test-threads: install-dev
	cmake -G Ninja -S . -B build/threads -DSTOKER_TESTS=ON -DSTOKER_SANITIZE=thread -DPython_EXECUTABLE=$(CURDIR)/$(BIN)/python
	cmake --build build/threads --target stoker _native nvidia-ml
	scripts/test-under-tsan build/threads

# Five minutes for each of 16 targets; FUZZ='log --seconds 60' narrows that.
fuzz: install-dev
	scripts/install-system-packages --all
	CC=clang CXX=clang++ cmake -G Ninja -S . -B build/fuzz -DSTOKER_TESTS=ON -DSTOKER_SANITIZE=address,undefined,fuzzer-no-link
	cmake --build build/fuzz --target stoker_fuzz
	PYTHONPATH=tests $(BIN)/python -m fuzz build/fuzz/stoker_fuzz $(FUZZ)

wheel: .venv/slow-ready
	scripts/install-system-packages
	$(BIN)/python packaging/build_wheel.py
	$(BIN)/python packaging/check_install.py "$$(ls -t dist/*.whl | head -1)"

lint: install-dev
	@clang-format --dry-run --Werror $(CXX_FILES)
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/python scripts/tidy.py $(BUILD)

format:
	@clang-format -i $(CXX_FILES)
	$(BIN)/ruff check --quiet --select I --fix .
	$(BIN)/ruff format --quiet .

install: .venv/ready
	scripts/install-system-packages
	$(INSTALL) .

install-dev: .venv/ready
	scripts/install-system-packages --dev
	$(INSTALL) -Ccmake.define.STOKER_TESTS=ON .

.venv/ready: requirements-dev.txt tests/stand_ins/nvml/requirements.txt
	scripts/install-system-packages
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade 'pip>=23.1'
	$(BIN)/pip install --quiet $(addprefix -r ,$^)
	touch $@

.venv/slow-ready: requirements-slow.txt .venv/ready
	$(BIN)/pip install --quiet -r requirements-slow.txt
	touch $@

# Apart from PyTorch, whose TensorBoard writer would import TensorFlow.
build/frameworks/ready:
	$(PYTHON) -m venv build/frameworks
	build/frameworks/bin/pip install --quiet tensorflow-cpu tensorboard jax
	touch $@
