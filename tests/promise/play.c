/* Playing one leg of a scenario on a context. */
#include "tests/promise/scenario.h"

#include <stdio.h>
#include <string.h>

#define CALL_ALL(cast, hook, on)                                                                   \
    for (const feature *const *f = (cast); *f; f++)                                                \
    WEFT_TRY((*f)->hook ? (*f)->hook(on) : WEFT_OK)

void share_text(MPI_Comm comm, char *text, size_t room)
{
    int rank;
    int ranks;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    /* In a broadcast, each sleeper would hold up those after it. */
    for (int to = 1; rank == 0 && to < ranks; to++)
        MPI_Send(text, (int)strlen(text) + 1, MPI_CHAR, to, 0, comm);
    if (rank != 0) {
        MPI_Request request;
        MPI_Irecv(text, (int)room, MPI_CHAR, 0, 0, comm, &request);
        test_await(&request);
    }
}

static weft_status declare(stage *on, const feature *const *cast)
{
    const scenario *s = on->scenario;
    weft_space_options options = {.size = sizeof options,
                                  .radius = s->radius,
                                  .cell_width = s->cell_width,
                                  .loopback = on->leg->loopback,
                                  .emulated_peers = on->leg->emulated_peers,
                                  .skin = s->skin};
    for (int t = 0; t < s->tables; t++) {
        WEFT_TRY(weft_table_open(on->context, test_format("table%d", t), NULL, &on->table[t]));
        WEFT_TRY(weft_table_add_position(on->table[t], &s->box));
        WEFT_TRY(weft_table_add(on->table[t], "id", WEFT_U64, 1, 0));
        WEFT_TRY(t ? weft_space_add(on->space, on->table[t])
                   : weft_space_create(on->table[t], &options, &on->space));
    }
    CALL_ALL(cast, declare, on);
    return WEFT_OK;
}

static weft_status begin(stage *on, const feature *const *cast, const leg *part, const char *path,
                         outcome *seen)
{
    bool restart = part->begin > 0;
    if (restart && part->load_first)
        WEFT_TRY(weft_checkpoint_load(on->context, path, NULL));
    WEFT_TRY(declare(on, cast));
    if (restart && !part->load_first)
        WEFT_TRY(weft_checkpoint_load(on->context, path, NULL));
    if (restart)
        return part->updates_first ? weft_space_update(on->space) : WEFT_OK;
    weft_set_seed(on->context, on->scenario->seed);
    CALL_ALL(cast, fill, on);
    for (int t = 0; t < on->scenario->tables; t++)
        copy_table(on->table[t], &seen->latest[t]);
    return WEFT_OK;
}

static weft_status advance(const stage *on, const feature *const *cast)
{
    WEFT_TRY(weft_set_step(on->context, on->scenario->first_step + on->step));
    CALL_ALL(cast, change, on);
    WEFT_TRY(weft_space_update(on->space));
    CALL_ALL(cast, look, on);
    return weft_sync(on->context);
}

/* Collective. Returns whether all is well. */
static bool inspect(const stage *on, const feature *const *checkers, outcome *seen)
{
    table_copy now[TABLES_MAX] = {0};
    for (int t = 0; t < on->scenario->tables; t++) {
        copy_table(on->table[t], &now[t]);
        seen->order_hash[on->step] = 3 * seen->order_hash[on->step] + now[t].order_hash;
    }
    for (; weft_rank(on->context) == 0 && *checkers && !seen->wrong; checkers++) {
        const feature *f = *checkers;
        const char *wrong = f->check ? f->check(on, seen->latest, now) : NULL;
        if (wrong)
            seen->wrong = test_format("step %d, %s: %s", on->step, f->name, wrong);
    }
    memcpy(seen->latest, now, sizeof now);
    char verdict[2] = {seen->wrong ? '!' : '\0'};
    share_text(weft_comm(on->context), verdict, sizeof verdict);
    return !verdict[0];
}

static weft_status play(stage *on, const feature *const *cast, const leg *part, const char *path,
                        bool checked, outcome *seen)
{
    static const feature *const nobody[] = {NULL};
    WEFT_TRY(begin(on, cast, part, path, seen));
    for (; on->step < part->end; on->step++) {
        WEFT_TRY(advance(on, cast));
        if (!inspect(on, checked ? cast : nobody, seen))
            return WEFT_OK;
    }
    if (part->end < on->scenario->steps)
        return weft_checkpoint_save(on->context, path);
    return weft_digest(on->context, &seen->digest);
}

void play_leg(weft_context *context, const scenario *s, const feature *const *cast, const leg *part,
              const char *path, bool checked, outcome *seen)
{
    stage on = {.scenario = s, .leg = part, .context = context, .step = part->begin};
    weft_status status = play(&on, cast, part, path, checked, seen);
    if (status >= WEFT_ERROR_DEVICE)
        test_abort("%s", weft_error(context));
    /* At once, because the other ranks may be waiting for this one in another call. */
    if (status != WEFT_OK)
        fprintf(stderr, "# rank %d: %s\n", weft_rank(context), weft_error(context));
    if (weft_agree(context, status) != WEFT_OK && !seen->wrong)
        seen->wrong = test_format("step %d: %s", on.step, weft_error(context));
    weft_context_clear(context);
}
