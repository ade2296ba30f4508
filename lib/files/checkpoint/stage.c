#include "lib/files/checkpoint/stage.h"

#include "lib/files/checkpoint/library.h"
#include "lib/state/links.h"

#include "kernels/table.h"

#include <stdlib.h>
#include <string.h>

static bool is_named(const weft_dataset *dataset, const char *name)
{
    return strcmp(dataset->name, name) == 0;
}

static bool is_plain(const weft_staging *staging)
{
    return staging->file->contents.info.kind == WEFT_FILE_PLAIN;
}

/* Puts the file and the table before the message of a failure. */
static weft_status locate(const weft_staging *staging, weft_status status)
{
    weft_context *context = staging->file->context;
    if (status != WEFT_ERROR_ARGUMENT)
        return status;
    return weft_fail(context, status, "%s: table '%s': %s", staging->file->path,
                     staging->group->name, weft_error(context));
}

/* The dataset that the fixed-point positions come from, or NULL. */
static weft_dataset *position_source(const weft_staging *staging)
{
    if (!staging->temporary->box.size)
        return NULL;
    weft_dataset *raw = weft_group_find(staging->group, WEFT_POSITION_RAW);
    /* Whoever edits a checkpoint into a plain file changes the positions that they can read. */
    return raw && !is_plain(staging) ? raw : weft_group_find(staging->group, WEFT_POSITION);
}

static bool is_position(const weft_staging *staging, const weft_dataset *dataset)
{
    return staging->temporary->box.size &&
           (is_named(dataset, WEFT_POSITION) || is_named(dataset, WEFT_POSITION_RAW));
}

/* Where a box changes, the program cannot know the file's. */
static bool replaces_box(const weft_staging *staging)
{
    return staging->group->table.box && (staging->group->reshaped || staging->target->reshaped);
}

static weft_status take_box(weft_staging *staging, weft_box box)
{
    const weft_group *group = staging->group;
    weft_table *temporary = staging->temporary;
    if (replaces_box(staging)) {
        box.size = sizeof box;
        memcpy(box.lower, group->box.lower, sizeof box.lower);
        memcpy(box.upper, group->box.upper, sizeof box.upper);
        memcpy(box.tilt, group->box.tilt, sizeof box.tilt);
    }
    WEFT_TRY(weft_table_add_position(temporary, &box));
    temporary->reshaped = group->reshaped;
    for (int axis = 0; group->reshaped && axis < box.dimensions; axis++) {
        double height = group->frame.height[axis];
        if (!(height > 0 && height <= temporary->frame.height[axis]))
            return weft_fail(temporary->context, WEFT_ERROR_ARGUMENT,
                             "its cell_heights do not fit in its box");
        temporary->frame.height[axis] = height;
    }
    return WEFT_OK;
}

static weft_status check_same_box(const weft_staging *staging, const weft_box *stored)
{
    weft_context *context = staging->file->context;
    const weft_table *target = staging->target;
    weft_box wanted = *stored, box;
    /* What a plain file leaves out is the program's to choose. */
    for (int axis = 0; is_plain(staging) && axis < 3; axis++)
        wanted.open[axis] |= target->box.open[axis];
    wanted.bits = wanted.bits ? wanted.bits : target->box.bits;
    wanted.reach = wanted.reach != 0 ? wanted.reach : target->box.reach;
    weft_frame frame;
    WEFT_TRY(weft_box_read(context, &wanted, &box, &frame));
    if (replaces_box(staging) ? !weft_boxes_are_alike(&box, &target->box)
                              : weft_frame_hash(&frame) != weft_frame_hash(&target->frame))
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "its box differs from the program's: weft inspect shows the file's");
    return WEFT_OK;
}

static weft_status plan_box(weft_staging *staging, weft_loaded *loaded)
{
    weft_context *context = staging->file->context;
    const weft_box *stored = staging->group->table.box, *own = weft_table_box(staging->target);
    const weft_dataset *position = weft_group_find(staging->group, WEFT_POSITION);
    if (!stored && !own) {
        if (position && is_plain(staging) && !weft_table_field(staging->target, WEFT_POSITION))
            weft_loaded_note(loaded,
                             "%s: /tables/%s has positions but no box: give it the attributes "
                             "box_lower and box_upper",
                             staging->file->path, staging->group->name);
        return WEFT_OK;
    }
    const weft_box *box = own ? own : stored;
    if (!position || position->field.width != box->dimensions)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "its box needs a dataset 'position' of shape (N, %d): %s", box->dimensions,
                         position ? "is this one transposed?" : "weft inspect lists what it has");
    if (!own && weft_table_field(staging->target, WEFT_POSITION))
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "it has a box, and the program's has none");
    if (!stored && !is_plain(staging))
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "it has no box, and the program's has one");
    if (own && stored)
        WEFT_TRY(check_same_box(staging, stored));
    return take_box(staging, *box);
}

