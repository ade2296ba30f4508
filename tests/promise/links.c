/* Links: sets made from lists, links that kernels make and break, and contacts. Partners are drawn
 * from the whole table, so most are far away; the rest are made between neighbours. */
#include "tests/promise/kernel.h"

enum {
    TIE_SLOTS = 3,
    TERM_SLOTS = 12,
    CONTACT_SLOTS = 8,
    TIE_SITE = 8
};

WEFT_FUNCTION uint64_t note_of(uint64_t a, uint64_t b)
{
    return scramble(a ^ b, a + b);
}

WEFT_FUNCTION bool tie_snaps(uint64_t note, int64_t step)
{
    return scramble(note, (uint64_t)step) % 8 == 0;
}

/* A contact lasts while the pair are neighbours and this holds. */
WEFT_FUNCTION bool may_touch(uint64_t own, uint64_t other)
{
    return scramble(own, other) % 2 == 0;
}

REAL_KERNEL(tie_call, k)
{
    WEFT_FIELD(k, uint64_t, "links_call")[k->row] = scramble(weft_id(k), (uint64_t)weft_now(k));
}

/* Reads the partners, and then breaks some links and makes some to neighbours. */
REAL_KERNEL(tie_pull, k)
{
    const uint64_t *call = WEFT_OTHER_FIELD(k, uint64_t, "links_call");
    weft_links ties = WEFT_LINKS(k, "ties");
    uint64_t *note = WEFT_SLOTS(k, uint64_t, "ties.note");
    double *span = WEFT_SLOTS(k, double, "ties.span");
    uint64_t *heard = WEFT_SLOTS(k, uint64_t, "ties.heard");
    for (int slot = ties.count; slot-- > 0;) {
        weft_neighbour n = weft_partner(k, &ties, slot);
        for (int axis = 0; axis < 3; axis++)
            span[3 * slot + axis] = (double)n.d[axis];
        heard[2 * slot] = call[n.row] + weft_other_id(k, &n);
        heard[2 * slot + 1] = weft_draw_pair(k, &n, TIE_SITE, 0).word[0];
        if (tie_snaps(note[slot], weft_now(k)))
            weft_link_break(k, &ties, slot);
    }
    WEFT_FOR_NEIGHBOURS (k, n) {
        uint64_t id = weft_other_id(k, &n);
        if (ties.count == ties.slots || weft_draw_pair(k, &n, TIE_SITE, 1).word[0] % 4)
            continue;
        if (weft_link_find(&ties, id) < 0)
            note[weft_link_make(k, &ties, id)] = note_of(weft_id(k), id);
    }
}

REAL_KERNEL(term_bend, k)
{
    weft_links terms = WEFT_LINKS(k, "terms");
    double *span = WEFT_SLOTS(k, double, "terms.span");
    uint8_t *own = WEFT_SLOTS(k, uint8_t, "terms.own");
    for (int slot = 0; slot < terms.count; slot++) {
        weft_term term = weft_link_term(k, &terms, slot);
        own[slot] = (uint8_t)term.own;
        for (int i = 0; i < 9; i++)
            span[9 * slot + i] = (double)term.d[i / 3][i % 3];
    }
}

/* Counts the steps for which each pair has been in contact. A crowded row keeps no contacts. */
REAL_KERNEL(contact_age, k)
{
    weft_links contacts = WEFT_LINKS(k, "contacts");
    uint16_t *age = WEFT_SLOTS(k, uint16_t, "contacts.age");
    int touching = 0;
    WEFT_FOR_NEIGHBOURS (k, n)
        touching += may_touch(weft_id(k), weft_other_id(k, &n));
    WEFT_FIELD(k, int32_t, "links_touching")[k->row] = touching;
    WEFT_FOR_NEIGHBOURS (k, n)
        if (touching <= CONTACT_SLOTS / 2 && may_touch(weft_id(k), weft_other_id(k, &n)))
            age[weft_link_touch(k, &contacts, weft_other_id(k, &n))]++;
    weft_links_drop_untouched(k, &contacts);
}

