/* Expressions on the CPU. Each instruction runs over a block of rows before the next starts, so
 * the cost of interpreting it is shared by the block. */
#include "kernels/expr.h"

#include "kernels/cpu/clones.h"

enum {
    BLOCK_ROWS = 256 /* divides WEFT_STREAM_ROWS */
};

/* One instruction's results. */
typedef union results {
    uint64_t integer[BLOCK_ROWS];
    float f32[BLOCK_ROWS];
    double f64[BLOCK_ROWS];
} results;

typedef struct machine {
    const weft_program *program;
    const weft_expr_arguments *arguments;
    results *results;
    uint32_t *words; /* the block's random bits, by group of rows, step and lane */
    weft_extremes extremes;
    int64_t first;
    int count;
} machine;

static uint64_t integer_at(weft_type type, const void *array, size_t i)
{
    switch (weft_type_size(type)) {
    case 1:
        return weft_wrap(type, ((const uint8_t *)array)[i]);
    case 2:
        return weft_wrap(type, ((const uint16_t *)array)[i]);
    case 4:
        return weft_wrap(type, ((const uint32_t *)array)[i]);
    default:
        return ((const uint64_t *)array)[i];
    }
}

static void integer_put(weft_type type, void *array, size_t i, uint64_t x)
{
    switch (weft_type_size(type)) {
    case 1:
        ((uint8_t *)array)[i] = (uint8_t)x;
        break;
    case 2:
        ((uint16_t *)array)[i] = (uint16_t)x;
        break;
    case 4:
        ((uint32_t *)array)[i] = (uint32_t)x;
        break;
    default:
        ((uint64_t *)array)[i] = x;
    }
}

/* The element of the block's first row. */
static void *first_element(const machine *m, const weft_instruction *in)
{
    size_t element = (size_t)m->first * in->width + in->detail;
    return (char *)m->arguments->slots[in->slot].array + element * weft_type_size(in->type);
}

static void load(const machine *m, weft_instruction in, results *restrict out)
{
    const void *array = first_element(m, &in);
    size_t count = (size_t)m->count;
    if (in.type == WEFT_F32)
        for (size_t i = 0; i < count; i++)
            out->f32[i] = ((const float *)array)[i * in.width];
    else if (in.type == WEFT_F64)
        for (size_t i = 0; i < count; i++)
            out->f64[i] = ((const double *)array)[i * in.width];
    else
        for (size_t i = 0; i < count; i++)
            out->integer[i] = integer_at(in.type, array, i * in.width);
}

static void store(const machine *m, weft_instruction in, const results *restrict a)
{
    void *array = first_element(m, &in);
    size_t count = (size_t)m->count;
    if (in.type == WEFT_F32)
        for (size_t i = 0; i < count; i++)
            ((float *)array)[i * in.width] = weft_canonical_f32(a->f32[i]);
    else if (in.type == WEFT_F64)
        for (size_t i = 0; i < count; i++)
            ((double *)array)[i * in.width] = weft_canonical_f64(a->f64[i]);
    else
        for (size_t i = 0; i < count; i++)
            integer_put(in.type, array, i * in.width, a->integer[i]);
}

static void look_up(const machine *m, const weft_instruction *in, results *out, const results *a)
{
    const void *array = m->arguments->slots[in->slot].array;
    for (int i = 0; i < m->count; i++) {
        uint64_t at = a->integer[i];
        if (in->type == WEFT_F32)
            out->f32[i] = at < in->width ? ((const float *)array)[at] : WEFT_NAN_F32;
        else if (in->type == WEFT_F64)
            out->f64[i] = at < in->width ? ((const double *)array)[at] : WEFT_NAN_F64;
        else
            out->integer[i] = at < in->width ? integer_at(in->type, array, at) : 0;
    }
}

ALSO_WITH_FMA static void draw_variates(const machine *m, const weft_instruction *in, results *out,
                                        const results *a)
{
    for (int i = 0; i < m->count; i++) {
        size_t step = (size_t)(i / WEFT_LANES) * (size_t)m->program->steps + in->detail;
        weft_bits bits = in->width ? weft_lane_bits(m->words + step * WEFT_LANES + i % WEFT_LANES,
                                                    (int)in->width)
                                   : weft_philox(m->results[in->b].integer[i], in->detail,
                                                 m->results[in->c].integer[i]);
        if (in->type == WEFT_F32)
            out->f32[i] = weft_variate_of_f32(in->op, bits);
        else if (in->type == WEFT_F64)
            out->f64[i] = weft_variate_of_f64(in->op, bits);
        else
            out->integer[i] = weft_below(bits, a->integer[i]);
    }
}

