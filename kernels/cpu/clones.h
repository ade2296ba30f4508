/* Functions that are compiled for more than one kind of CPU. */
#ifndef WEFT_KERNELS_CPU_CLONES_H
#define WEFT_KERNELS_CPU_CLONES_H

/* The copy for newer CPUs, chosen when the library loads, has that instruction. */
#ifdef __x86_64__
#define ALSO_WITH_FMA __attribute__((target_clones("fma", "default")))
#define ALSO_WITH_POPCNT __attribute__((target_clones("popcnt", "default")))
#else
#define ALSO_WITH_FMA
#define ALSO_WITH_POPCNT
#endif

#endif
