/* The CPU back end's table of operations. */
#include "kernels/backend.h"
#include "kernels/balance.h"
#include "kernels/expr.h"

#include "kernels/join.h"
#include "kernels/links.h"
#include "kernels/module.h"
#include "kernels/random.h"
#include "kernels/rows.h"
#include "kernels/scan.h"
#include "kernels/search.h"
#include "kernels/sort.h"
#include "kernels/space.h"
#include "kernels/table.h"
#include "kernels/tally.h"
#include "kernels/trade.h"
#include "kernels/views.h"

const weft_backend weft_cpu_backend = {
    .on_host = true,
    .device = &weft_cpu_device_ops,
    .rows = &weft_cpu_rows_ops,
    .expr = &weft_cpu_expr_ops,
    .table = &weft_cpu_table_ops,
    .space = &weft_cpu_space_ops,
    .balance = &weft_cpu_balance_ops,
    .trade = &weft_cpu_trade_ops,
    .links = &weft_cpu_links_ops,
    .views = &weft_cpu_views_ops,
    .tally = &weft_cpu_tally_ops,
    .random = &weft_cpu_random_ops,
    .sort = &weft_cpu_sort_ops,
    .search = &weft_cpu_search_ops,
    .join = &weft_cpu_join_ops,
    .scan = &weft_cpu_scan_ops,
    .module = &weft_cpu_module_ops,
};