#if FEATURE_HOST

#include <math.h>
#include <string.h>

static int holder, target; /* tables */
static int members;        /* of a term */
static bool one_way, recomputed;
static double listed; /* links for each row */
static uint64_t seed;

static bool draw(scenario *s, uint64_t *stream)
{
    holder = draw_between(stream, 0, s->tables - 1);
    target = draw_chance(stream, 0.6) ? holder : draw_between(stream, 0, s->tables - 1);
    members = draw_between(stream, 3, 4);
    one_way = target != holder || draw_chance(stream, 0.3);
    recomputed = draw_chance(stream, 0.5);
    listed = draw_scale(stream, 0.002, 0.5);
    seed = test_random(stream);
    scenario_say(s, " from table %d to %d, %.2g a row", holder, target, listed);
    return draw_chance(stream, 0.5);
}

static weft_status declare(const stage *on)
{
    weft_table *table = on->table[holder];
    weft_links_options ties = {sizeof ties, TIE_SLOTS, .other = on->table[target],
                               .one_way = one_way};
    weft_links_options terms = {sizeof terms, TERM_SLOTS, .members = members};
    weft_links_options contacts = {sizeof contacts, CONTACT_SLOTS, .other = on->table[target],
                                   .ids_only = true};
    WEFT_TRY(weft_links_add(table, "ties", &ties));
    WEFT_TRY(weft_links_add_field(table, "ties", "note", WEFT_U64, 1));
    WEFT_TRY(weft_links_add_field(table, "ties", "span", WEFT_F64, 3));
    WEFT_TRY(weft_links_add_field(table, "ties", "heard", WEFT_U64, 2));
    WEFT_TRY(weft_links_add(table, "terms", &terms));
    WEFT_TRY(weft_links_add_field(table, "terms", "span", WEFT_F64, 9));
    WEFT_TRY(weft_links_add_field(table, "terms", "own", WEFT_U8, 1));
    WEFT_TRY(weft_links_add(table, "contacts", &contacts));
    WEFT_TRY(weft_links_add_field(table, "contacts", "age", WEFT_U16, 1));
    WEFT_TRY(weft_table_add(table, "links_touching", WEFT_I32, 1, 0));
    return weft_table_add(on->table[target], "links_call", WEFT_U64, 1,
                          WEFT_GHOST | (recomputed ? WEFT_RECOMPUTED : 0));
}

/* All ranks' ids, in the global order. */
static const uint64_t *all_ids(weft_table *table)
{
    int64_t rows = weft_table_rows(table);
    uint64_t *ids = test_host((size_t)rows * sizeof *ids);
    CHECK_OK(weft_table_read(table, "id", WEFT_U64, 0, rows, ids));
    return test_gather(weft_table_context(table), ids, (size_t)rows * sizeof *ids, NULL);
}

/* Each link starts at its own row, and steps on by a fixed stride, so no row overflows. */
static weft_status link_at_random(const stage *on, const char *name, int width, weft_table *other)
{
    weft_table *table = on->table[holder], *list;
    const uint64_t *own = all_ids(table), *theirs = all_ids(other);
    int64_t rows = weft_table_total(table), others = weft_table_total(other);
    int64_t count = others < 2 * width ? 0 : (int64_t)ceil(listed * (double)rows);
    int64_t stride = count ? 1 + (int64_t)(seed % (uint64_t)(others / width - 1)) : 0;
    test_range mine = test_share(on->context, TEST_RAGGED, count);
    uint64_t *ids = test_host((size_t)(mine.count * width) * sizeof *ids);
    uint64_t *notes = test_host((size_t)mine.count * sizeof *notes);
    for (int64_t i = 0; count && i < mine.count; i++) {
        int64_t row = (mine.first + i) * rows / count;
        for (int m = 0; m < width; m++)
            ids[i * width + m] = m ? theirs[(row + m * stride) % others] : own[row];
        notes[i] = note_of(ids[i * width], ids[i * width + 1]);
    }
    WEFT_TRY(weft_table_open(on->context, NULL, NULL, &list));
    WEFT_TRY(weft_table_add(list, "members", WEFT_U64, width, 0));
    WEFT_TRY(weft_table_add(list, "note", WEFT_U64, 1, 0));
    WEFT_TRY(weft_table_resize(list, mine.count));
    WEFT_TRY(weft_table_write(list, "members", WEFT_U64, 0, mine.count, ids));
    WEFT_TRY(weft_table_write(list, "note", WEFT_U64, 0, mine.count, notes));
    if (width > 2)
        WEFT_TRY(weft_table_remove(list, "note"));
    WEFT_TRY(weft_links_from_list(table, name, list));
    weft_table_destroy(list);
    return WEFT_OK;
}

