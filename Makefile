# Every target installs and starts what it needs.
#   make scenarios SCENARIOS=default     one scenario
#   make scenarios STOKER_IMAGE=trixie   another base image
#   make bench BENCH='site-3'            one benchmark case; BENCH=all for every one

PYTHON ?= python3
# Four keep two cores busy. More finish no sooner, and starve each other.
JOBS ?= 4
SCENARIOS ?=
BENCH ?=

VENV := $(CURDIR)/.venv
TOOLS := .venv/.installed
# ansible-core imports what the latest cryptography deprecates.
export PYTHONWARNINGS := ignore:DSA is deprecated
export PATH := $(VENV)/bin:$(PATH)

.PHONY: test lint lint-when-idle galaxy-import unit scenarios demo bench
.PHONY: venv python promtool linters unit-programs docker images default-image molecule-image
MAKEFLAGS += --no-print-directory

test:
	@$(MAKE) -j2 promtool images
	@$(MAKE) --keep-going -j2 scenarios unit lint-when-idle

lint-when-idle: linters
	@nice -n 19 $(MAKE) lint

lint: venv linters
	ruff check .
	ruff format --check .
	mypy
	lint-imports
	phpcs
	shellcheck .ci/run tests/host/setup.sh
	ansible-lint --offline --profile production
	check-jsonschema --builtin-schema vendor.github-workflows .github/workflows/*.yml
	@$(MAKE) galaxy-import

# What Galaxy does with an upload, less its run of ansible-lint, which is laxer than the one above.
galaxy-import: venv
	@folder=$$(mktemp -d) && trap 'rm -r "$$folder"' EXIT && cd "$$folder" && \
		ansible-galaxy collection build "$(CURDIR)" < /dev/null && \
		GALAXY_IMPORTER_RUN_ANSIBLE_LINT=false GALAXY_IMPORTER_LOG_LEVEL_MAIN=WARNING \
		python -m galaxy_importer.main *.tar.gz && echo "galaxy-importer accepts the tarball."

unit: promtool unit-programs
	pytest tests/unit

scenarios:
	@$(MAKE) -j2 venv $(if $(SCENARIOS),docker,images)
	@$(MAKE) promtool
	python -m harness.run_scenarios --jobs $(JOBS) $(SCENARIOS)

demo:
	@$(MAKE) -j2 venv default-image
	@python tests/demo/demo.py

bench:
	@$(MAKE) -j2 venv default-image
	@python -m benchmarks $(BENCH)

venv: $(TOOLS)

# The .pth file makes tests/harness importable as `harness`.
$(TOOLS): requirements-dev.txt tests/host/driver_collections.py | python
	@echo "Installing the Python tools into .venv."
	@test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	@.venv/bin/pip install --quiet --disable-pip-version-check --requirement requirements-dev.txt
	@echo "$(CURDIR)/tests" > "$$(.venv/bin/python -c 'import site; print(site.getsitepackages()[0])')/harness.pth"
	@.venv/bin/python tests/host/driver_collections.py
	@touch $@

python:
	@PYTHON=$(PYTHON) tests/host/setup.sh python

promtool: venv
	@tests/host/setup.sh promtool

linters:
	@tests/host/setup.sh lint

unit-programs:
	@tests/host/setup.sh unit

docker: python
	@tests/host/setup.sh docker

images: docker
	@$(PYTHON) tests/harness/images.py forky bookworm

default-image: docker
	@$(PYTHON) tests/harness/images.py forky

# molecule/default names its image, so that needs a tag that does not change with the recipe.
molecule-image: default-image
	@docker tag "$$(cd tests/harness && $(PYTHON) -c 'import images; print(images.select().tag)')" stoker-test/molecule
