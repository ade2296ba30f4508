/* A run's numerics version. It starts as the context's, which a loaded checkpoint has set, and is
 * final once `prepare` has returned. */
#include "lib/run/run.h"

weft_status weft_run_need_numerics(weft_run *run, int version, const char *what)
{
    int present = weft_numerics(run->context);
    if (version > 1 && !run->prepared)
        WEFT_TRY(weft_value_set(run->context, "weft.needs", WEFT_I32, 1, 0, &(int32_t){version}));
    if (version <= present)
        return WEFT_OK;
    if (run->prepared)
        return weft_fail(run->context, WEFT_ERROR_ARGUMENT,
                         "call weft_run_need_numerics from `start` or `prepare`");
    if (run->options.numerics)
        return weft_run_refuse(run, "numerics version %d is needed for %s: leave out --numerics %d",
                               version, what, present);
    if (run->origin == WEFT_RESUMED)
        return weft_run_refuse(run,
                               "numerics version %d is needed for %s, and the run in %s has %d: "
                               "branch with --input CHECKPOINT into another directory",
                               version, what, run->options.output, present);
    WEFT_TRY(weft_set_numerics(run->context, version));
    weft_run_notice(run, "moving from numerics version %d to %d, which is needed for %s", present,
                    version, what);
    WEFT_TRY(weft_parameters_promote(run));
    return weft_record_parameters(run);
}

weft_status weft_numerics_choose(weft_run *run)
{
    int present = weft_numerics(run->context);
    int wanted = run->options.numerics;
    if (wanted && wanted != present) {
        if (wanted < present && weft_record_is_this_model(run))
            WEFT_TRY(weft_parameters_demote(run));
        WEFT_TRY(weft_set_numerics(run->context, wanted));
        if (run->origin == WEFT_RESUMED || run->origin == WEFT_BRANCHED)
            weft_run_notice(run,
                            "moving from numerics version %d to %d: from here on, the bits may "
                            "differ from those of an unbroken run",
                            present, wanted);
    }
    for (int i = 0; i < run->options.assignment_count; i++) {
        const weft_assignment *given = &run->options.assignments[i];
        char what[sizeof given->name + sizeof "--set "];
        snprintf(what, sizeof what, "--set %s", given->name);
        WEFT_TRY(weft_run_need_numerics(run, weft_parameter_numerics(&run->model, given->parameter),
                                        what));
    }
    return WEFT_OK;
}
