# One line a file: weft.h in include_HEADERS, the other installed headers in pkginclude_HEADERS,
# sources and private headers in libweft_la_SOURCES.

# Public headers
include_HEADERS += lib/include/weft.h
pkginclude_HEADERS += lib/include/weft/checkpoint.h
pkginclude_HEADERS += lib/include/weft/context.h
pkginclude_HEADERS += lib/include/weft/expr.h
pkginclude_HEADERS += lib/include/weft/file.h
pkginclude_HEADERS += lib/include/weft/lammps.h
pkginclude_HEADERS += lib/include/weft/join.h
pkginclude_HEADERS += lib/include/weft/launch.h
pkginclude_HEADERS += lib/include/weft/links.h
pkginclude_HEADERS += lib/include/weft/module.h
pkginclude_HEADERS += lib/include/weft/random.h
pkginclude_HEADERS += lib/include/weft/records.h
pkginclude_HEADERS += lib/include/weft/run.h
pkginclude_HEADERS += lib/include/weft/scan.h
pkginclude_HEADERS += lib/include/weft/search.h
pkginclude_HEADERS += lib/include/weft/sort.h
EXTRA_DIST += lib/include/weft/private.h
pkginclude_HEADERS += lib/include/weft/space.h
pkginclude_HEADERS += lib/include/weft/table.h
pkginclude_HEADERS += lib/include/weft/timers.h
pkginclude_HEADERS += lib/include/weft/values.h

# base
libweft_la_SOURCES += lib/base/catalogue.c
libweft_la_SOURCES += lib/base/context.c
libweft_la_SOURCES += lib/base/context.h
libweft_la_SOURCES += lib/base/memory.c
libweft_la_SOURCES += lib/base/timers.c
libweft_la_SOURCES += lib/base/timers.h
libweft_la_SOURCES += lib/base/version.c

# comm
libweft_la_SOURCES += lib/comm/agree.c
libweft_la_SOURCES += lib/comm/driver.h
libweft_la_SOURCES += lib/comm/gpu.c
libweft_la_SOURCES += lib/comm/gpu.h
libweft_la_SOURCES += lib/comm/host.c
libweft_la_SOURCES += lib/comm/mpi.c
libweft_la_SOURCES += lib/comm/mpi_init.c
libweft_la_SOURCES += lib/comm/nccl.c
libweft_la_SOURCES += lib/comm/route.c
libweft_la_SOURCES += lib/comm/route.h
libweft_la_SOURCES += lib/comm/transport.c
libweft_la_SOURCES += lib/comm/transport.h
libweft_la_SOURCES += lib/comm/trial.c
libweft_la_SOURCES += lib/comm/trial.h

# state
libweft_la_SOURCES += lib/state/box.c
libweft_la_SOURCES += lib/state/copy.c
libweft_la_SOURCES += lib/state/detach.c
libweft_la_SOURCES += lib/state/digest.c
libweft_la_SOURCES += lib/state/fault.c
libweft_la_SOURCES += lib/state/link_lists.c
libweft_la_SOURCES += lib/state/links.c
libweft_la_SOURCES += lib/state/links.h
libweft_la_SOURCES += lib/state/pending.c
libweft_la_SOURCES += lib/state/populate.c
libweft_la_SOURCES += lib/state/records.c
libweft_la_SOURCES += lib/state/redistribute.c
libweft_la_SOURCES += lib/state/reshape.c
libweft_la_SOURCES += lib/state/retype.c
libweft_la_SOURCES += lib/state/rows.c
libweft_la_SOURCES += lib/state/state.h
libweft_la_SOURCES += lib/state/table.c
libweft_la_SOURCES += lib/state/table.h
libweft_la_SOURCES += lib/state/take.c
libweft_la_SOURCES += lib/state/tally.c
libweft_la_SOURCES += lib/state/tally.h
libweft_la_SOURCES += lib/state/values.c
libweft_la_SOURCES += lib/state/values.h

# keys
libweft_la_SOURCES += lib/keys/keys.c
libweft_la_SOURCES += lib/keys/keys.h

# keys/sort
libweft_la_SOURCES += lib/keys/sort/arrays.c
libweft_la_SOURCES += lib/keys/sort/guess.c
libweft_la_SOURCES += lib/keys/sort/ids.c
libweft_la_SOURCES += lib/keys/sort/local.c
libweft_la_SOURCES += lib/keys/sort/sort.h
libweft_la_SOURCES += lib/keys/sort/split.c
libweft_la_SOURCES += lib/keys/sort/split.h
libweft_la_SOURCES += lib/keys/sort/splitters.c
libweft_la_SOURCES += lib/keys/sort/table.c

