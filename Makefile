# `make demo` and `make test` set up .venv by themselves, and use a sourced ROS 2 where there is one.

VENV ?= .venv
PYTHON ?= python3
# Without a sourced ROS: `standalone` is Kilted, and `standalone-jazzy` is Jazzy.
WHEELS ?= standalone
# Test processes; 0 runs the tests in pytest's own.
JOBS ?= auto
BIN := $(VENV)/bin

ifdef ROS_DISTRO
FLAVOUR := ros-$(ROS_DISTRO)
EXTRA := trajectory
VENV_OPTIONS := --system-site-packages
# A ROS installation's message libraries are compiled against the system's NumPy.
KEEP := numpy==$(shell $(PYTHON) -c 'import numpy; print(numpy.__version__)')
FREE := numpy|scipy|pandas|matplotlib|contourpy|scikit-learn
else
FLAVOUR := $(WHEELS)
EXTRA := $(WHEELS)
FREE := none
endif

PINS := $(shell $(PYTHON) -c 'import sys; print("constraints" + "-py310" * (sys.version_info < (3, 11)) + ".txt")')
READY := $(VENV)/$(FLAVOUR)
# DDS multicasts, so the tests get a network of their own where the kernel allows one.
ISOLATED = $(shell unshare -rn ip link set lo up 2>/dev/null && echo unshare -rn sh -c \''ip link set lo up && exec "$$@"'\' sh)

.PHONY: demo test lint setup

demo: $(READY).experiments
	$(BIN)/driver-tl demo

test: $(READY).test
	ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(ISOLATED) $(BIN)/python -m pytest -n $(JOBS) --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(READY).lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(READY).test $(READY).lint $(READY).simulation $(READY).benchmarks

# A change of flavour starts afresh, so that the wheels never lie beside a sourced ROS.
$(READY):
	$(PYTHON) -m venv --clear $(VENV_OPTIONS) $(VENV)
	touch $@

$(READY).%: setup.py $(PINS) | $(READY)
	grep -viE '^($(FREE))==' $(PINS) > $(VENV)/constraints.txt
	$(BIN)/python -m pip install --quiet -c $(VENV)/constraints.txt -e '.[$(EXTRA),$*]' $(KEEP)
	touch $@
