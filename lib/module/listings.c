/* Finding the kernels of compiled code among its ELF symbols: see <weft/listing.h>. Beyond its
 * header, the image is trusted, as the loader will trust it. */
#include "lib/module/module.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

static Elf64_Shdr section_at(const char *image, size_t index)
{
    Elf64_Shdr section;
    memcpy(&section, image + ((const Elf64_Ehdr *)image)->e_shoff + index * sizeof section,
           sizeof section);
    return section;
}

static weft_status add_kernel(weft_context *context, const char *name, const void *listing,
                              weft_catalogue *kernels)
{
    weft_loaded_kernel *kernel;
    WEFT_TRY(weft_host_alloc(context, 1, sizeof *kernel + strlen(name) + 1, &kernel));
    kernel->name = memcpy(kernel + 1, name, strlen(name) + 1);
    memcpy(&kernel->listing, listing, sizeof kernel->listing);
    kernel->step = (weft_step_kernel){.kernel = {.layout = WEFT_SCOPE_LAYOUT, .name = kernel->name},
                                      .bits = (int)kernel->listing.bits,
                                      .shown_offset = kernel->listing.shown_offset,
                                      .shown_bytes = kernel->listing.shown_bytes};
    weft_status status = weft_catalogue_insert(context, kernels, kernel);
    if (status != WEFT_OK)
        free(kernel);
    return status;
}

static weft_status read_symbols(weft_context *context, const char *image, Elf64_Shdr symbols,
                                weft_catalogue *kernels)
{
    const size_t prefix = strlen(WEFT_LISTING_PREFIX);
    const char *names = image + section_at(image, symbols.sh_link).sh_offset;
    for (size_t at = 0; at < symbols.sh_size; at += sizeof(Elf64_Sym)) {
        Elf64_Sym symbol;
        memcpy(&symbol, image + symbols.sh_offset + at, sizeof symbol);
        const char *name = names + symbol.st_name;
        if (strncmp(name, WEFT_LISTING_PREFIX, prefix) != 0 ||
            symbol.st_size < sizeof(weft_listing))
            continue;
        Elf64_Shdr home = section_at(image, symbol.st_shndx);
        WEFT_TRY(add_kernel(context, name + prefix,
                            image + home.sh_offset + (symbol.st_value - home.sh_addr), kernels));
    }
    return WEFT_OK;
}

weft_status weft_listings_read(weft_context *context, const weft_block *code,
                               weft_catalogue *kernels)
{
    const Elf64_Ehdr *header = code->data;
    if (code->bytes < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) > code->bytes)
        return weft_fail(context, WEFT_ERROR_UNAVAILABLE, "the compiler made no 64-bit ELF code");
    for (size_t i = 0; i < header->e_shnum; i++) {
        Elf64_Shdr section = section_at(code->data, i);
        if (section.sh_type == (header->e_type == ET_DYN ? SHT_DYNSYM : SHT_SYMTAB))
            return read_symbols(context, code->data, section, kernels);
    }
    return WEFT_OK;
}