# keys/search
libweft_la_SOURCES += lib/keys/search/bounds.c
libweft_la_SOURCES += lib/keys/search/create.c
libweft_la_SOURCES += lib/keys/search/local.c
libweft_la_SOURCES += lib/keys/search/routed.c
libweft_la_SOURCES += lib/keys/search/search.h

# space
libweft_la_SOURCES += lib/space/advance.c
libweft_la_SOURCES += lib/space/balance.c
libweft_la_SOURCES += lib/space/balance.h
libweft_la_SOURCES += lib/space/attempt.c
libweft_la_SOURCES += lib/space/attempt.h
libweft_la_SOURCES += lib/space/borders.c
libweft_la_SOURCES += lib/space/cell_list.c
libweft_la_SOURCES += lib/space/channels.c
libweft_la_SOURCES += lib/space/coarse.c
libweft_la_SOURCES += lib/space/listing.c
libweft_la_SOURCES += lib/space/presume.c
libweft_la_SOURCES += lib/space/presume.h
libweft_la_SOURCES += lib/space/refresh.c
libweft_la_SOURCES += lib/space/crowding.c
libweft_la_SOURCES += lib/space/crowding.h
libweft_la_SOURCES += lib/space/domain.h
libweft_la_SOURCES += lib/space/estimate.c
libweft_la_SOURCES += lib/space/ghosts.c
libweft_la_SOURCES += lib/space/grid.c
libweft_la_SOURCES += lib/space/home.c
libweft_la_SOURCES += lib/space/inquiry.c
libweft_la_SOURCES += lib/space/kept.c
libweft_la_SOURCES += lib/space/kept.h
libweft_la_SOURCES += lib/space/load.c
libweft_la_SOURCES += lib/space/packing.c
libweft_la_SOURCES += lib/space/partition.c
libweft_la_SOURCES += lib/space/partners.c
libweft_la_SOURCES += lib/space/partners.h
libweft_la_SOURCES += lib/space/parts.c
libweft_la_SOURCES += lib/space/plan.c
libweft_la_SOURCES += lib/space/queries.c
libweft_la_SOURCES += lib/space/space.c
libweft_la_SOURCES += lib/space/space.h
libweft_la_SOURCES += lib/space/update.c
libweft_la_SOURCES += lib/space/views.c
libweft_la_SOURCES += lib/space/views.h
libweft_la_SOURCES += lib/space/width.c
libweft_la_SOURCES += lib/space/width.h

# random
libweft_la_SOURCES += lib/random/fill.c
libweft_la_SOURCES += lib/random/jump.c
libweft_la_SOURCES += lib/random/jump.h
libweft_la_SOURCES += lib/random/streams.c
libweft_la_SOURCES += lib/random/streams.h

# expr
libweft_la_SOURCES += lib/expr/cache.c
libweft_la_SOURCES += lib/expr/check.c
libweft_la_SOURCES += lib/expr/check.h
libweft_la_SOURCES += lib/expr/emit.c
libweft_la_SOURCES += lib/expr/message.c
libweft_la_SOURCES += lib/expr/names.c
libweft_la_SOURCES += lib/expr/parse.c
libweft_la_SOURCES += lib/expr/results.c
libweft_la_SOURCES += lib/expr/results.h
libweft_la_SOURCES += lib/expr/rules.c
libweft_la_SOURCES += lib/expr/tree.c
libweft_la_SOURCES += lib/expr/tree.h
libweft_la_SOURCES += lib/expr/use.c

# join
libweft_la_SOURCES += lib/join/fetch.c
libweft_la_SOURCES += lib/join/groups.c
libweft_la_SOURCES += lib/join/groups.h
libweft_la_SOURCES += lib/join/join.h
libweft_la_SOURCES += lib/join/plan.c
libweft_la_SOURCES += lib/join/reduce.c

# scan
libweft_la_SOURCES += lib/scan/copies.c
libweft_la_SOURCES += lib/scan/sums.c
libweft_la_SOURCES += lib/scan/sums.h

# launch
libweft_la_SOURCES += lib/launch/launch.c
libweft_la_SOURCES += lib/launch/release_0_1.c
libweft_la_SOURCES += lib/launch/steps.c
libweft_la_SOURCES += lib/launch/turnover.c
libweft_la_SOURCES += lib/launch/turnover.h

# module
libweft_la_SOURCES += lib/module/cache.c
libweft_la_SOURCES += lib/module/listings.c
libweft_la_SOURCES += lib/module/module.c
libweft_la_SOURCES += lib/module/module.h
libweft_la_SOURCES += lib/module/source.c

