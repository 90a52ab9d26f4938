# Every target does the set-up it needs, in .venv. docs/install.md has the other ways to install.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --python $(BIN)/python --constraints constraints.txt --compile-bytecode

# A sourced ROS 2 brings rclpy on PYTHONPATH. The system's own packages stay hidden: libraries import SciPy,
# pandas, coverage and more wherever they find them, and old ones break beside NumPy 2. So what ROS would take
# from the system is installed too.
ifeq ($(ROS_VERSION),2)
ROS := $(ROS_DISTRO)
PROJECT := .
ROS_NEEDS := catkin-pkg lark psutil
else
ROS := wheels
PROJECT := .[ros]
endif

# Empty files that record the steps done.
CREATED := .venv/ros-$(ROS)
CAN_INSTALL := $(CREATED).tools
CAN_FLY := $(CREATED).fly
CAN_TEST := $(CREATED).test

.PHONY: fly test lint setup constraints

fly: $(CAN_FLY)
	$(BIN)/xfly fly $(ARGS)

test: $(CAN_TEST)
	$(BIN)/pytest $(ARGS)

lint: $(CAN_TEST)
	status=0; for check in "ruff check" "ruff format --check" mypy; do $(BIN)/$$check || status=1; done; exit $$status

setup: $(CAN_TEST)

# Pins what pyproject.toml newly asks for, and keeps the other pins. torch pins its own CUDA libraries.
constraints: $(CAN_INSTALL)
	$(BIN)/uv pip compile pyproject.toml --extra ros --extra simulators --extra dev --universal --quiet \
		--python-version 3.10 --no-annotate --custom-compile-command "make constraints" -o constraints.txt
	sed -i -E '/^(nvidia-|cuda-|triton)/d' constraints.txt

$(CREATED): Makefile
	@if [ ! -e $@ ] && ls .venv/ros-* >/dev/null 2>&1; then \
		echo "make: .venv was not set up for this shell's ROS 2 ($(ROS)); remove .venv and try again" >&2; exit 2; fi
ifneq ($(ROS),wheels)
	@$(PYTHON) -c "import rclpy.node" 2>/dev/null || { \
		echo "make: $(PYTHON) cannot import rclpy; name the Python of ROS 2 $(ROS), as in PYTHON=/usr/bin/python3" >&2; exit 2; }
endif
	$(PYTHON) -m venv .venv
	touch $@

$(CAN_INSTALL): $(CREATED)
	$(BIN)/pip install --constraint constraints.txt torch uv
	touch $@

# Scoring one task fetches the encoders and compiles the renderer, so that the first flight starts at once.
$(CAN_FLY): $(CAN_INSTALL) pyproject.toml constraints.txt
	$(INSTALL) --editable "$(PROJECT)" $(ROS_NEEDS)
	rm -f .venv/warm-up.json
	$(BIN)/xfly tasks --split train --count 1 --out .venv/warm-up.json >/dev/null
	$(BIN)/xfly eval --tasks .venv/warm-up.json --device cpu >/dev/null
	touch $@

# airsim and unrealcv each ask for an OpenCV build that would overwrite ours; the extra has their other needs.
$(CAN_TEST): $(CAN_FLY)
	$(INSTALL) --editable ".[simulators,dev]"
	$(INSTALL) --no-deps --no-build-isolation airsim==1.8.1 unrealcv==1.3.2
	touch $@
