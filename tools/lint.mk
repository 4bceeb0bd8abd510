# The parts of `make check` and `make format`. Run from the project's root, with PYTHON set.
include tools/c_flags.mk

SOURCES := $(sort $(shell find $(wildcard benchmarks csrc examples kernels tests) \
  -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh'))
C_SOURCES := $(filter %.c,$(SOURCES))
PASSED := build/lint

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wstrict-prototypes -Werror
# Tests hold libraries whose functions are found by name, and so have no header.
$(PASSED)/csrc/% $(PASSED)/kernels/%: WARNINGS += -Wmissing-prototypes
$(PASSED)/tests/%: C_FLAGS += -Iexamples -Itests/models
$(PASSED)/csrc/binding/%: C_FLAGS += $(shell $(PYTHON) -c 'import numpy, sysconfig; \
  print("-isystem", sysconfig.get_path("include"), "-isystem", numpy.get_include())')

.PHONY: check format ruff types layers clang-format

check: ruff types layers clang-format $(C_SOURCES:%=$(PASSED)/%.ok)
	@echo "all checks passed"

format:
	$(PYTHON) -m ruff check --quiet --select I --fix
	$(PYTHON) -m ruff format --quiet
	@clang-format -i $(SOURCES)

ruff:
	$(PYTHON) -m ruff check --quiet
	$(PYTHON) -m ruff format --quiet --diff

types:
	$(PYTHON) -m mypy
	$(PYTHON) -m mypy.stubtest graphrt._core

layers:
	$(PYTHON) tools/check_layers.py

clang-format:
	@echo "clang-format: $(words $(SOURCES)) files"
	@clang-format --dry-run --Werror $(SOURCES)

# A file is compiled as it is both with and without our CUDA kernels, and optimised, because some
# warnings come from the optimiser.
$(PASSED)/%.ok: % .clang-tidy tools/lint.mk tools/c_flags.mk
	@echo "warnings and clang-tidy: $<"
	@mkdir -p $(@D)
	@$(CC) $(C_FLAGS) $(WARNINGS) -fsyntax-only $<
	@$(CC) $(C_FLAGS) $(WARNINGS) -DGRT_WITH_CUDA_KERNELS -O2 -S -o /dev/null $< \
	  -MMD -MP -MT $@ -MF $(@:.ok=.d)
	@clang-tidy --quiet $< -- $(C_FLAGS) -DGRT_WITH_CUDA_KERNELS -fno-caret-diagnostics
	@touch $@

-include $(C_SOURCES:%=$(PASSED)/%.d)