/* The library gives these two fields a meaning, and so a type. Otherwise 0. */
static weft_type fixed_type(const weft_staging *staging, const weft_dataset *dataset)
{
    if (is_named(dataset, "id") && dataset->field.width == 1)
        return WEFT_U64;
    return is_named(dataset, "image") && staging->temporary->box.size ? WEFT_I32 : 0;
}

static weft_status plan_field(weft_staging *staging, const weft_dataset *dataset)
{
    const weft_file_field *stored = &dataset->field;
    const char *name = is_position(staging, dataset) ? WEFT_POSITION : stored->name;
    const weft_field *own = weft_table_field(staging->temporary, name);
    bool converts =
        is_plain(staging) || (staging->temporary->box.size && is_named(dataset, WEFT_POSITION));
    if (own && (own->width != stored->width || (own->type != stored->type && !converts)))
        return weft_fail(staging->file->context, WEFT_ERROR_ARGUMENT,
                         "the field '%s' is %s x %d in the file, but %s x %d in the program", name,
                         weft_type_name(stored->type), stored->width, weft_type_name(own->type),
                         own->width);
    if (weft_table_field(staging->target, name) || (own && is_plain(staging)))
        return WEFT_OK;
    weft_type type = own ? own->type : is_plain(staging) ? fixed_type(staging, dataset) : 0;
    WEFT_TRY(weft_table_add(staging->temporary, name, type ? type : stored->type, stored->width,
                            stored->flags));
    weft_store *store = weft_catalogue_find(&staging->temporary->stores, name);
    if (is_plain(staging) && !type && !is_named(dataset, WEFT_POSITION))
        store->convert = weft_h5_convert;
    return WEFT_OK;
}

/* The fields of a declared set of links are loaded with as many slots as the file's set has. */
static weft_status add_own(weft_staging *staging, const weft_store *store)
{
    const weft_table *target = staging->target;
    const weft_field *own = &store->field;
    int width = own->width;
    for (int s = 0; s < target->link_sets.count; s++) {
        const weft_link_set *set = weft_link_set_at(target, s);
        weft_link_fields fields = weft_link_fields_of(target, set);
        const weft_dataset *ids = weft_group_find(staging->group, set->name.text);
        if (!ids || ids->field.width % fields.each || !weft_slot_bytes(set, fields.slots, store))
            continue;
        width = own->width / fields.slots * (ids->field.width / fields.each);
        if (store->borrowed >= 0 && width != own->width)
            return weft_fail(target->context, WEFT_ERROR_ARGUMENT,
                             "the array attached as '%s' needs its links to be declared with the "
                             "file's %d slots",
                             own->name, ids->field.width / fields.each);
    }
    return weft_table_add(staging->temporary, own->name, own->type, width, own->flags);
}

static weft_status plan_fields(weft_staging *staging, weft_loaded *loaded)
{
    const weft_group *group = staging->group;
    const weft_field *own;
    for (int f = 0; (own = weft_table_field_at(staging->target, f)); f++) {
        WEFT_TRY(add_own(staging, weft_store_at(staging->target, f)));
        bool is_id = strcmp(own->name, "id") == 0 && own->type == WEFT_U64 && own->width == 1;
        if (!(own->flags & WEFT_SCRATCH) && !weft_group_find(group, own->name))
            weft_loaded_note(loaded, "%s: table '%s' has no field '%s', so it %s",
                             staging->file->path, group->name, own->name,
                             is_id ? "counts from 1" : "starts at zero");
    }
    for (int d = 0; d < group->count; d++) {
        const weft_dataset *dataset = &group->datasets[d];
        if (!is_position(staging, dataset) || dataset == position_source(staging))
            WEFT_TRY(plan_field(staging, dataset));
    }
    return WEFT_OK;
}

