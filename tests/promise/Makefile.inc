# The test of whole scenarios. To add a feature, see scenario.h.
promise_features = tests/promise/payload.c
promise_features += tests/promise/batches.c
promise_features += tests/promise/links.c
promise_features += tests/promise/motion.c
promise_features += tests/promise/neighbours.c
promise_features += tests/promise/refresh.c
promise_features += tests/promise/steps.c
promise_features += tests/promise/tallies.c
promise_features += tests/promise/turnover.c

c_tests += tests/promise/scenarios
kernel_sources += $(promise_features) tests/promise/f64.c
tests_promise_scenarios_SOURCES = $(promise_features) tests/promise/f64.c \
	tests/promise/boxes.c tests/promise/costs.c tests/promise/draws.c \
	tests/promise/copy.c tests/promise/features.c tests/promise/kernel.h tests/promise/main.c \
	tests/promise/joins.c tests/promise/play.c tests/promise/population.c tests/promise/scenario.c \
	tests/promise/modules.c tests/promise/scenario.h
