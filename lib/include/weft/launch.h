/* Running the kernels that <weft/kernel.h> defines. */
#ifndef WEFT_LAUNCH_H
#define WEFT_LAUNCH_H

#include <weft/scope.h>
#include <weft/space.h>

WEFT_BEGIN_C

/* Local. Runs the kernel once for each of this rank's rows. An error inside it is reported by the
 * next collective call that waits. */
WEFT_API weft_status weft_launch(weft_table *table, const weft_kernel *kernel);

/* Collective. Like weft_launch, for a kernel that visits each row's neighbours in the table
 * `other`, which may be `table` itself. Both are in one space, updated since their rows last moved.
 * The kernel must not write a field that it reads from neighbours. */
WEFT_API weft_status weft_launch_neighbours(weft_table *table, weft_table *other,
                                            const weft_kernel *kernel);

/* Collective; may wait. Runs a step kernel, which sees the rows of `other`, and draws, as they were
 * at the space's latest update or advance. Rows may have moved since, but none been added. */
WEFT_API weft_status weft_launch_step(weft_table *table, weft_table *other,
                                      const weft_step_kernel *kernel);

typedef struct weft_step_call {
    weft_table *table, *other;
    const weft_step_kernel *kernel;
} weft_step_call;

/* What each step of a batch does. Set `size` to the struct's size. */
typedef struct weft_steps {
    size_t size;
    const weft_step_call *calls; /* of weft_launch_step, in this order */
    int call_count;
    /* Or NULL. It is then called once, with the present box, for weft_table_reshape. */
    void (*reshape)(void *data, weft_box *box);
    void *data;
} weft_steps;

/* Collective; waits. Takes the present step and those up to `last`, which is the step afterwards.
 * Each ends with weft_space_advance. The results are those of such a loop, but within it the device
 * waits neither for the host nor for a collective. After an error, the step is the one in which it
 * was found. */
WEFT_API weft_status weft_launch_steps(weft_space *space, const weft_steps *steps, int64_t last);

/* Local if `other` is NULL, otherwise collective. Fills in what a launch would give a kernel, for
 * your own CUDA kernel on weft_stream to take by value. It holds until the next call that changes
 * the tables, fields or values, or the next launch. */
WEFT_API weft_status weft_scope_get(weft_table *table, weft_table *other, weft_scope *scope)
    WEFT_SYMBOL(weft_scope_get_2);

WEFT_END_C

#endif