static weft_status plan_rows(weft_staging *staging)
{
    weft_context *context = staging->file->context;
    weft_group *group = staging->group;
    weft_table *temporary = staging->temporary;
    temporary->granule =
        staging->target->granule > 1 ? staging->target->granule : group->table.granule;
    temporary->total = group->table.rows;
    temporary->next_id = group->table.next_id;
    temporary->first_newborn = group->table.first_newborn;
    temporary->cells = group->cells;
    weft_group_split(context, group, temporary->granule);
    for (int f = 0; f < staging->target->stores.count; f++) {
        const weft_store *store = weft_store_at(staging->target, f);
        if (store->borrowed >= 0 && store->borrowed < group->share)
            return weft_fail(context, WEFT_ERROR_MEMORY,
                             "%s: rank %d gets %lld rows, and the array attached as '%s' has room "
                             "for %lld",
                             staging->file->path, context->rank, (long long)group->share,
                             store->field.name, (long long)store->borrowed);
    }
    WEFT_TRY(weft_table_reserve(temporary, group->share));
    weft_table_set_rows(temporary, 0, group->share);
    return WEFT_OK;
}

static void review_plain(const weft_staging *staging, weft_loaded *loaded)
{
    const weft_group *group = staging->group;
    if (*group->unread)
        weft_loaded_note(loaded,
                         "%s: /tables/%s: ignoring %s: a box is box_lower and box_upper, with "
                         "box_tilt, box_open, box_reach and box_bits if need be",
                         staging->file->path, group->name, group->unread);
    bool transposed = group->table.rows == 1 && group->count > 0 && !group->table.box;
    for (int d = 0; transposed && d < group->count; d++)
        transposed = group->datasets[d].field.width > 1 &&
                     group->datasets[d].field.width == group->datasets[0].field.width;
    if (transposed)
        weft_loaded_note(loaded, "%s: /tables/%s has one row, of width %d" WEFT_TRANSPOSED_HINT,
                         staging->file->path, group->name, group->datasets[0].field.width);
}

weft_status weft_staging_plan(weft_staging *staging, weft_loaded *loaded)
{
    weft_context *context = staging->file->context;
    staging->target_is_new = !weft_table_find(context, staging->group->name);
    WEFT_TRY(weft_table_open(context, staging->group->name, NULL, &staging->target));
    WEFT_TRY(weft_table_open(context, NULL, NULL, &staging->temporary));
    if (is_plain(staging))
        review_plain(staging, loaded);
    WEFT_TRY(locate(staging, plan_box(staging, loaded)));
    WEFT_TRY(locate(staging, plan_fields(staging, loaded)));
    WEFT_TRY(locate(staging, plan_rows(staging)));
    const weft_box *stored = staging->group->table.box;
    if (!stored || stored->bits || weft_table_box(staging->target))
        return WEFT_OK;
    size_t elements = (size_t)staging->group->share * (size_t)stored->dimensions;
    return weft_host_alloc(context, elements + 1, sizeof(double), (void *)&staging->positions);
}

/* Rows of this rank's share, in `type`. */
static weft_status read_piece(const weft_staging *staging, weft_dataset *dataset, weft_type type,
                              int64_t first, int64_t rows, void *host)
{
    if (type == dataset->field.type)
        return weft_file_take(staging->file, dataset, first, rows, host);
    return weft_file_read(staging->file, &dataset->field, type, staging->group->first + first, rows,
                          host);
}

/* One piece goes to the device while the next is read. */
static weft_status fill_field(const weft_staging *staging, weft_dataset *dataset, weft_store *store,
                              char *pieces)
{
    weft_context *context = staging->file->context;
    weft_worker *worker = &context->worker;
    int64_t share = staging->group->share;
    int64_t most = weft_piece_rows(&context->options, store->row_bytes);
    for (int64_t done = 0; done < share; done += most) {
        int64_t rows = share - done < most ? share - done : most;
        char *device =
            (char *)weft_store_write(staging->temporary, store) + done * store->row_bytes;
        char *host = worker->ops->on_host ? device : pieces + done / most % 2 * WEFT_PIECE_BYTES;
        WEFT_TRY(read_piece(staging, dataset, store->field.type, done, rows, host));
        if (host == device)
            continue;
        WEFT_TRY(weft_wait(context));
        WEFT_TRY(worker->ops->device->copy(worker, device, host, (size_t)rows * store->row_bytes));
    }
    return weft_wait(context);
}

/* A position that wraps into the box has crossed its faces. */
static weft_status count_crossings(weft_table *temporary, int64_t first, int64_t rows,
                                   const double *positions, int32_t *images)
{
    int width = temporary->box.dimensions;
    if (!weft_store_of(temporary, "image", WEFT_I32, width))
        return WEFT_OK;
    WEFT_TRY(weft_table_read(temporary, "image", WEFT_I32, first, rows, images));
    for (int64_t i = 0; i < rows * width; i++) {
        uint64_t raw;
        int32_t crossings = 0;
        weft_frame_encode(&temporary->frame, (int)(i % width), positions + i - i % width, &raw,
                          &crossings);
        images[i] = (int32_t)((uint32_t)images[i] + (uint32_t)crossings);
    }
    return weft_table_write(temporary, "image", WEFT_I32, first, rows, images);
}

