# One line a file: installed headers in pkginclude_HEADERS, sources and private headers in
# libweft_la_SOURCES.

pkginclude_HEADERS += kernels/include/weft/portable.h
pkginclude_HEADERS += kernels/include/weft/rotate.h
pkginclude_HEADERS += kernels/include/weft/types.h
pkginclude_HEADERS += kernels/include/weft/access.h
pkginclude_HEADERS += kernels/include/weft/kernel.h
pkginclude_HEADERS += kernels/include/weft/neighbours.h
pkginclude_HEADERS += kernels/include/weft/partners.h
pkginclude_HEADERS += kernels/include/weft/view.h
pkginclude_HEADERS += kernels/include/weft/sums.h
pkginclude_HEADERS += kernels/include/weft/step.h
pkginclude_HEADERS += kernels/include/weft/step_launch.h
pkginclude_HEADERS += kernels/include/weft/stage.h
pkginclude_HEADERS += kernels/include/weft/row.h
pkginclude_HEADERS += kernels/include/weft/sweep.h
pkginclude_HEADERS += kernels/include/weft/cells.h
pkginclude_HEADERS += kernels/include/weft/chain.h
pkginclude_HEADERS += kernels/include/weft/frame.h
pkginclude_HEADERS += kernels/include/weft/listing.h
pkginclude_HEADERS += kernels/include/weft/names.h
pkginclude_HEADERS += kernels/include/weft/scope.h
pkginclude_HEADERS += kernels/include/weft/tally.h
pkginclude_HEADERS += kernels/include/weft/bins.h
pkginclude_HEADERS += kernels/include/weft/draws.h
pkginclude_HEADERS += kernels/include/weft/variates.h
pkginclude_HEADERS += kernels/include/weft/warp.h
pkginclude_HEADERS += kernels/include/weft/math.h
mathincludedir = $(pkgincludedir)/math
mathinclude_HEADERS = kernels/include/weft/math/angles.h
mathinclude_HEADERS += kernels/include/weft/math/exact.h
mathinclude_HEADERS += kernels/include/weft/math/powers.h
mathinclude_HEADERS += kernels/include/weft/math/tools.h
EXTRA_DIST += kernels/fit_polynomials.py

# Shared by both back ends
libweft_la_SOURCES += kernels/binning.h
libweft_la_SOURCES += kernels/atomics.h
libweft_la_SOURCES += kernels/links.h
libweft_la_SOURCES += kernels/keeping.h
libweft_la_SOURCES += kernels/views.h
libweft_la_SOURCES += kernels/channels.h
libweft_la_SOURCES += kernels/trade.h
libweft_la_SOURCES += kernels/curve.h
libweft_la_SOURCES += kernels/space.h
libweft_la_SOURCES += kernels/backend.h
libweft_la_SOURCES += kernels/balance.h
libweft_la_SOURCES += kernels/embedded.h
nodist_libweft_la_SOURCES += kernels/embedded.c
libweft_la_SOURCES += kernels/expr.h
libweft_la_SOURCES += kernels/expr/compute.c
libweft_la_SOURCES += kernels/expr/scalar.h
libweft_la_SOURCES += kernels/key_index.h
libweft_la_SOURCES += kernels/keys.h
libweft_la_SOURCES += kernels/mix.h
libweft_la_SOURCES += kernels/module.h
libweft_la_SOURCES += kernels/random.h
libweft_la_SOURCES += kernels/rows.h
libweft_la_SOURCES += kernels/search.h
libweft_la_SOURCES += kernels/join.h
libweft_la_SOURCES += kernels/sample.h
libweft_la_SOURCES += kernels/scan.h
libweft_la_SOURCES += kernels/sums.h
libweft_la_SOURCES += kernels/sort.h
libweft_la_SOURCES += kernels/split.h
libweft_la_SOURCES += kernels/table.h
libweft_la_SOURCES += kernels/tally.h
libweft_la_SOURCES += kernels/worker.c

