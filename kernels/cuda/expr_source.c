/* CUDA source for a program. Instruction i becomes the member vi of a struct Row. */
#include "kernels/cuda/expr_compile.h"

#include <inttypes.h>

enum {
    THREADS = 256,
    SHARED_WORDS = 8192,  /* of random bits in a block */
    BYTES_IN_FLIGHT = 32, /* loads that a thread needs under way to saturate memory */
    ROWS_MAX = 4,         /* more made updates of byte arrays in place half as fast */
    LIGHT_WORK = 48,      /* operations; with more, unrolling costs compile time and gains little */
    MATHS_WORK = 20       /* what a maths function or a draw counts for */
};

static int rows_per_thread(const weft_program *program)
{
    size_t loaded = 0;
    int work = 0;
    for (int i = 0; i < program->count; i++) {
        const weft_instruction *in = &program->instructions[i];
        loaded += in->op == WEFT_OP_LOAD ? weft_type_size(in->type) : 0;
        bool draws = in->op >= WEFT_OP_UNIFORM && in->op <= WEFT_OP_BELOW;
        work += in->op == WEFT_OP_MATHS || draws ? MATHS_WORK : in->op < WEFT_OP_MATHS;
    }
    int rows = 1;
    while (work <= LIGHT_WORK && rows < ROWS_MAX && rows * loaded < BYTES_IN_FLIGHT)
        rows *= 2;
    return rows;
}

weft_expr_shape weft_expr_shape_of(const weft_program *program)
{
    if (program->instructions[program->count - 1].op == WEFT_OP_TALLY)
        return (weft_expr_shape){"tally_rows", THREADS, 0, 0};
    if (program->steps > 0) {
        int threads = THREADS;
        while (threads * program->steps > SHARED_WORDS)
            threads /= 2;
        return (weft_expr_shape){"draw_rows", threads, program->steps, WEFT_STREAM_ROWS};
    }
    int rows = rows_per_thread(program);
    return (weft_expr_shape){"map_rows", THREADS, rows, THREADS * rows};
}

/* The name of what holds a type: "f32", "f64" or, for any integer, `integer`. */
static const char *holder(weft_type type, const char *integer)
{
    return weft_is_real(type) ? weft_type_name(type) : integer;
}

static void write_element(FILE *out, const weft_instruction *in)
{
    fprintf(out, "((%s *)in.slots[%u].array)[at * %u + %u]", weft_type_name(in->type), in->slot,
            in->width, in->detail);
}

static void write_constant(FILE *out, const weft_instruction *in)
{
    if (in->type == WEFT_F32)
        fprintf(out, "weft_f32_from_bits(%#" PRIx32 "U)", weft_f32_bits(in->constant.f32));
    else
        fprintf(out, "%s(%#" PRIx64 "UL)", in->type == WEFT_F64 ? "weft_f64_from_bits" : "",
                in->constant.integer);
}

static void write_cast(FILE *out, const weft_instruction *in)
{
    const char *type = weft_type_name(in->type);
    if (weft_is_real(in->type) && weft_is_real(in->from))
        fprintf(out, "(%s)v%d", type, in->a);
    else if (weft_is_real(in->type))
        fprintf(out, "weft_integer_to_%s(weft_type(%d), v%d)", type, in->from, in->a);
    else
        fprintf(out, "weft_%s(weft_type(%d), v%d)", weft_is_real(in->from) ? "saturate" : "wrap",
                in->type, in->a);
}

static void write_draw(FILE *out, const weft_instruction *in)
{
    if (in->op == WEFT_OP_BELOW)
        fputs("weft_below(", out);
    else
        fprintf(out, "weft_variate_of_%s(%d, ", weft_type_name(in->type), in->op);
    if (in->width)
        fprintf(out, "weft_lane_bits(words + %u * WEFT_LANES, %u)", in->detail, in->width);
    else
        fprintf(out, "weft_philox(v%d, %u, v%d)", in->b, in->detail, in->c);
    if (in->op == WEFT_OP_BELOW)
        fprintf(out, ", v%d", in->a);
    fputc(')', out);
}

static void write_operation(FILE *out, const weft_instruction *in)
{
    if (in->op >= WEFT_OP_LESS)
        fprintf(out, "weft_compare_%s(%d, ", weft_is_real(in->from) ? "real" : "integer", in->op);
    else
        fprintf(out, "weft_arithmetic_%s(%d, ", holder(in->type, "integer"), in->op);
    if (!weft_is_real(in->from))
        fprintf(out, "weft_type(%d), ", in->from);
    fprintf(out, "v%d, v%d)", in->a, in->b);
}