static weft_status fill(const stage *on)
{
    WEFT_TRY(link_at_random(on, "ties", 2, on->table[target]));
    return link_at_random(on, "terms", members, on->table[holder]);
}

static weft_status look(const stage *on)
{
    weft_table *table = on->table[holder], *other = on->table[target];
    WEFT_TRY(weft_launch(other, FOR_BOX(on, tie_call)));
    WEFT_TRY(weft_space_refresh(other, "links_call"));
    WEFT_TRY(weft_launch_neighbours(table, other, FOR_BOX(on, tie_pull)));
    WEFT_TRY(weft_launch_neighbours(table, table, FOR_BOX(on, term_bend)));
    return weft_launch_neighbours(table, other, FOR_BOX(on, contact_age));
}

static bool spans(const table_copy *from, int64_t a, const table_copy *to, int64_t b,
                  const double *d)
{
    const weft_box *box = &from->box;
    double exact[3] = {0, 0, 0}, size[3];
    for (int axis = 0; axis < box->dimensions; axis++) {
        uint64_t here = from->position[3 * a + axis], there = to->position[3 * b + axis];
        bool back =
            box->open[axis] || there - here == 1ULL << 63 ? there < here : (there - here) >> 63;
        exact[axis] = (back ? -(double)(here - there) : (double)(there - here)) * 0x1p-64;
    }
    box_to_vector(box, exact, size);
    for (int axis = 0; axis < box->dimensions; axis++)
        if (fabs(d[axis] - exact[axis]) > size[axis] * (box->bits == 32 ? 3e-7 : 1e-15))
            return false;
    return true;
}

/* One row's slots in a copy. A row that the copy lacks has none. */
typedef struct slots {
    const uint64_t *ids;
    int64_t first; /* of its slots, among all */
    int count;
} slots;

#define SLOTS_OF(copy, id, name, room, each) slots_of(copy, id, name, name ".count", room, each)

static slots slots_of(const table_copy *copy, uint64_t id, const char *name, const char *counts,
                      int room, int each)
{
    int64_t row = copy_find(copy, id);
    if (row < 0)
        return (slots){NULL, 0, 0};
    const uint32_t *count = copy_field(copy, counts);
    return (slots){(const uint64_t *)copy_field(copy, name) + row * room * each, row * room,
                   (int)count[row]};
}

