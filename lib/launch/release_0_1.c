/* The symbols that programs built for release 0.1 call, where a struct has grown since. */
#include "lib/state/table.h"

WEFT_API const weft_box *weft_old_table_box(weft_table *table) WEFT_SYMBOL(weft_table_box);
WEFT_API weft_status weft_old_scope_get(weft_table *table, weft_table *other, void *scope)
    WEFT_SYMBOL(weft_scope_get);

/* Such a program may pass a copy of the box back, and so `size` must be that of the copy. */
const weft_box *weft_old_table_box(weft_table *table)
{
    table->old_box = table->box;
    table->old_box.size = offsetof(weft_box, tilt);
    return table->box.size ? &table->old_box : NULL;
}

weft_status weft_old_scope_get(weft_table *table, weft_table *other, void *scope)
{
    (void)other, (void)scope;
    return weft_fail(table->context, WEFT_ERROR_ARGUMENT,
                     "the CUDA kernel was compiled for another release: rebuild it");
}
