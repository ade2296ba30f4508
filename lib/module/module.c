/* Modules. The first rank of each target gets the code, from its cache or its compiler, and sends
 * it to the others, which touch no file. */
#include "lib/module/module.h"

#include "kernels/embedded.h"
#include "kernels/mix.h"
#include "lib/comm/transport.h"
#include "lib/state/state.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct weft_module {
    weft_attachment attachment;
    char *source;
    weft_block code;
    void *library;
    weft_catalogue kernels; /* of weft_loaded_kernel */
};

static void release(weft_context *context, weft_module *module)
{
    if (!module)
        return;
    if (module->library)
        context->worker.ops->module->unload(module->library);
    for (int i = 0; i < module->kernels.count; i++)
        free(module->kernels.items[i]);
    free(module->kernels.items);
    free(module->code.data);
    free(module->source);
    free(module);
}

/* Queued work needs the code, and a fault that is still to be reported needs its kernel's name. */
static void destroy(weft_context *context, weft_attachment *attachment)
{
    if (!context->lost) {
        weft_wait_for(context, &context->side);
        weft_fault_take(context);
    }
    release(context, (weft_module *)attachment);
}

static weft_module *find_module(const weft_context *context, const char *source)
{
    for (weft_attachment *each = context->attachments; each; each = each->next)
        if (each->destroy == destroy && strcmp(((weft_module *)each)->source, source) == 0)
            return (weft_module *)each;
    return NULL;
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    return weft_mix_bytes(hash, text, strlen(text) + 1);
}

static weft_status make_code(weft_context *context, const weft_module_options *options,
                             weft_module *module)
{
    weft_worker *worker = &context->worker;
    const weft_module_ops *ops = worker->ops->module;
    uint64_t key;
    WEFT_TRY(ops->identify(worker, &key));
    key = mix_text(weft_mix(key, ops->target(worker)), module->source);
    for (int i = 0; i < weft_embedded_count; i++)
        key = mix_text(key, weft_embedded_texts[i]);
    if (weft_cache_find(options->cache, key, &module->code))
        return WEFT_OK;

    char *log = NULL;
    weft_status status = ops->compile(worker, module->source, &module->code, &log);
    if (status == WEFT_ERROR_ARGUMENT)
        status = weft_source_fail(context, options, log);
    free(log);
    if (status == WEFT_OK && module->code.bytes > INT_MAX)
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "the code of %s is over 2 GiB",
                         options->file);
    if (status == WEFT_OK)
        weft_cache_keep(options->cache, key, &module->code);
    return status;
}

/* What a rank has after make_code: no bytes unless it is the first of its target. */
typedef struct offer {
    uint64_t target, bytes;
} offer;

/* Collective. Ranks of other targets than the root's drop what they get. */
static weft_status send_code(weft_context *context, const offer *offers, int root, weft_block *code)
{
    bool is_root = context->rank == root;
    weft_block sent = {is_root ? code->data : NULL, offers[root].bytes};
    weft_status status = weft_agree(
        context, is_root ? WEFT_OK : weft_host_alloc(context, sent.bytes, 1, &sent.data));
    if (status == WEFT_OK)
        status = weft_host_broadcast(context, sent.data, (int)sent.bytes, root);
    if (offers[root].target == offers[context->rank].target)
        *code = sent;
    else
        free(sent.data);
    return status;
}

/* Collective. `offers` has room for each rank's. */
static weft_status share_code(weft_context *context, const weft_module_options *options,
                              offer *offers, weft_module *module)
{
    offer mine = {context->worker.ops->module->target(&context->worker), 0};
    WEFT_TRY(weft_host_allgather(context, &mine, sizeof mine, offers));
    int first = 0;
    while (offers[first].target != mine.target)
        first++;
    WEFT_TRY(weft_agree(context,
                        first == context->rank ? make_code(context, options, module) : WEFT_OK));
    mine.bytes = module->code.bytes;
    WEFT_TRY(weft_host_allgather(context, &mine, sizeof mine, offers));
    for (int root = 0; root < context->ranks; root++)
        if (offers[root].bytes)
            WEFT_TRY(send_code(context, offers, root, &module->code));
    return WEFT_OK;
}

static weft_status load(weft_context *context, weft_module *module)
{
    weft_worker *worker = &context->worker;
    const weft_module_ops *ops = worker->ops->module;
    WEFT_TRY(weft_listings_read(context, &module->code, &module->kernels));
    WEFT_TRY(ops->load(worker, &module->code, &module->library));
    for (int i = 0; i < module->kernels.count; i++)
        WEFT_TRY(ops->bind(worker, module->library, module->kernels.items[i]));
    return WEFT_OK;
}

static weft_status start(weft_context *context, const char *text, const weft_module_options *given,
                         weft_module_options *options, weft_module **module)
{
    WEFT_TRY(weft_options_read(context, "weft_module_options", given, options, sizeof *options));
    if (!text)
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "the text of the kernels is NULL");
    if (options->line < 0)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "the text's first line must not be negative");
    options->file = options->file ? options->file : "kernels";
    options->line = options->line ? options->line : 1;
    WEFT_TRY(weft_host_alloc(context, 1, sizeof **module, module));
    return weft_source_of(context, text, &(*module)->source);
}

/* Collective. Gives the context's module of the same source, or else completes and attaches `made`.
 */
static weft_status finish(weft_context *context, const weft_module_options *options, offer *offers,
                          weft_module *made, weft_module **module)
{
    *module = find_module(context, made->source);
    if (*module)
        return WEFT_OK;
    WEFT_TRY(share_code(context, options, offers, made));
    WEFT_TRY(weft_agree(context, load(context, made)));
    made->attachment = (weft_attachment){context->attachments, destroy};
    context->attachments = &made->attachment;
    *module = made;
    return WEFT_OK;
}

weft_status weft_module_compile(weft_context *context, const char *text,
                                const weft_module_options *options, weft_module **module)
{
    weft_module_options chosen;
    weft_module *made = NULL;
    offer *offers = NULL;
    *module = NULL;
    weft_status own = start(context, text, options, &chosen, &made);
    if (own == WEFT_OK)
        own = weft_host_alloc(context, (size_t)context->ranks, sizeof *offers, &offers);
    weft_status status =
        weft_agree_on(context, own, "the text of their kernels", text ? mix_text(0, text) : 0);
    if (status == WEFT_OK && made && offers)
        status = finish(context, &chosen, offers, made, module);
    free(offers);
    if (*module != made)
        release(context, made);
    return status;
}

static const weft_step_kernel *find_kernel(const weft_module *module, const char *name, bool step)
{
    const weft_loaded_kernel *kernel = name ? weft_catalogue_find(&module->kernels, name) : NULL;
    return kernel && (kernel->listing.kind == WEFT_LISTED_STEP) == step ? &kernel->step : NULL;
}

const weft_kernel *weft_module_kernel(const weft_module *module, const char *name)
{
    const weft_step_kernel *found = find_kernel(module, name, false);
    return found ? &found->kernel : NULL;
}

const weft_step_kernel *weft_module_step_kernel(const weft_module *module, const char *name)
{
    return find_kernel(module, name, true);
}

const char *weft_module_name_at(const weft_module *module, int index)
{
    if (index < 0 || index >= module->kernels.count)
        return NULL;
    return ((const weft_loaded_kernel *)module->kernels.items[index])->name;
}