/* The old links that last come first, in their order; the rest are new, and to neighbours. */
static const char *check_ties(const stage *on, const table_copy *before, const table_copy *now,
                              int64_t row)
{
    const table_copy *own = &now[holder], *other = &now[target];
    const uint64_t *call = copy_field(other, "links_call"), *note = copy_field(own, "ties.note");
    const uint64_t *heard = copy_field(own, "ties.heard");
    const double *span = copy_field(own, "ties.span");
    uint64_t id = own->id[row];
    slots had = SLOTS_OF(&before[holder], id, "ties", TIE_SLOTS, 1);
    slots has = SLOTS_OF(own, id, "ties", TIE_SLOTS, 1);
    int slot = 0;
    for (int i = 0; i < had.count; i++) {
        int64_t partner = copy_find(other, had.ids[i]), at = has.first + slot;
        if (partner < 0 || tie_snaps(note_of(id, had.ids[i]), weft_step(on->context)))
            continue;
        if (slot == has.count || has.ids[slot++] != had.ids[i])
            return "lost a link";
        if (!spans(own, row, other, partner, span + 3 * at))
            return "has the wrong separation from a partner";
        if (heard[2 * at] != call[partner] + had.ids[i])
            return "did not read what a partner wrote";
    }
    for (int i = 0; i < TIE_SLOTS; i++) {
        int64_t at = has.first + i;
        if (i < has.count ? note[at] != note_of(id, has.ids[i]) : has.ids[i] || note[at])
            return "has a slot with the wrong contents";
        if (i >= slot && (heard[2 * at] || span[3 * at] != 0))
            return "has a new or unused slot that is not zero";
        if (i < has.count && copy_find(other, has.ids[i]) < 0)
            return "has a link to the dead";
    }
    return NULL;
}

static const char *check_terms(const table_copy *before, const table_copy *now, int64_t row)
{
    const double *span = copy_field(now, "terms.span");
    const uint8_t *own = copy_field(now, "terms.own");
    slots had = SLOTS_OF(before, now->id[row], "terms", TERM_SLOTS, members);
    slots has = SLOTS_OF(now, now->id[row], "terms", TERM_SLOTS, members);
    int slot = 0;
    for (const uint64_t *term = had.ids; term && term < had.ids + had.count * members;
         term += members) {
        int64_t rows[4] = {0}, at = has.first + slot;
        bool lives = true;
        for (int m = 0; m < members; m++)
            lives = (rows[m] = copy_find(now, term[m])) >= 0 && lives;
        if (!lives)
            continue;
        if (slot == has.count || memcmp(has.ids + slot++ * members, term, (size_t)members * 8) != 0)
            return "lost a term";
        if (own[at] >= members || rows[own[at]] != row)
            return "is not where it thinks in a term";
        for (int m = 1; m < members; m++)
            if (!spans(now, rows[m - 1], now, rows[m], span + 9 * at + 3 * (m - 1)))
                return "has the wrong arm in a term";
    }
    return slot == has.count ? NULL : "has a term too many";
}

static const char *check_contacts(const table_copy *before, const table_copy *now, int64_t row)
{
    const uint16_t *age = copy_field(now, "contacts.age"),
                   *was = copy_field(before, "contacts.age");
    int touching = ((const int32_t *)copy_field(now, "links_touching"))[row];
    slots had = SLOTS_OF(before, now->id[row], "contacts", CONTACT_SLOTS, 1);
    slots has = SLOTS_OF(now, now->id[row], "contacts", CONTACT_SLOTS, 1);
    if (has.count != (touching <= CONTACT_SLOTS / 2 ? touching : 0))
        return "has the wrong number of contacts";
    for (int i = 0; i < CONTACT_SLOTS; i++) {
        int expected = i < has.count;
        for (int old = 0; i < has.count && old < had.count; old++)
            expected += had.ids[old] == has.ids[i] ? was[had.first + old] : 0;
        if (age[has.first + i] != expected || (expected && !may_touch(now->id[row], has.ids[i])))
            return "has a contact with the wrong history";
    }
    return NULL;
}

static const char *check(const stage *on, const table_copy *before, const table_copy *now)
{
    for (int64_t row = 0; row < now[holder].rows; row++) {
        const char *wrong = check_ties(on, before, now, row);
        wrong = wrong ? wrong : check_terms(&before[holder], &now[holder], row);
        wrong = wrong ? wrong : check_contacts(&before[holder], &now[holder], row);
        if (wrong)
            return test_format("id %" PRIu64 " %s", now[holder].id[row], wrong);
    }
    return NULL;
}

const feature links_feature = {"links",      .draw = draw, .declare = declare,
                               .fill = fill, .look = look, .check = check};

#endif
