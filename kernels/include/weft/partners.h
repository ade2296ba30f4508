/* A row's links, inside a kernel. Include <weft/kernel.h>; <weft/links.h> declares the sets.
 *
 *     weft_links bonds = WEFT_LINKS(k, "bonds");
 *     const int32_t *type = WEFT_SLOTS(k, int32_t, "bonds.type");
 *     for (int slot = 0; slot < bonds.count; slot++) {
 *         weft_neighbour n = weft_partner(k, &bonds, slot);
 *         pull(type[slot], n.d, n.r2);
 *     }
 *
 * A kernel reads and changes its own row's slots alone. */
#ifndef WEFT_PARTNERS_H
#define WEFT_PARTNERS_H

#include <weft/neighbours.h>

typedef struct weft_links {
    int count; /* the slots in use, which come first */
    int slots, members;

    /* The rest is weft's. */
    int touched; /* the first slots, in this kernel */
    uint64_t traits;
    uint64_t *ids;
    uint32_t *stored_count;
    const uint32_t *found; /* NULL if the set has ids only */
    weft_query query;
} weft_links;

WEFT_INLINE int weft_ids_in_slot(const weft_links *links)
{
    return links->members == 2 ? 1 : links->members;
}

WEFT_INLINE weft_links weft_links_of(const weft_thread *k, weft_query set, weft_query ids,
                                     weft_query count, weft_query found)
{
    weft_found entry = weft_find(k, set);
    weft_links links;
    links.slots = (int)entry.width;
    links.members = (int)(entry.data % WEFT_LINKS_SOUGHT);
    links.touched = 0;
    links.traits = entry.data;
    links.query = set;
    int64_t first = k->row * links.slots * weft_ids_in_slot(&links);
    links.ids = (uint64_t *)weft_address_in(weft_find(k, ids)) + first;
    links.found = entry.data & WEFT_LINKS_SOUGHT
                      ? (const uint32_t *)weft_address_in(weft_find(k, found)) + first
                      : NULL;
    links.stored_count = (uint32_t *)weft_address_in(weft_find(k, count)) + k->row;
    if (__builtin_expect(*links.stored_count > (uint32_t)links.slots, 0))
        weft_abandon(k->scope, k->row, WEFT_FAULT_LINK_COUNT, set.name, links.slots, 0, 0);
    links.count = (int)*links.stored_count;
    return links;
}

/* The row's links in the set of this literal name. Take them once in a kernel. */
#define WEFT_LINKS(k, name)                                                                        \
    weft_links_of(k, WEFT_QUERY(WEFT_NAMES_LINKS, WEFT_U64, 0, name),                              \
                  WEFT_QUERY(WEFT_NAMES_OWN, WEFT_U64, 0, name),                                   \
                  WEFT_QUERY(WEFT_NAMES_OWN, WEFT_U32, 1, name WEFT_LINKS_COUNT),                  \
                  WEFT_QUERY(WEFT_NAMES_OWN, WEFT_U32, 0, name WEFT_LINKS_FOUND))

/* The row's part of a field of the slots, as `T *`: slot s has the elements from s * width on. */
#define WEFT_SLOTS(k, T, name) (&WEFT_AT(k, T, name, (k)->row, 0))

/* The partner's id; or for 3 or 4 members, all their ids in order. */
WEFT_INLINE const uint64_t *weft_link_ids(const weft_links *links, int slot)
{
    return links->ids + slot * weft_ids_in_slot(links);
}

/* The first slot that names this id, or -1. For a neighbour, pass weft_other_id(k, &n). */
WEFT_INLINE int weft_link_find(const weft_links *links, uint64_t id)
{
    int each = weft_ids_in_slot(links);
    for (int i = 0; i < links->count * each; i++)
        if (links->ids[i] == id)
            return each == 1 ? i : i / each;
    return -1;
}

WEFT_INLINE void weft_require_slot(const weft_thread *k, const weft_links *links, int slot)
{
    if (__builtin_expect((unsigned)slot >= (unsigned)links->count, 0))
        weft_abandon(k->scope, k->row, WEFT_FAULT_LINK_SLOT, links->query.name, slot, links->count,
                     0);
}

