# Builds the demo's model in the three files that TVM would write: library, graph and parameters.

PYTHON ?= python3
MODEL_DIR ?= ../build/demo
CFLAGS ?= -O3 -Wall -Wextra

.PHONY: all
.DELETE_ON_ERROR:

all: $(addprefix $(MODEL_DIR)/detector.,so json params)

$(MODEL_DIR)/detector.so: detector/operators.c tvm_abi.h | $(MODEL_DIR)
	$(CC) -std=c11 $(CFLAGS) -shared -fPIC -fvisibility=hidden $< -lm -o $@

$(MODEL_DIR)/detector.json: detector/graph.py detector/network.py | $(MODEL_DIR)
	$(PYTHON) $< > $@

$(MODEL_DIR)/detector.params: detector/detector.params | $(MODEL_DIR)
	cp $< $@

$(MODEL_DIR):
	mkdir -p $@