static void write_result(FILE *out, const weft_instruction *in)
{
    const char *type = weft_type_name(in->type);
    switch (in->op) {
    case WEFT_OP_CHOOSE:
        fprintf(out, "v%d ? v%d : v%d", in->c, in->a, in->b);
        break;
    case WEFT_OP_FMA:
        fprintf(out, "weft_fma_%s(v%d, v%d, v%d)", type, in->a, in->b, in->c);
        break;
    case WEFT_OP_CAST:
        write_cast(out, in);
        break;
    case WEFT_OP_MATHS:
        fprintf(out, "weft_%s_%s(v%d", weft_maths[in->detail].name, type, in->a);
        if (weft_maths[in->detail].count == 2)
            fprintf(out, ", v%d", in->b);
        fputc(')', out);
        break;
    case WEFT_OP_CONSTANT:
        write_constant(out, in);
        break;
    case WEFT_OP_ARGUMENT:
        fprintf(out, "(%s)in.slots[%u].%s", type, in->slot, holder(in->type, "integer"));
        break;
    case WEFT_OP_LOAD:
        write_element(out, in);
        break;
    case WEFT_OP_LOOKUP:
        fprintf(out, "v%d < %u ? ((%s *)in.slots[%u].array)[v%d] : %s", in->a, in->width, type,
                in->slot, in->a, weft_is_real(in->type) ? "WEFT_NAN_F32" : "0");
        break;
    case WEFT_OP_DECODE:
        fprintf(out, "weft_frame_position(&in.frame, %u, v%d, v%d, v%d)", in->detail, in->a, in->b,
                in->c);
        break;
    case WEFT_OP_UNIFORM:
    case WEFT_OP_NORMAL:
    case WEFT_OP_EXPONENTIAL:
    case WEFT_OP_BELOW:
        write_draw(out, in);
        break;
    default:
        write_operation(out, in);
    }
}

static void write_statement(FILE *out, const weft_instruction *in, int number)
{
    if (in->op == WEFT_OP_TALLY) {
        fprintf(out, "if (v%d) weft_tally_row(&in, extremes, %u, v%d, v%d)", in->c, in->detail,
                in->a, in->b);
    } else if (in->op == WEFT_OP_STORE) {
        write_element(out, in);
        fprintf(out, " = %s%s(v%d)", weft_is_real(in->type) ? "weft_canonical_" : "",
                weft_type_name(in->type), in->a);
    } else {
        fprintf(out, "v%d = ", number);
        write_result(out, in);
    }
    fputs(";\n", out);
}

void weft_expr_write_source(FILE *out, const weft_program *program)
{
    static const char *const methods[] = {
        "load(const weft_expr_arguments &in, i64 at)",
        "compute(const weft_expr_arguments &in, const u32 *words, weft_extremes *extremes)",
        "store(const weft_expr_arguments &in, i64 at)"};
    fprintf(out, "#define WEFT_EXPR_SLOTS %d\n", program->slots > 0 ? program->slots : 1);
    fputs("#include \"kernels/cuda/expr_loops.cuh\"\nstruct Row {\n", out);
    for (int i = 0; i < program->count; i++)
        if (program->instructions[i].op < WEFT_OP_STORE)
            fprintf(out, "%s v%d;\n", holder(program->instructions[i].type, "u64"), i);

    for (int method = 0; method < 3; method++) {
        fprintf(out, "__device__ __forceinline__ void %s {\n", methods[method]);
        for (int i = 0; i < program->count; i++) {
            int op = program->instructions[i].op;
            if (method == (op == WEFT_OP_LOAD ? 0 : op == WEFT_OP_STORE ? 2 : 1))
                write_statement(out, &program->instructions[i], i);
        }
        fputs("}\n", out);
    }

    weft_expr_shape shape = weft_expr_shape_of(program);
    fprintf(out,
            "};\nextern \"C\" __global__ void __launch_bounds__(%d) " WEFT_EXPR_KERNEL_NAME
            "(const __grid_constant__ weft_expr_arguments in) {\n%s<Row, %d, %d>(in);\n}\n",
            shape.threads, shape.loop, shape.threads, shape.parameter);
}
