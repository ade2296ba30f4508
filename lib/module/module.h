/* The parts of weft_module_compile. All these calls are local.
 *
 * Code depends on the text alone, and not on where that came from: the compiler sees it from line 1
 * of a file of a fixed name, and its messages are translated afterwards. So __LINE__ and __FILE__
 * are the same whether or not the code comes from the cache. */
#ifndef WEFT_LIB_MODULE_MODULE_H
#define WEFT_LIB_MODULE_MODULE_H

#include "kernels/module.h"
#include "lib/base/context.h"

#define WEFT_TEXT_FILE "<weft text>"

/* What the compiler gets for a user's text. The caller frees it. */
weft_status weft_source_of(weft_context *context, const char *text, char **source);

/* Fails with the first errors in a compiler's log, at the places that the options give. */
weft_status weft_source_fail(weft_context *context, const weft_module_options *options,
                             const char *log);

/* `directory` may be NULL, for the default. An entry that is missing or damaged is not found, and
 * one that cannot be written is left out. The caller frees the data that is found. */
bool weft_cache_find(const char *directory, uint64_t key, weft_block *code);
void weft_cache_keep(const char *directory, uint64_t key, const weft_block *code);

/* Adds a weft_loaded_kernel without entries for each listing in the code. The caller frees them. */
weft_status weft_listings_read(weft_context *context, const weft_block *code,
                               weft_catalogue *kernels);

#endif
