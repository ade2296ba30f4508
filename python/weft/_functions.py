"""The result and argument types of the C functions that are used. A test holds them to the headers.

The names lack their "weft_". A status is an int.
"""

from __future__ import annotations

from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int64, c_uint, c_uint64, c_void_p
from typing import Any

from . import _structs as c

P, S, D, B = c_void_p, c_char_p, c_double, c_bool
I32, U32, I64, U64 = c_int, c_uint, c_int64, c_uint64


class Comm:
    """An MPI_Comm, which is a pointer or an int: the caller gives the right ctypes object."""

    @staticmethod
    def from_param(value: Any) -> Any:
        return value


SIGNATURES: dict[str, tuple[Any, ...]] = {
    # context.h
    "version": (S,),
    "build_summary": (S,),
    "mpi_init": (None, P, P),
    "context_create": (I32, Comm, P, P),
    "context_destroy": (None, P),
    "context_describe": (POINTER(c.context_info), P),
    "rank": (I32, P),
    "ranks": (I32, P),
    "comm": (P, P),
    "stream": (P, P),
    "error": (S, P),
    "fail": (I32, P, I32, S, S),
    "agree": (I32, P, I32),
    "require_same": (I32, P, S, P, U64),
    "sync": (I32, P),
    "alloc": (I32, P, U64, P),
    "free": (None, P, P),
    "upload": (I32, P, P, P, U64),
    "download": (I32, P, P, P, U64),
    # table.h
    "table_open": (I32, P, S, P, P),
    "table_destroy": (None, P),
    "table_at": (P, P, I32),
    "table_name": (S, P),
    "table_rows": (I64, P),
    "table_total": (I64, P),
    "table_first": (I32, P, P),
    "table_add": (I32, P, S, I32, I32, U32),
    "table_attach": (I32, P, S, I32, I32, P, I64),
    "table_detach": (I32, P, S, B, P),
    "detached_free": (None, P),
    "table_remove": (I32, P, S),
    "table_field": (POINTER(c.field), P, S),
    "table_field_at": (POINTER(c.field), P, I32),
    "table_add_position": (I32, P, P),
    "table_box_2": (POINTER(c.box), P),
    "table_reshape": (I32, P, P),
    "table_resize": (I32, P, I64),
    "table_generate": (I32, P, I64),
    "table_rebalance": (I32, P),
    "table_read": (I32, P, S, I32, I64, I64, P),
    "table_write": (I32, P, S, I32, I64, I64, P),
    "table_check_ids": (I32, P),
    "table_allow_turnover": (I32, P),
    "table_turnover": (I32, P, P, P),
    # values.h
    "set_seed": (None, P, U64),
    "set_step": (I32, P, I64),
    "set_numerics": (I32, P, I32),
    "seed": (U64, P),
    "step": (I64, P),
    "numerics": (I32, P),
    "value_set": (I32, P, S, I32, I32, U32, P),
    "value_find": (POINTER(c.value), P, S),
    "value_at": (POINTER(c.value), P, I32),
    "tally_add": (I32, P, S),
    "tally_add_bins": (I32, P, S, I32, I64, D),
    "tallies_take": (I32, P, P, I32),
    "digest": (I32, P, P),
    # space.h
    "space_create": (I32, P, P, P),
    "space_add": (I32, P, P),
    "space_destroy": (None, P),
    "space_update": (I32, P),
    "space_show": (I32, P, P),
    "space_advance": (I32, P),
    "space_refresh": (I32, P, S),
    "space_weigh": (I32, P, S),
    "space_describe": (POINTER(c.space_info), P),
    # links.h
    "links_add": (I32, P, S, P),
    "links_add_field": (I32, P, S, S, I32, I32),
    "links_from_list": (I32, P, S, P),
    "links_to_list": (I32, P, S, P),
    # module.h and launch.h
    "module_compile": (I32, P, S, P, P),
    "module_kernel": (P, P, S),
    "module_step_kernel": (P, P, S),
    "module_name_at": (S, P, I32),
    "launch": (I32, P, P),
    "launch_neighbours": (I32, P, P, P),
    "launch_step": (I32, P, P, P),
    "launch_steps": (I32, P, P, I64),
    # sort.h and search.h
    "sort_local": (I32, P, P, P, P),
    "sort": (I32, P, P, P, P, I64, P),
    "table_sort": (I32, P, S),
    "table_sort_by": (I32, P, P),
    "search_create": (I32, P, P, P, P),
    "search_destroy": (None, P),
    "search_query": (I32, P, I32, P, I64, P),
    "search_shared": (I32, P, I32, P, I64, P),
    "search_dense": (I32, P, I32, I64, I64, P),
    # expr.h and scan.h
    "expr_parse": (P, P, S),
    "expr_type": (I32, P, P, P),
    "expr_transform": (I32, P, P, P),
    "expr_evaluate": (I32, P, P, I32, P),
    "expr_select": (I32, P, P, P, P),
    "expr_filter": (I32, P, P),
    "expr_sort": (I32, P, P),
    "expr_reduce": (I32, P, P, P),
    "expr_reduce_where": (I32, P, P, P, P),
    "expr_map": (I32, P, P, I64, I32, P, c.expr_array),
    "expr_scan": (I32, P, P, S, S, P),
    "expr_repeat": (I32, P, P),
    "expr_bear": (I32, P, P, P),
    "table_append": (I32, P, I64),
    # join.h
    "join_create": (I32, P, P, P, P, P),
    "join_destroy": (None, P),
    "join_reduce": (I32, P, I32, P, S),
    "join_reduce_where": (I32, P, I32, P, P, S),
    "join_fetch": (I32, P, I32, P, P),
    # random.h
    "streams_open": (I32, P, S, U64, I64, P),
    "streams_jump": (I32, P, U64, I32),
    "streams_deal": (I32, P, I64),
    "streams_match": (I32, P, P),
    "random_fill": (I32, P, P, I32, I32, I64, P),
    "random_fill_field": (I32, P, P, P, S),
    # checkpoint.h
    "checkpoint_save": (I32, P, S),
    "snapshot_save": (I32, P, S, P),
    "checkpoint_load": (I32, P, S, P),
    "series_open": (I32, P, S, P, P),
    "series_close": (I32, P),
    "series_resume": (I32, P, P),
    "series_checkpoint": (I32, P),
    "series_snapshot": (I32, P, P, P),
    "series_poll": (I32, P),
    "series_wait": (I32, P),
    "series_describe": (POINTER(c.series_info), P),
    # file.h and lammps.h
    "file_open": (I32, P, S, P),
    "file_close": (None, P),
    "file_verify": (I32, P),
    "file_describe": (POINTER(c.file_info), P),
    "file_table_at": (POINTER(c.file_table), P, I32),
    "file_table_find": (POINTER(c.file_table), P, S),
    "file_field_at": (POINTER(c.file_field), P, I32),
    "file_field_find": (POINTER(c.file_field), P, S),
    "file_read": (I32, P, P, I32, I64, I64, P),
    "lammps_read": (I32, P, S, P, P),
    "run_read_lammps": (I32, P, P, P),
    # timers.h
    "timers_start": (I32, P, P),
    "timers_read": (I32, P, P),
    # run.h
    "run_model": (I32, P, Comm, I32, P, P, P),
    "run_context": (P, P),
    "run_origin": (I32, P),
    "run_input": (S, P),
    "run_particles": (I64, P),
    "run_number": (D, P, S),
    "run_text": (S, P, S),
    "run_given": (B, P, S),
    "run_due": (B, P),
    "run_horizon": (I64, P),
    "run_set_time_step": (I32, P, D),
    "run_time": (D, P),
    "run_snapshot": (I32, P),
    "run_add_observable": (I32, P, S),
    "run_add_array": (I32, P, S, I32, P, P),
    "run_finish": (I32, P),
    "run_stop": (None, P),
    "run_need_numerics": (I32, P, I32, S),
    "run_refuse": (I32, P, S, S),
    "run_notice": (None, P, S, S),
}
