/* Drawing a scenario's box, steps and legs, and then its features. */
#include "tests/promise/scenario.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool draw_chance(uint64_t *stream, double chance)
{
    return test_random_unit(stream) < chance;
}

int draw_between(uint64_t *stream, int least, int most)
{
    return least + (int)test_random_below(stream, (uint64_t)(most - least) + 1);
}

double draw_scale(uint64_t *stream, double least, double most)
{
    return least * pow(most / least, test_random_unit(stream));
}

void scenario_say(scenario *s, const char *format, ...)
{
    size_t used = strlen(s->description);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(s->description + used, sizeof s->description - used, format, arguments);
    va_end(arguments);
}

static uint64_t stream_named(uint64_t seed, const char *name)
{
    for (; *name; name++)
        seed = test_random(&seed) + (unsigned char)*name;
    return test_random(&seed);
}

typedef enum extent {
    THIN,
    MODEST,
    VAST
} extent;

/* Half the counts are at or just beside the edge of a tile. */
static int draw_cells(uint64_t *stream, extent size, int tile)
{
    if (size == THIN)
        return draw_between(stream, 1, 5);
    int cells = (int)(size == MODEST ? draw_scale(stream, 4, 70) : draw_scale(stream, 70, 5000));
    if (draw_chance(stream, 0.5))
        cells = (cells + tile - 1) / tile * tile + draw_between(stream, -1, 2);
    return cells;
}

static void draw_axis(scenario *s, uint64_t *stream, int axis, extent size)
{
    weft_box *box = &s->box;
    double width = fmax(s->cell_width, s->radius);
    double cells = draw_cells(stream, size, axis == 0 ? 32 : box->dimensions == 2 ? 16 : 4);
    if (draw_chance(stream, 0.6))
        cells += test_random_unit(stream);
    /* An open axis has cells all through its reach, and needs four. */
    double reach = !box->open[axis] ? 0 : box->reach != 0 ? box->reach : 7.5;
    double length =
        box->open[axis] ? fmax(cells, 4.01) * width : fmax(cells * width, 2 * s->radius);
    if (box->reach != 0)
        length /= 1 + 2 * reach;
    box->lower[axis] = draw_chance(stream, 0.5) ? 0 : (3 * test_random_unit(stream) - 2) * length;
    box->upper[axis] = box->lower[axis] + length;
    while (box->upper[axis] - box->lower[axis] < length)
        box->upper[axis] = nextafter(box->upper[axis], INFINITY);
    /* The margin is for the rounding of a move. */
    double beyond = box->open[axis] ? (reach - 1e-6 * (1 + 2 * reach)) * length : 0;
    s->least[axis] = box->lower[axis] - beyond;
    s->most[axis] = box->upper[axis] + beyond;
    scenario_say(s, "%s%.6g%s", axis ? " x " : "", length / width, box->open[axis] ? " open" : "");
}

static void draw_box(scenario *s, uint64_t stream)
{
    weft_box *box = &s->box;
    box->size = sizeof *box;
    box->dimensions = draw_chance(&stream, 0.35) ? 2 : 3;
    box->bits = draw_chance(&stream, 0.3) ? 64 : 32;
    box->reach = draw_chance(&stream, 0.5) ? 0 : draw_scale(&stream, 0.01, 3);
    s->radius = draw_chance(&stream, 0.5) ? 1 : draw_scale(&stream, 1e-3, 1e3);
    s->cell_width = draw_chance(&stream, 0.7) ? 0 : s->radius * draw_scale(&stream, 1, 6);
    double openness = draw_chance(&stream, 0.5) ? 0 : 0.6;
    /* Axes that are not alike make slabs and rods. */
    bool alike = draw_chance(&stream, 0.5);
    extent size = draw_chance(&stream, 0.15) ? THIN : draw_between(&stream, MODEST, VAST);
    for (int axis = 0; axis < box->dimensions; axis++) {
        box->open[axis] = draw_chance(&stream, openness);
        draw_axis(s, &stream, axis, alike ? size : (extent)draw_between(&stream, THIN, VAST));
    }
    scenario_say(s, " cells of %.3g radii, %d bits", fmax(s->cell_width / s->radius, 1), box->bits);
}

