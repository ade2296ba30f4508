/* From a program to machine code for a GPU. None of this needs a GPU or a driver. */
#ifndef WEFT_KERNELS_CUDA_EXPR_COMPILE_H
#define WEFT_KERNELS_CUDA_EXPR_COMPILE_H

#include "kernels/expr.h"

#include <stdio.h>

WEFT_BEGIN_C

#define WEFT_EXPR_KERNEL_NAME "weft_expression"

/* How a program's kernel goes over the rows. */
typedef struct weft_expr_shape {
    const char *loop; /* a template of expr_loops.cuh */
    int threads;
    int parameter;  /* the template's last */
    int block_rows; /* 0 if any number of blocks will do */
} weft_expr_shape;

weft_expr_shape weft_expr_shape_of(const weft_program *program);

/* Writes the kernel's source, which holds numbers and fixed words only: a program has no text. */
void weft_expr_write_source(FILE *out, const weft_program *program);

/* Compiles for worker->architecture. The caller frees *cubin. */
weft_status weft_expr_cubin(weft_worker *worker, const weft_program *program, void **cubin);

WEFT_END_C

#endif
