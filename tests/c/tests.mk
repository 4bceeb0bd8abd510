# Builds and runs the C tests: `make test-c`. Each test_*.c here is a program, linked with the other
# C files here, the core without its binding, and the CPU kernels. For another processor:
#
#   make test-c CC=aarch64-linux-gnu-gcc SANITIZERS=undefined \
#     EMULATOR='qemu-aarch64 -L /usr/aarch64-linux-gnu'
include tools/c_flags.mk

SANITIZERS ?= address,undefined
ONLY ?= $(patsubst tests/c/test_%.c,%,$(sort $(wildcard tests/c/test_*.c)))

comma := ,
OUT := build/test-c/$(notdir $(firstword $(CC)))-$(subst $(comma),-,$(SANITIZERS))
FLAGS := $(C_FLAGS) -O1 -g -Wall -fno-omit-frame-pointer -fsanitize=$(SANITIZERS) \
  -fno-sanitize-recover=all

SHARED := $(filter-out csrc/binding/% tests/c/test_%,$(shell find csrc kernels tests/c -name '*.c'))
SHARED_OBJECTS := $(SHARED:%.c=$(OUT)/%.o)
PROGRAMS := $(ONLY:%=$(OUT)/tests/c/test_%)

.PHONY: run
.DELETE_ON_ERROR:

run: $(PROGRAMS)
	@UBSAN_OPTIONS=print_stacktrace=1 tests/c/run.sh $(PROGRAMS)

# From an archive, a program takes only what it uses.
$(OUT)/shared.a: $(SHARED_OBJECTS)
	@rm -f $@ && $(AR) qcs $@ $^

$(PROGRAMS): %: %.o $(OUT)/shared.a
	@$(CC) $(FLAGS) -o $@ $^ -ldl -lm

$(OUT)/%.o: %.c tests/c/tests.mk tools/c_flags.mk
	@echo "compiling $<"
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) -MMD -MP -c -o $@ $<

-include $(SHARED_OBJECTS:.o=.d) $(PROGRAMS:=.d)