static void draw_legs(scenario *s, uint64_t stream, int ranks)
{
    s->steps = (int)draw_scale(&stream, 4, STEPS_MAX + 1);
    scenario_say(s, "; %d steps, ranks", s->steps);
    for (int begin = 0; begin < s->steps; s->legs++) {
        leg *part = &s->leg[s->legs];
        bool last = s->legs == LEGS_MAX - 1 || draw_chance(&stream, 0.7);
        part->begin = begin;
        part->end = begin = last ? s->steps : draw_between(&stream, begin + 1, s->steps);
        part->ranks = draw_chance(&stream, 0.12) ? 1 : (int)draw_scale(&stream, 2, RANKS_MAX + 2);
        part->ranks = part->ranks > RANKS_MAX ? RANKS_MAX : part->ranks;
        if (part->ranks > ranks)
            part->ranks = ranks == 1 ? 1 : 2 + part->ranks % (ranks - 1);
        part->loopback = draw_chance(&stream, 0.7) && part->ranks == 1;
        part->load_first = draw_chance(&stream, 0.5);
        scenario_say(s, " %d%s", part->ranks, part->loopback ? " (loopback)" : "");
        if (part->end < s->steps)
            scenario_say(s, " and from step %d", part->end);
    }
}

/* Spaces choose the width of their cells, and review it when the step reaches a multiple of 1,024.
 * Only a given width keeps a vast grid sparse. */
static void draw_widening(scenario *s, uint64_t stream)
{
    if (s->cell_width == 0 && draw_chance(&stream, 0.4))
        s->cell_width = s->radius;
    if (draw_chance(&stream, 0.6))
        s->first_step = 1024 - draw_between(&stream, 1, s->steps - 1);
    for (int i = 1; i < s->legs; i++)
        s->leg[i].updates_first = draw_chance(&stream, 0.5);
    scenario_say(s, "; %s width, first step %d", s->cell_width == 0 ? "free" : "given",
                 (int)s->first_step);
}

static void draw_emulation(scenario *s, uint64_t stream)
{
    for (leg *part = s->leg; part < s->leg + s->legs; part++) {
        if (part->loopback && draw_chance(&stream, 0.5)) {
            part->emulated_peers = draw_between(&stream, 1, 40);
            scenario_say(s, "; %d emulated peers", part->emulated_peers);
        }
    }
}

const feature **scenario_draw(scenario *s, uint64_t seed, int ranks)
{
    *s = (scenario){.seed = seed};
    draw_box(s, stream_named(seed, "box"));
    draw_legs(s, stream_named(seed, "legs"), ranks);
    draw_widening(s, stream_named(seed, "widening"));
    draw_emulation(s, stream_named(seed, "emulation"));
    uint64_t stream = stream_named(seed, "tables");
    s->tables = draw_chance(&stream, 0.6) ? 1 : draw_between(&stream, 2, 3);
    if (draw_chance(&stream, 0.02))
        s->tables = TABLES_MAX;

    size_t count = 0;
    while (features[count])
        count++;
    const feature **cast = test_host((count + 1) * sizeof *cast);
    const char *without = getenv("WEFT_TEST_WITHOUT");
    for (size_t i = 0, taken = 0; i < count; i++) {
        const feature *f = features[i];
        stream = stream_named(seed, f->name);
        size_t said = strlen(s->description);
        scenario_say(s, "; %s", f->name);
        if (!(without && strstr(without, f->name)) && (!f->draw || f->draw(s, &stream)))
            cast[taken++] = f;
        else
            s->description[said] = '\0';
    }
    return cast;
}