# The CPU back end
libweft_la_SOURCES += kernels/cpu/space.c
libweft_la_SOURCES += kernels/cpu/trade.c
libweft_la_SOURCES += kernels/cpu/links.c
libweft_la_SOURCES += kernels/cpu/views.c
libweft_la_SOURCES += kernels/cpu/backend.c
libweft_la_SOURCES += kernels/cpu/balance.c
libweft_la_SOURCES += kernels/cpu/clones.h
libweft_la_SOURCES += kernels/cpu/compiler.c
libweft_la_SOURCES += kernels/cpu/compiler.h
libweft_la_SOURCES += kernels/cpu/module.c
libweft_la_SOURCES += kernels/cpu/device.c
libweft_la_SOURCES += kernels/cpu/expr.c
libweft_la_SOURCES += kernels/cpu/pair_draws.c
libweft_la_SOURCES += kernels/cpu/pair_draws.h
libweft_la_SOURCES += kernels/cpu/random.c
libweft_la_SOURCES += kernels/cpu/rows.c
libweft_la_SOURCES += kernels/cpu/search.c
libweft_la_SOURCES += kernels/cpu/join.c
libweft_la_SOURCES += kernels/cpu/scan.c
libweft_la_SOURCES += kernels/cpu/sort.c
libweft_la_SOURCES += kernels/cpu/split.c
libweft_la_SOURCES += kernels/cpu/strided.h
libweft_la_SOURCES += kernels/cpu/table.c
libweft_la_SOURCES += kernels/cpu/tally.c

# The CUDA back end
if HAVE_CUDA
libweft_la_SOURCES += kernels/cuda/space.cu
libweft_la_SOURCES += kernels/cuda/trade.cu
libweft_la_SOURCES += kernels/cuda/links.cu
libweft_la_SOURCES += kernels/cuda/views.cu
libweft_la_SOURCES += kernels/cuda/backend.c
libweft_la_SOURCES += kernels/cuda/balance.cu
libweft_la_SOURCES += kernels/cuda/common.cuh
libweft_la_SOURCES += kernels/cuda/device.cu
libweft_la_SOURCES += kernels/cuda/each.cuh
libweft_la_SOURCES += kernels/cuda/expr.cu
libweft_la_SOURCES += kernels/cuda/expr_compile.c
libweft_la_SOURCES += kernels/cuda/expr_compile.h
libweft_la_SOURCES += kernels/cuda/expr_loops.cuh
libweft_la_SOURCES += kernels/cuda/expr_source.c
libweft_la_SOURCES += kernels/cuda/keys.cuh
libweft_la_SOURCES += kernels/cuda/module.cu
libweft_la_SOURCES += kernels/cuda/module_compile.c
libweft_la_SOURCES += kernels/cuda/module_compile.h
libweft_la_SOURCES += kernels/cuda/standard.cuh
libweft_la_SOURCES += kernels/cuda/random.cu
libweft_la_SOURCES += kernels/cuda/rows.cu
libweft_la_SOURCES += kernels/cuda/rows_tile.cuh
libweft_la_SOURCES += kernels/cuda/rows_warp.cuh
libweft_la_SOURCES += kernels/cuda/search.cu
libweft_la_SOURCES += kernels/cuda/join.cu
libweft_la_SOURCES += kernels/cuda/scan.cu
libweft_la_SOURCES += kernels/cuda/sort.cu
libweft_la_SOURCES += kernels/cuda/split.cu
libweft_la_SOURCES += kernels/cuda/split.cuh
libweft_la_SOURCES += kernels/cuda/table.cu
libweft_la_SOURCES += kernels/cuda/tally.cu
endif

# The text of the headers that code needs when it is compiled at run time.
embedded_headers = $(filter kernels/%,$(pkginclude_HEADERS)) $(mathinclude_HEADERS) \
	kernels/expr/scalar.h kernels/cuda/expr_loops.cuh kernels/cuda/standard.cuh
kernels/embedded.c: kernels/embed.sh $(embedded_headers)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	$(SHELL) $< $(srcdir) $(embedded_headers) >$@.new && mv $@.new $@
CLEANFILES += kernels/embedded.c
EXTRA_DIST += kernels/embed.sh