/* The row of one of the ids in the slots. */
WEFT_INLINE weft_other_row weft_link_row(const weft_thread *k, const weft_links *links, int at)
{
    uint32_t found = links->traits & WEFT_LINKS_REACHED ? links->found[at] : WEFT_FOUND_UNKNOWN;
    if (__builtin_expect(found == WEFT_FOUND_UNKNOWN, 0))
        weft_abandon(k->scope, k->row, WEFT_FAULT_LINK_UNFOUND, links->query.name,
                     (int64_t)links->ids[at], (int64_t)links->traits, 0);
    return weft_found_row(found);
}

/* From one position to another's nearest image. Unlike neighbours, partners may be over half an
 * open axis apart. The two directions give exact opposites. */
WEFT_INLINE void weft_separation(const weft_thread *k, const weft_fixed *from, const weft_fixed *to,
                                 weft_real d[3])
{
    const weft_frame *frame = &k->scope->frame;
    WEFT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        d[axis] = 0;
        if (axis >= k->dimensions)
            break;
        weft_fixed apart = to[axis] - from[axis];
        const weft_fixed half = (weft_fixed)1 << (8 * sizeof apart - 1);
        if (WEFT_HOST && __builtin_expect(!frame->open && apart != half, 1)) {
            d[axis] = (weft_real)(weft_fixed_step)apart * frame->WEFT_REAL_MEMBER(unit)[axis];
            continue;
        }
        bool back = frame->open >> axis & 1 || apart == half ? to[axis] < from[axis] : apart > half;
        weft_real length = (weft_real)(back ? 0 - apart : apart);
        d[axis] = (back ? -length : length) * frame->WEFT_REAL_MEMBER(unit)[axis];
    }
    weft_lean(k, d);
}

WEFT_INLINE void weft_require_members(const weft_thread *k, const weft_links *links, bool pair)
{
    if (__builtin_expect((links->members == 2) != pair, 0))
        weft_abandon(k->scope, k->row, WEFT_FAULT_LINK_MEMBERS, links->query.name, links->members,
                     0, 0);
}

/* The partner in a slot of pairs, as if it were a neighbour, whatever its distance: it has `row`,
 * `d` and `r2`, and works with weft_other_id and weft_draw_pair. The kernel must run under
 * weft_launch_neighbours, with the partners' table as the other. */
WEFT_INLINE weft_neighbour weft_partner(const weft_thread *k, const weft_links *links, int slot)
{
    weft_require_neighbours(k);
    weft_require_precision(k);
    weft_require_members(k, links, true);
    weft_require_slot(k, links, slot);
    weft_neighbour n = weft_no_neighbour();
    n.row = weft_link_row(k, links, slot);
    n.id = k->scope->id[k->row];
    weft_fixed there[3];
    weft_own_position(k, (size_t)k->row, n.origin);
    weft_other_position(k, n.row, there);
    weft_separation(k, n.origin, there, n.d);
    n.r2 = weft_fma(n.d[0], n.d[0], weft_fma(n.d[1], n.d[1], n.d[2] * n.d[2]));
    return n;
}

/* An angle or a dihedral. All its members see the same bits in `d`. */
typedef struct weft_term {
    int own;               /* which member is the kernel's row, from 0 */
    weft_other_row row[4]; /* each member's index in WEFT_OTHER_FIELD */
    weft_real d[3][3];     /* d[i] leads from member i to the nearest image of member i + 1 */
} weft_term;

/* Like weft_partner, for a slot of 3 or 4 members. */
WEFT_INLINE weft_term weft_link_term(const weft_thread *k, const weft_links *links, int slot)
{
    weft_require_neighbours(k);
    weft_require_precision(k);
    weft_require_members(k, links, false);
    weft_require_slot(k, links, slot);
    weft_term term = {-1, {0, 0, 0, 0}, {{0, 0, 0}, {0, 0, 0}, {0, 0, 0}}};
    weft_fixed at[4][3];
    WEFT_UNROLL
    for (int i = 0; i < 4; i++) {
        if (i >= links->members)
            break;
        term.row[i] = weft_link_row(k, links, slot * links->members + i);
        term.own = term.row[i] == k->row ? i : term.own;
        weft_other_position(k, term.row[i], at[i]);
        if (i > 0)
            weft_separation(k, at[i - 1], at[i], term.d[i - 1]);
    }
    return term;
}

