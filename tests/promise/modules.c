/* A neighbour kernel that is compiled from text, against brute force. Its sum of floats stays in
 * the state. */
#include "tests/promise/scenario.h"

#include <inttypes.h>

#define TEXT                                                                                       \
    "WEFT_KERNEL(meet, k) {\n"                                                                     \
    "    uint64_t *met = WEFT_VECTORS(k, uint64_t, 2, \"modules_met\")[k->row];\n"                 \
    "    weft_real pull = 0;\n"                                                                    \
    "    met[0] = met[1] = 0;\n"                                                                   \
    "    WEFT_FOR_NEIGHBOURS (k, n) {\n"                                                           \
    "        met[0]++;\n"                                                                          \
    "        met[1] += weft_other_id(k, &n);\n"                                                    \
    "        pull += n.d[0] * n.r2 + n.d[1];\n"                                                    \
    "    }\n"                                                                                      \
    "    WEFT_FIELD(k, double, \"modules_pull\")[k->row] += (double)pull;\n"                       \
    "}\n"

static int own, other; /* tables */

static bool draw(scenario *s, uint64_t *stream)
{
    own = draw_between(stream, 0, s->tables - 1);
    other = draw_between(stream, 0, s->tables - 1);
    scenario_say(s, " from table %d to %d", own, other);
    return draw_chance(stream, 0.2);
}

static weft_status declare(const stage *on)
{
    WEFT_TRY(weft_table_add(on->table[own], "modules_met", WEFT_U64, 2, 0));
    return weft_table_add(on->table[own], "modules_pull", WEFT_F64, 1, 0);
}

static weft_status look(const stage *on)
{
    const char *text = on->scenario->box.bits == 64 ? "#define WEFT_DOUBLE\n" TEXT : TEXT;
    const weft_kernel *meet = weft_module_kernel(test_module(on->context, text), "meet");
    return weft_launch_neighbours(on->table[own], on->table[other], meet);
}

static const char *check(const stage *on, const table_copy *before, const table_copy *now)
{
    (void)before;
    const uint64_t *met = copy_field(&now[own], "modules_met");
    for (int64_t row = 0; row < now[own].rows; row++)
        if (!copy_has_neighbours(&now[own], row, &now[other], on->scenario->radius, now[other].id,
                                 met[2 * row], met[2 * row + 1]))
            return test_format("id %" PRIu64 " did not meet its neighbours", now[own].id[row]);
    return NULL;
}

const feature modules_feature = {"modules", .draw = draw, .declare = declare, .look = look,
                                 .check = check};
