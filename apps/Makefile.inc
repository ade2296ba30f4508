# One line a file, in weft_SOURCES. A C file that defines kernels is named in kernel_sources too.
# NAME.c and NAME.cu cannot share a directory, since both would make NAME.o.

# The program
weft_SOURCES += apps/main.c

# Scripts
dist_bin_SCRIPTS += apps/scripts/weft-plot
dist_bin_SCRIPTS += apps/scripts/weft-scaling

# The CMake package
cmakedir = $(libdir)/cmake/weft
cmake_DATA = weftConfig.cmake weftConfigVersion.cmake
dist_cmake_SCRIPTS = apps/cmake/launcher

# Commands
weft_SOURCES += apps/commands/key.c
weft_SOURCES += apps/commands/key.h
weft_SOURCES += apps/commands/search.c
weft_SOURCES += apps/commands/sort.c
weft_SOURCES += apps/commands/commands.h
weft_SOURCES += apps/commands/common.c
weft_SOURCES += apps/commands/bench.c
weft_SOURCES += apps/commands/check.c
weft_SOURCES += apps/commands/check.h
weft_SOURCES += apps/commands/check_digests.c
weft_SOURCES += apps/commands/check_rates.c
weft_SOURCES += apps/commands/check_steps.c
weft_SOURCES += apps/commands/info.c
weft_SOURCES += apps/commands/ranks.c
weft_SOURCES += apps/commands/ranks.h
weft_SOURCES += apps/commands/run.c
weft_SOURCES += apps/commands/files.h
weft_SOURCES += apps/commands/files.c
weft_SOURCES += apps/commands/diff.c
weft_SOURCES += apps/commands/export.c
weft_SOURCES += apps/commands/import.c
weft_SOURCES += apps/commands/inspect.c
weft_SOURCES += apps/commands/verify.c

# Models
weft_SOURCES += apps/models/models.c
weft_SOURCES += apps/models/models.h
weft_SOURCES += apps/models/sort.c
weft_SOURCES += apps/models/ensemble.c
weft_SOURCES += apps/models/ensemble.h
weft_SOURCES += apps/models/ensemble_log.c
weft_SOURCES += apps/models/circles.c
kernel_sources += apps/models/circles.c
weft_SOURCES += apps/models/dpd.c
weft_SOURCES += apps/models/dpd_kernels.c
kernel_sources += apps/models/dpd_kernels.c
weft_SOURCES += apps/models/dpd_general.c
kernel_sources += apps/models/dpd_general.c
weft_SOURCES += apps/models/dpd_bead.h
weft_SOURCES += apps/models/dpd_pair.h
weft_SOURCES += apps/models/lj.c
weft_SOURCES += apps/models/lj.h
weft_SOURCES += apps/models/lj_pairs.c
weft_SOURCES += apps/models/lj_pairs.h
weft_SOURCES += apps/models/lj_row.h
weft_SOURCES += apps/models/lj_kernels.c
kernel_sources += apps/models/lj_kernels.c
weft_SOURCES += apps/models/lj_general.c
kernel_sources += apps/models/lj_general.c
weft_SOURCES += apps/models/lj_f64.c
kernel_sources += apps/models/lj_f64.c
weft_SOURCES += apps/models/verlet.c
kernel_sources += apps/models/verlet.c
weft_SOURCES += apps/models/verlet.h
weft_SOURCES += apps/models/verlet_row.h
weft_SOURCES += apps/models/flow.c
weft_SOURCES += apps/models/flow.h
weft_SOURCES += apps/models/structure.c
weft_SOURCES += apps/models/structure.h
weft_SOURCES += apps/models/structure_kernels.c
kernel_sources += apps/models/flow.c
kernel_sources += apps/models/structure_kernels.c
weft_SOURCES += apps/models/molecules/chains.c
kernel_sources += apps/models/molecules/chains.c
weft_SOURCES += apps/models/molecules/forces.h
weft_SOURCES += apps/models/molecules/molecules.h
weft_SOURCES += apps/models/molecules/plan.h
weft_SOURCES += apps/models/molecules/special.c
kernel_sources += apps/models/molecules/special.c
weft_SOURCES += apps/models/molecules/styles.c
weft_SOURCES += apps/models/molecules/styles.h
weft_SOURCES += apps/models/molecules/terms.c
kernel_sources += apps/models/molecules/terms.c
weft_SOURCES += apps/models/sir.c
kernel_sources += apps/models/sir.c

# File formats
weft_SOURCES += apps/formats/numbers.h
weft_SOURCES += apps/formats/numbers.c
weft_SOURCES += apps/formats/export.h
weft_SOURCES += apps/formats/export.c
weft_SOURCES += apps/formats/dump_write.c
weft_SOURCES += apps/formats/tracks.c
weft_SOURCES += apps/formats/tracks.h
weft_SOURCES += apps/formats/lammps_coeffs.c
weft_SOURCES += apps/formats/lammps_terms.c
weft_SOURCES += apps/formats/lammps_topology.h
weft_SOURCES += apps/formats/lammps_write.c
weft_SOURCES += apps/formats/vtkhdf_write.c
weft_SOURCES += apps/formats/xyz_write.c
weft_SOURCES += apps/formats/group.c
weft_SOURCES += apps/formats/group.h
weft_SOURCES += apps/formats/rewrite.c
weft_SOURCES += apps/formats/rewrite.h

# Benchmarks
weft_SOURCES += apps/bench/sort_ranks.c
weft_SOURCES += apps/bench/bench.h
weft_SOURCES += apps/bench/cases.c
weft_SOURCES += apps/bench/checkpoint.c
weft_SOURCES += apps/bench/dilute.c
weft_SOURCES += apps/bench/memory.c
weft_SOURCES += apps/bench/plan.c
weft_SOURCES += apps/bench/emulated.c
weft_SOURCES += apps/bench/report.c
weft_SOURCES += apps/bench/steps.c
weft_SOURCES += apps/bench/timed_run.c
weft_SOURCES += apps/bench/timed_run.h
weft_SOURCES += apps/bench/timing.c

if HAVE_CUDA
weft_SOURCES += apps/bench/records.cu
if HAVE_CURAND
weft_SOURCES += apps/bench/random.cu
endif
weft_SOURCES += apps/bench/search.cu
weft_SOURCES += apps/bench/join.cu
weft_SOURCES += apps/bench/sort.cu
weft_SOURCES += apps/bench/sort_peers.cu
weft_SOURCES += apps/bench/sort_peers.h
weft_SOURCES += apps/bench/arrays.cu
weft_SOURCES += apps/bench/fields.cu
weft_SOURCES += apps/bench/bins.cu
weft_SOURCES += apps/bench/bins_kernels.c
kernel_sources += apps/bench/bins_kernels.c
weft_SOURCES += apps/bench/expr.cu
endif