static weft_status encode_positions(const weft_staging *staging, weft_dataset *dataset,
                                    char *pieces)
{
    weft_table *temporary = staging->temporary;
    int width = temporary->box.dimensions;
    int64_t most = weft_piece_rows(&temporary->context->options, 3 * sizeof(double));
    for (int64_t done = 0; done < temporary->rows; done += most) {
        int64_t rows = temporary->rows - done < most ? temporary->rows - done : most;
        WEFT_TRY(read_piece(staging, dataset, WEFT_F64, done, rows, pieces));
        if (staging->positions)
            memcpy(staging->positions + done * width, pieces,
                   (size_t)(rows * width) * sizeof(double));
        WEFT_TRY(locate(staging,
                        weft_table_write(temporary, WEFT_POSITION, WEFT_F64, done, rows, pieces)));
        WEFT_TRY(count_crossings(temporary, done, rows, (double *)pieces,
                                 (int32_t *)(pieces + WEFT_PIECE_BYTES)));
    }
    return WEFT_OK;
}

static weft_status fill_dataset(const weft_staging *staging, weft_dataset *dataset, char *pieces)
{
    const weft_catalogue *stores = &staging->temporary->stores;
    if (!is_position(staging, dataset))
        return fill_field(staging, dataset, weft_catalogue_find(stores, dataset->name), pieces);
    if (dataset != position_source(staging))
        return is_plain(staging) ? WEFT_OK : weft_file_skim(staging->file, dataset, pieces);
    if (is_named(dataset, WEFT_POSITION))
        return encode_positions(staging, dataset, pieces);
    return fill_field(staging, dataset, weft_catalogue_find(stores, WEFT_POSITION), pieces);
}

/* Name order brings "id" and "image" before "position", which needs them. */
weft_status weft_staging_fill(weft_staging *staging, void *pieces)
{
    weft_group *group = staging->group;
    weft_worker *worker = &staging->file->context->worker;
    uint64_t *ids =
        weft_store_write(staging->temporary, weft_store_of(staging->temporary, "id", WEFT_U64, 1));
    if (ids && !weft_group_find(group, "id"))
        WEFT_TRY(worker->ops->table->number(worker, ids, group->share, (uint64_t)group->first + 1));
    for (int d = 0; d < group->count; d++)
        WEFT_TRY(fill_dataset(staging, &group->datasets[d], pieces));
    return WEFT_OK;
}

weft_status weft_staging_check_ids(weft_staging *staging)
{
    weft_table *temporary = staging->temporary;
    const weft_field *id = weft_table_field(temporary, "id");
    if (!id || id->type != WEFT_U64 || id->width != 1)
        return WEFT_OK;
    WEFT_TRY(locate(staging, weft_table_check_ids(temporary)));
    /* A run continues with the counters that it had, whatever the ids suggest. */
    if (!is_plain(staging) && weft_group_find(staging->group, "id")) {
        temporary->next_id = staging->group->table.next_id;
        temporary->first_newborn = staging->group->table.first_newborn;
    }
    return WEFT_OK;
}

weft_status weft_staging_fit_links(weft_staging *staging)
{
    for (int s = 0; s < staging->target->link_sets.count; s++) {
        weft_link_set *set = weft_link_set_at(staging->target, s);
        WEFT_TRY(locate(staging, weft_links_fit(staging->temporary, set, set->slots)));
    }
    return WEFT_OK;
}

weft_status weft_staging_commit(weft_staging *staging)
{
    staging->target_is_new = false;
    weft_table *target = staging->target;
    WEFT_TRY(weft_table_take_over(target, staging->temporary));
    target->undeclared = (weft_undeclared){
        .first_id = staging->file->contents.info.kind != WEFT_FILE_CHECKPOINT
                        ? (uint64_t)staging->group->first + 1
                        : 0,
        .positions = staging->positions,
        .has_images = weft_store_of(target, "image", WEFT_I32, target->box.dimensions) != NULL};
    staging->positions = NULL;
    return WEFT_OK;
}

void weft_staging_end(weft_staging *staging)
{
    free(staging->positions);
    weft_table_destroy(staging->temporary);
    if (staging->target_is_new)
        weft_table_destroy(staging->target);
}
