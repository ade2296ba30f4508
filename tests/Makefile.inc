# A C test, built from tests/NAME.c:       c_tests += tests/NAME
#   if it defines kernels, add:            kernel_sources += tests/NAME.c
#   if it calls the library's internals:   tests_NAME_LDFLAGS = -static
#   if it has other sources, or is CUDA:   tests_NAME_SOURCES = tests/NAME.cu
# A Python test:                           script_tests += tests/test_NAME.py
# A program that a Python test runs:       check_PROGRAMS += tests/NAME
# A header or module that tests share:     EXTRA_DIST += tests/NAME.h
c_tests =
script_tests =

# C tests
EXTRA_DIST += tests/reference_run.h
c_tests += tests/table
tests_table_LDFLAGS = -static
c_tests += tests/kernel
kernel_sources += tests/kernel.c
c_tests += tests/tallies
kernel_sources += tests/tallies.c
tests_tallies_LDFLAGS = -static
c_tests += tests/neighbours
kernel_sources += tests/neighbours.c
c_tests += tests/neighbours_f64
kernel_sources += tests/neighbours_f64.c
c_tests += tests/steps
kernel_sources += tests/steps.c
c_tests += tests/rounds
kernel_sources += tests/rounds.c
c_tests += tests/steps_exact
kernel_sources += tests/steps_exact.c
c_tests += tests/steps_exact_f64
kernel_sources += tests/steps_exact_f64.c
c_tests += tests/links
kernel_sources += tests/links.c
c_tests += tests/module
tests_module_SOURCES = tests/module.c tests/module_f64.c
kernel_sources += tests/module.c tests/module_f64.c
EXTRA_DIST += tests/module_kernels.h tests/module_text.h
c_tests += tests/curve
c_tests += tests/widths
c_tests += tests/parts
c_tests += tests/space
kernel_sources += tests/space.c
c_tests += tests/balance
tests_balance_LDFLAGS = -static
c_tests += tests/timers
kernel_sources += tests/timers.c
tests_timers_LDFLAGS = -static
c_tests += tests/checkpoint
c_tests += tests/checkpoint_contents
kernel_sources += tests/checkpoint_contents.c
c_tests += tests/checkpoint_series
EXTRA_DIST += tests/checkpoint_state.h
c_tests += tests/expr_fuzz
c_tests += tests/expr_random
c_tests += tests/expr_tables
c_tests += tests/expr_text
EXTRA_DIST += tests/expr_oracle.h
c_tests += tests/records
c_tests += tests/rows
tests_rows_LDFLAGS = -static
c_tests += tests/lammps_input
c_tests += tests/maths
EXTRA_DIST += tests/maths.h
c_tests += tests/streams
c_tests += tests/variates
c_tests += tests/counts
kernel_sources += tests/counts.c
c_tests += tests/pair_bits
kernel_sources += tests/pair_bits.c
check_PROGRAMS += tests/stream_bytes
c_tests += tests/join
c_tests += tests/scan
kernel_sources += tests/scan.c
EXTRA_DIST += tests/columns.h
c_tests += tests/search
c_tests += tests/sort
c_tests += tests/transports
tests_transports_LDFLAGS = -static
c_tests += tests/sort_split
tests_sort_split_LDFLAGS = -static
c_tests += tests/sort_table
tests_sort_table_LDFLAGS = -static
EXTRA_DIST += tests/keys.h
include tests/promise/Makefile.inc

if HAVE_CUDA
c_tests += tests/expr_cubin
tests_expr_cubin_LDFLAGS = -static
c_tests += tests/module_cubin
tests_module_cubin_LDFLAGS = -static
c_tests += tests/rotate
tests_rotate_SOURCES = tests/rotate.cu
# This check needs optimised code, whatever the environment asks of nvcc.
tests/rotate.o: export NVCC_APPEND_FLAGS =
tests/rotate.o: AM_NVCCFLAGS += -Xptxas=--warn-on-local-memory-usage,--warning-as-error
c_tests += tests/device_bits
tests_device_bits_SOURCES = tests/device_bits.cu
c_tests += tests/raw_kernel
tests_raw_kernel_SOURCES = tests/raw_kernel.cu
endif

