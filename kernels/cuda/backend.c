/* The CUDA back end's table of operations. */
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

const weft_backend weft_cuda_backend = {
    .on_host = false,
    .device = &weft_cuda_device_ops,
    .rows = &weft_cuda_rows_ops,
    .expr = &weft_cuda_expr_ops,
    .table = &weft_cuda_table_ops,
    .space = &weft_cuda_space_ops,
    .balance = &weft_cuda_balance_ops,
    .trade = &weft_cuda_trade_ops,
    .links = &weft_cuda_links_ops,
    .views = &weft_cuda_views_ops,
    .tally = &weft_cuda_tally_ops,
    .random = &weft_cuda_random_ops,
    .sort = &weft_cuda_sort_ops,
    .search = &weft_cuda_search_ops,
    .join = &weft_cuda_join_ops,
    .scan = &weft_cuda_scan_ops,
    .module = &weft_cuda_module_ops,
};