static void tally(machine *m, const weft_instruction *in)
{
    const results *high = &m->results[in->a], *low = &m->results[in->b];
    for (int i = 0; i < m->count; i++)
        if (m->results[in->c].integer[i])
            weft_tally_row(m->arguments, &m->extremes, in->detail, high->f64[i], low->f64[i]);
}

static void repeat(weft_type type, weft_scalar x, results *out)
{
    for (int i = 0; i < BLOCK_ROWS; i++) {
        if (type == WEFT_F32)
            out->f32[i] = x.f32;
        else if (type == WEFT_F64)
            out->f64[i] = x.f64;
        else
            out->integer[i] = x.integer;
    }
}

static void execute(machine *m, const weft_instruction *in, results *out)
{
    const results *a = &m->results[in->a];
    switch (in->op) {
    case WEFT_OP_CONSTANT:
    case WEFT_OP_ARGUMENT:
        if (m->first == 0)
            repeat(in->type,
                   in->op == WEFT_OP_CONSTANT ? in->constant : m->arguments->slots[in->slot], out);
        break;
    case WEFT_OP_LOAD:
        load(m, *in, out);
        break;
    case WEFT_OP_LOOKUP:
        look_up(m, in, out, a);
        break;
    case WEFT_OP_DECODE:
        for (int i = 0; i < m->count; i++)
            out->f64[i] =
                weft_frame_position(&m->arguments->frame, (int)in->detail, a->integer[i],
                                    m->results[in->b].integer[i], m->results[in->c].integer[i]);
        break;
    case WEFT_OP_UNIFORM:
    case WEFT_OP_NORMAL:
    case WEFT_OP_EXPONENTIAL:
    case WEFT_OP_BELOW:
        draw_variates(m, in, out, a);
        break;
    case WEFT_OP_STORE:
        store(m, *in, a);
        break;
    case WEFT_OP_TALLY:
        tally(m, in);
        break;
    default:
        weft_instruction_compute(in, m->count, out, a, &m->results[in->b], &m->results[in->c]);
    }
}

static void run_block(machine *m)
{
    int steps = (m->count + WEFT_LANES - 1) / WEFT_LANES * m->program->steps;
    for (int step = 0; step < steps; step++)
        weft_lanes_u32(&m->arguments->streams[m->first / WEFT_STREAM_ROWS],
                       m->words + step * WEFT_LANES);
    for (int i = 0; i < m->program->count; i++)
        execute(m, &m->program->instructions[i], &m->results[i]);
}

static weft_status run(weft_worker *worker, const weft_program *program, void *kernel,
                       const weft_expr_arguments *arguments)
{
    (void)kernel;
    size_t result_bytes = (size_t)program->count * sizeof(results);
    size_t word_bytes = (size_t)program->steps * BLOCK_ROWS * sizeof(uint32_t);
    int mark = weft_scratch_mark(worker);
    void *memory;
    WEFT_TRY(weft_scratch_take(worker, result_bytes + word_bytes, &memory));

    machine m = {.program = program, .arguments = arguments, .results = memory};
    m.words = (uint32_t *)(m.results + program->count);
    m.extremes = weft_extremes_empty();
    for (; m.first < arguments->rows; m.first += BLOCK_ROWS) {
        int64_t left = arguments->rows - m.first;
        m.count = left < BLOCK_ROWS ? (int)left : BLOCK_ROWS;
        run_block(&m);
    }
    weft_tally_extremes(arguments, m.extremes);
    weft_scratch_release(worker, mark);
    return WEFT_OK;
}

static weft_status select_rows(weft_worker *worker, const uint8_t *flags, int64_t rows,
                               uint32_t *index, int64_t *count)
{
    (void)worker;
    *count = 0;
    for (int64_t row = 0; row < rows; row++)
        if (flags[row])
            index[(*count)++] = (uint32_t)row;
    return WEFT_OK;
}

const weft_expr_ops weft_cpu_expr_ops = {.run = run, .select = select_rows};