# Python tests
script_tests += tests/test_particles.py
script_tests += tests/test_molecules.py
script_tests += tests/test_lj.py
script_tests += tests/test_boxes.py
check_PROGRAMS += tests/poiseuille
kernel_sources += tests/poiseuille.c
script_tests += tests/test_granular.py
EXTRA_DIST += tests/lammps_runs.py tests/polymers.py
script_tests += tests/test_sir.py
script_tests += tests/test_resolution.py
script_tests += tests/test_examples.py
script_tests += tests/test_join_examples.py
script_tests += tests/test_two_stream.py
script_tests += tests/test_random_runs.py
script_tests += tests/test_release_0_1.py
script_tests += tests/test_release_0_2.py
script_tests += tests/test_tutorial.py
script_tests += tests/test_balance.py
script_tests += tests/test_machine_code.py
EXTRA_DIST += tests/install/names.c
EXTRA_DIST += tests/models.py
script_tests += tests/test_install.py
EXTRA_DIST += tests/installation.py tests/install/fragments.h tests/install/kernel.c tests/install/plain.c
EXTRA_DIST += tests/install/text.c
script_tests += tests/test_run_loop.py
script_tests += tests/test_time.py
script_tests += tests/test_sweeps.py
script_tests += tests/test_run_recovery.py
script_tests += tests/test_run_mishaps.py
check_PROGRAMS += tests/late_destroy
script_tests += tests/test_numerics.py
check_PROGRAMS += tests/toy_model
script_tests += tests/test_audit.py
check_PROGRAMS += tests/mistakes
kernel_sources += tests/mistakes.c
check_PROGRAMS += tests/step_mistakes
kernel_sources += tests/step_mistakes.c
EXTRA_DIST += tests/planted.h
EXTRA_DIST += tests/runs.py
script_tests += tests/test_timings.py
script_tests += tests/test_scaling.py
script_tests += tests/test_plot.py
script_tests += tests/test_python_choice.py
script_tests += tests/test_python.py
script_tests += tests/test_python_binding.py
EXTRA_DIST += tests/python_package.py
EXTRA_DIST += tests/python/arrays.py
EXTRA_DIST += tests/python/checks.py
EXTRA_DIST += tests/python/endings.py
EXTRA_DIST += tests/python/pretend_gpu.py
EXTRA_DIST += tests/python/spaces.py
EXTRA_DIST += tests/python/tables.py
EXTRA_DIST += tests/python/walk.py
script_tests += tests/test_program.py
script_tests += tests/test_check.py
script_tests += tests/test_manual.py
script_tests += tests/test_sort_commands.py
script_tests += tests/test_ensemble.py
script_tests += tests/test_checkpoint_format.py
script_tests += tests/test_checkpoint_faults.py
script_tests += tests/test_checkpoint_tools.py
script_tests += tests/test_trajectories.py
script_tests += tests/test_lammps_files.py
script_tests += tests/test_lammps_examples.py
EXTRA_DIST += tests/lammps_files.py
check_PROGRAMS += tests/convert
check_PROGRAMS += tests/tally_model
kernel_sources += tests/tally_model.c
EXTRA_DIST += tests/checkpoint_files.py

check_LIBRARIES = tests/libharness.a
tests_libharness_a_SOURCES = tests/harness.h tests/harness.c tests/helpers.c tests/modules.c
check_PROGRAMS += $(c_tests)
LDADD = tests/libharness.a libweft.la $(dependencies)
AM_LDFLAGS = -no-install

TESTS = $(c_tests) $(script_tests)
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/.build-aux/tap-driver.sh
LOG_COMPILER = tests/launch
noinst_SCRIPTS = tests/launch
EXTRA_DIST += $(script_tests) tests/harness.py tests/leaks.c tests/leaks.supp tests/data

# One installation for all the tests that need one. The harness asks for it.
tests/installed: $(PROGRAMS) $(LTLIBRARIES) $(SCRIPTS) $(HEADERS) $(DATA) $(MANS) Makefile
	rm -rf $@ $@.new
	$(MAKE) $(AM_MAKEFLAGS) install DESTDIR='$(abs_builddir)/$@.new'
	mv $@.new $@
clean-local:
	rm -rf tests/installed tests/installed.new tests/installed.lock

check_DATA = tests/io_faults.so
CLEANFILES += tests/io_faults.so
EXTRA_DIST += tests/io_faults.c
tests/io_faults.so: tests/io_faults.c
	$(AM_V_CC)$(CC) $(WARNING_CFLAGS) -shared -fPIC $< -o $@ -ldl

if SANITIZERS
EXTRA_libweft_la_DEPENDENCIES = tests/leaks.so
CLEANFILES += tests/leaks.so
tests/leaks.so: tests/leaks.c
	$(AM_V_CC)$(CC) $(MPI_CPPFLAGS) $(WARNING_CFLAGS) -shared -fPIC $< -o $@
endif
