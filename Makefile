PYTHON ?= python3
VENV := .venv
PIP := $(VENV)/bin/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
SOURCE := feature_spec agent trainer
PYTEST := $(VENV)/bin/pytest --numprocesses 2 --dist worksteal
LOAD ?= 2

.PHONY: demo quick test test-both-ends test-under-load lint systemd-test auditd-test system-packages

demo: $(VENV)/.agent
	$(VENV)/bin/vedette demo

# The trainer's tests are all slow, and even collecting them would import torch.
quick: $(VENV)/.everything
	$(PYTEST) -m "not slow" --ignore tests/trainer

test: $(VENV)/.everything system-packages
	$(PYTEST)

# The agent's tests with the oldest Python and SQLite that it supports, and with the newest. Needs micromamba or conda.
test-both-ends: system-packages
	tests/at-both-ends.sh

# The suite beside LOAD busy processes for each core, which end with it.
test-under-load: $(VENV)/.everything system-packages
	$(VENV)/bin/python tests/under_load.py $(LOAD) $(PYTEST)

lint: $(VENV)/.everything
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

# Needs root. It boots a container, so it is not part of `make test`.
systemd-test: $(VENV)/.everything
	tests/systemd/run.sh

# Needs root, and Debian's qemu-system-x86, mmdebstrap and e2fsprogs. It takes about 22 minutes of one core.
# Auditing is turned on only inside a virtual machine that has no network.
auditd-test: $(VENV)/.everything
	$(VENV)/bin/python -m tests.auditd.run

$(VENV)/bin/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Vedette needs Python 3.11 or newer, and this is " + sys.version.split()[0] + "; name another, as in PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.agent: pyproject.toml constraints.txt | $(VENV)/bin/python
	$(PIP) --editable .
	$(VENV)/bin/python -m compileall -q $(SOURCE)
	touch $@

$(VENV)/.everything: $(VENV)/.agent
	$(PIP) --editable '.[train,cluster,dev]'
	touch $@

system-packages:
	@tests/install-system-packages.sh