# files/checkpoint
libweft_la_SOURCES += lib/files/checkpoint/capture.c
libweft_la_SOURCES += lib/files/checkpoint/capture.h
libweft_la_SOURCES += lib/files/checkpoint/contents.c
libweft_la_SOURCES += lib/files/checkpoint/contents.h
libweft_la_SOURCES += lib/files/checkpoint/directory.c
libweft_la_SOURCES += lib/files/checkpoint/directory.h
libweft_la_SOURCES += lib/files/checkpoint/file.c
libweft_la_SOURCES += lib/files/checkpoint/file.h
libweft_la_SOURCES += lib/files/checkpoint/ids.c
libweft_la_SOURCES += lib/files/checkpoint/ids.h
libweft_la_SOURCES += lib/files/checkpoint/job.c
libweft_la_SOURCES += lib/files/checkpoint/job.h
libweft_la_SOURCES += lib/files/checkpoint/layout.c
libweft_la_SOURCES += lib/files/checkpoint/library.c
libweft_la_SOURCES += lib/files/checkpoint/library.h
libweft_la_SOURCES += lib/files/checkpoint/load.c
libweft_la_SOURCES += lib/files/checkpoint/open.c
libweft_la_SOURCES += lib/files/checkpoint/parse.c
libweft_la_SOURCES += lib/files/checkpoint/partial.c
libweft_la_SOURCES += lib/files/checkpoint/partial.h
libweft_la_SOURCES += lib/files/checkpoint/series.c
libweft_la_SOURCES += lib/files/checkpoint/stage.c
libweft_la_SOURCES += lib/files/checkpoint/stage.h
libweft_la_SOURCES += lib/files/checkpoint/writer.c
libweft_la_SOURCES += lib/files/checkpoint/writer.h

# files/lammps
libweft_la_SOURCES += lib/files/lammps/atoms.c
libweft_la_SOURCES += lib/files/lammps/coeffs.c
libweft_la_SOURCES += lib/files/lammps/header.c
libweft_la_SOURCES += lib/files/lammps/lines.c
libweft_la_SOURCES += lib/files/lammps/lines.h
libweft_la_SOURCES += lib/files/lammps/parse.c
libweft_la_SOURCES += lib/files/lammps/parse.h
libweft_la_SOURCES += lib/files/lammps/read.c
libweft_la_SOURCES += lib/files/lammps/sections.c
libweft_la_SOURCES += lib/files/lammps/share.c
libweft_la_SOURCES += lib/files/lammps/share.h
libweft_la_SOURCES += lib/files/lammps/types.c

# audit
libweft_la_SOURCES += lib/audit/audit.c
libweft_la_SOURCES += lib/audit/audit.h
libweft_la_SOURCES += lib/audit/copies.c
libweft_la_SOURCES += lib/audit/notes.c
libweft_la_SOURCES += lib/audit/notes.h
libweft_la_SOURCES += lib/audit/steps.c
libweft_la_SOURCES += lib/audit/steps.h
libweft_la_SOURCES += lib/audit/trial.c
libweft_la_SOURCES += lib/audit/trial.h
libweft_la_SOURCES += lib/audit/verdict.c

# run
libweft_la_SOURCES += lib/run/aside.c
libweft_la_SOURCES += lib/run/array_log.c
libweft_la_SOURCES += lib/run/context.c
libweft_la_SOURCES += lib/run/csv.c
libweft_la_SOURCES += lib/run/lammps.c
libweft_la_SOURCES += lib/run/log.c
libweft_la_SOURCES += lib/run/loop.c
libweft_la_SOURCES += lib/run/machine.c
libweft_la_SOURCES += lib/run/main.c
libweft_la_SOURCES += lib/run/numbers.c
libweft_la_SOURCES += lib/run/numerics.c
libweft_la_SOURCES += lib/run/options.c
libweft_la_SOURCES += lib/run/origin.c
libweft_la_SOURCES += lib/run/parameters.c
libweft_la_SOURCES += lib/run/precision.c
libweft_la_SOURCES += lib/run/record.c
libweft_la_SOURCES += lib/run/replays.c
libweft_la_SOURCES += lib/run/run.c
libweft_la_SOURCES += lib/run/run.h
libweft_la_SOURCES += lib/run/signals.c
libweft_la_SOURCES += lib/run/signals.h
libweft_la_SOURCES += lib/run/snapshots.c
libweft_la_SOURCES += lib/run/spread.c
libweft_la_SOURCES += lib/run/sweep.c
libweft_la_SOURCES += lib/run/sweep.h
libweft_la_SOURCES += lib/run/sweep_log.c
libweft_la_SOURCES += lib/run/sweep_plan.c
libweft_la_SOURCES += lib/run/time.c
libweft_la_SOURCES += lib/run/timings.c
libweft_la_SOURCES += lib/run/warnings.c
libweft_la_SOURCES += lib/run/unused.c

EXTRA_DIST += lib/exports.txt lib/order.txt