/* Exchanges two slots in every field of the set, or zeroes one if they are the same. */
WEFT_COLD void weft_slots_swap(const weft_scope *scope, int64_t row, weft_query set,
                               uint64_t traits, int slots, int first, int second)
{
    weft_thread k = weft_thread_in(scope, row, 0);
    for (uint32_t field = 0; field < traits / WEFT_LINKS_FIELD; field++) {
        weft_query query = {set.name, weft_slot_field_home(set.home, field),
                            weft_slot_field_tag(set.tag, field), 0};
        weft_found found = weft_find(&k, query);
        uint8_t *a = (uint8_t *)weft_address_in(found) + (row * slots + first) * found.width;
        uint8_t *b = a + (second - first) * found.width;
        for (int64_t i = 0; i < found.width; i++) {
            uint8_t kept = first == second ? 0 : a[i];
            a[i] = b[i];
            b[i] = kept;
        }
    }
}

WEFT_INLINE void weft_links_swap(const weft_thread *k, const weft_links *links, int first,
                                 int second)
{
    weft_slots_swap(k->scope, k->row, links->query, links->traits, links->slots, first, second);
}

WEFT_INLINE int weft_link_append(const weft_thread *k, weft_links *links, const uint64_t *ids,
                                 int each, uint64_t named)
{
    int slot = links->count;
    weft_insist(k, !(k->view_bytes && k->visiting), WEFT_FAULT_UNORDERED);
    if (slot == links->slots)
        weft_abandon(k->scope, k->row, WEFT_FAULT_LINKS_FULL, links->query.name, (int64_t)named,
                     links->slots, 0);
    weft_links_swap(k, links, slot, slot);
    for (int i = 0; i < each; i++)
        links->ids[slot * each + i] = ids[i];
    *links->stored_count = (uint32_t)++links->count;
    if (links->found && k->scope->moved)
        k->scope->moved[1] = 1;
    return slot;
}

/* Gives the row a link to this id, with fields of zeros, and returns its slot. A full row is an
 * error. The partner can be reached after the next update. For both rows to hold a link, both make
 * it, from a draw for the pair or from fields that both can read. */
WEFT_INLINE int weft_link_make(const weft_thread *k, weft_links *links, uint64_t id)
{
    weft_require_members(k, links, true);
    return weft_link_append(k, links, &id, 1, id);
}

/* The same for 3 or 4 members, of which the row is one. */
WEFT_INLINE int weft_link_make_term(const weft_thread *k, weft_links *links, const uint64_t *ids)
{
    weft_require_members(k, links, false);
    return weft_link_append(k, links, ids, links->members, ids[ids[0] == weft_id(k)]);
}

/* Takes a link from the row. Those in later slots move down by one. */
WEFT_INLINE void weft_link_break(const weft_thread *k, weft_links *links, int slot)
{
    weft_require_slot(k, links, slot);
    links->touched -= slot < links->touched;
    *links->stored_count = (uint32_t)--links->count;
    for (; slot < links->count; slot++)
        weft_links_swap(k, links, slot, slot + 1);
    weft_links_swap(k, links, slot, slot);
}

/* For state that a pair keeps while it is in contact. Returns the slot of this id, which is made if
 * there is none. That slot stays the pair's for the rest of the kernel; untouched ones may move. */
WEFT_INLINE int weft_link_touch(const weft_thread *k, weft_links *links, uint64_t id)
{
    weft_require_members(k, links, true);
    weft_insist(k, !(k->view_bytes && k->visiting), WEFT_FAULT_UNORDERED);
    int slot = weft_link_find(links, id);
    if (slot < 0)
        slot = weft_link_make(k, links, id);
    if (slot < links->touched)
        return slot;
    if (slot != links->touched)
        weft_links_swap(k, links, slot, links->touched);
    return links->touched++;
}

/* Breaks the links that this kernel has not touched. Call it after the neighbour loop. */
WEFT_INLINE void weft_links_drop_untouched(const weft_thread *k, weft_links *links)
{
    while (links->count > links->touched)
        weft_link_break(k, links, links->count - 1);
}

#endif
