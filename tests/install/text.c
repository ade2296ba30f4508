/* A model whose kernel is text. */
#include <weft.h>

static const char text[] =
    "WEFT_KERNEL(walk, k)\n"
    "{\n"
    "    WEFT_FIELD(k, float, \"x\")[k->row] += weft_normal_f32(weft_draw(k, 0, 0));\n"
    "}\n";
static weft_table *walkers;
static weft_module *module;

static weft_status prepare(weft_run *run)
{
    WEFT_TRY(weft_module_compile(weft_run_context(run), text, NULL, &module));
    WEFT_TRY(weft_table_open(weft_run_context(run), "walkers", NULL, &walkers));
    WEFT_TRY(weft_table_add(walkers, "x", WEFT_F32, 1, 0));
    return weft_run_origin(run) == WEFT_FRESH ? weft_table_generate(walkers, 20) : WEFT_OK;
}

static weft_status step(weft_run *run)
{
    (void)run;
    return weft_launch(walkers, weft_module_kernel(module, "walk"));
}

int main(int argc, char **argv)
{
    const weft_model model = {
        .size = sizeof model, .name = "walk", .prepare = prepare, .step = step};
    return weft_main(&model, argc, argv);
}
