/* weft: particle, agent and Monte Carlo simulations across many GPUs.
 *
 * Every call is marked in its comment:
 *   Collective  every rank of the context makes it, in the same order and with the same arguments
 *               unless stated. If it fails on one rank it fails on all, with one message.
 *   Local       it involves this rank alone.
 *   Waits       it returns after the device has finished the work queued before it. Other calls
 *               only queue work on the context's stream.
 * "Device" memory is GPU memory in a CUDA context and ordinary memory in a CPU context. A context
 * and everything made from it belong to one thread at a time. */
#ifndef WEFT_H
#define WEFT_H

#include <weft/checkpoint.h>
#include <weft/context.h>
#include <weft/expr.h>
#include <weft/join.h>
#include <weft/lammps.h>
#include <weft/launch.h>
#include <weft/links.h>
#include <weft/module.h>
#include <weft/random.h>
#include <weft/records.h>
#include <weft/run.h>
#include <weft/scan.h>
#include <weft/search.h>
#include <weft/sort.h>
#include <weft/space.h>
#include <weft/table.h>
#include <weft/timers.h>
#include <weft/values.h>

#endif
