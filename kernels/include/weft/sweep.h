/* The first pass of a neighbour loop. Include <weft/kernel.h>.
 *
 * Most rows in the 27 cells around a row are too far. A sweep compares coarse positions, at three
 * instructions a row, and lists windows of the rows that may be near.
 *
 *   line     three cells along x, or the part of them in one tile: a run of stored rows
 *   sheet    the three lines of one z; a plane has one sheet, and a space three
 *   stretch  the sheets alongside the row's tile, or in the one cell before or after it
 *   window   32 consecutive stored rows from a multiple of 4, with a bit for each that may be near
 *   list     a thread's windows, at most WEFT_WINDOWS of them, and then one that ends it
 *   mark     where a sweep goes on after its list has filled; it is kept in that last window
 *
 * What holds throughout:
 * - No neighbour is left out, and no row is listed twice. The exact test comes later.
 * - Rows are listed by stretch, sheet, line and stored row, wherever a list fills. Stored rows are
 *   in order of cell and id, so the order of a row's neighbours is the same on every rank count.
 * - A listed window has a bit set. So a mask of 0 ends the list, and `top` is then the mark.
 * - Mark 0 is the start, and WEFT_MARK_END the end. weft_sweep_stretch alone returns 0 for "done".
 * - Coarse positions are read 16 at a time, up to 31 beyond a line. The array is padded for that,
 *   and those bits are masked off. */
#ifndef WEFT_SWEEP_H
#define WEFT_SWEEP_H

#include <weft/stage.h>

#if defined(__SSE2__) && !defined(__CUDACC__)
#include <emmintrin.h>
#endif

/* Threads in a block. A kernel of your own that visits neighbours may have no more. */
#ifndef WEFT_BLOCK
#define WEFT_BLOCK 128
#endif

/* A thread lists this many windows before it visits their rows. More would spare crowded rows a
 * second sweep, but on a GPU they take their room from the first-level cache. */
#ifndef WEFT_WINDOWS
#define WEFT_WINDOWS 12
#endif

/* A position in the thread's list. On a GPU it is an address in shared memory, where the lists of a
 * block are interleaved. */
#ifdef __CUDACC__

typedef uint32_t weft_cursor;

WEFT_INLINE uint32_t weft_cursor_step(const weft_thread *k)
{
    return k->staged       ? WEFT_STEP_THREADS * 4
           : k->view_bytes ? WEFT_STEP_THREADS * 8
                           : WEFT_BLOCK * 8;
}

WEFT_INLINE weft_cursor weft_lists(const weft_thread *k)
{
    if (k->view_bytes)
        return (uint32_t)__cvta_generic_to_shared(weft_stage_tables() + 1);
    __shared__ weft_window windows[WEFT_WINDOWS + 1][WEFT_BLOCK];
    return (uint32_t)__cvta_generic_to_shared(windows);
}

WEFT_INLINE weft_cursor weft_list_start(const weft_thread *k)
{
    return weft_lists(k) + threadIdx.x * (k->staged ? 4 : (uint32_t)sizeof(weft_window));
}

WEFT_INLINE bool weft_list_full(const weft_thread *k, weft_cursor at)
{
    return at >=
           weft_lists(k) + (k->staged ? WEFT_STAGED_WINDOWS : WEFT_WINDOWS) * weft_cursor_step(k);
}

WEFT_INLINE void weft_list_put(weft_cursor at, uint32_t top, uint32_t mask)
{
    asm volatile("st.shared.v2.u32 [%0], {%1, %2};" ::"r"(at), "r"(top), "r"(mask));
}

WEFT_INLINE weft_window weft_list_get(weft_cursor at)
{
    weft_window window;
    asm volatile("ld.shared.v2.u32 {%0, %1}, [%2];"
                 : "=r"(window.top), "=r"(window.mask)
                 : "r"(at));
    return window;
}

#else

typedef weft_window *weft_cursor;

WEFT_INLINE uint32_t weft_cursor_step(const weft_thread *k)
{
    (void)k;
    return 1;
}

/* A list of windows, and the neighbours that were found in it. */
typedef struct weft_batch {
    weft_window windows[WEFT_WINDOWS + 1];
    uint32_t count;
    weft_other_row row[32 * WEFT_WINDOWS + WEFT_PAIRS_AT_ONCE];
    weft_real d_and_r2[32 * WEFT_WINDOWS][4];
    /* The first pair draw in a batch is made for all its neighbours at once. */
    bool drawn;
    uint64_t key;
    uint64_t early[32 * WEFT_WINDOWS], late[32 * WEFT_WINDOWS];
} weft_batch;

WEFT_INLINE weft_cursor weft_list_start(const weft_thread *k)
{
    return k->batch->windows;
}

WEFT_INLINE bool weft_list_full(const weft_thread *k, weft_cursor at)
{
    return at == k->batch->windows + WEFT_WINDOWS;
}

WEFT_INLINE void weft_list_put(weft_cursor at, uint32_t top, uint32_t mask)
{
    at->top = top;
    at->mask = mask;
}

WEFT_INLINE weft_window weft_list_get(weft_cursor at)
{
    return *at;
}

#endif

/* 0 for a shift of 32 or more. */
WEFT_INLINE uint32_t weft_shift_down(uint32_t bits, uint32_t by)
{
#ifdef __CUDA_ARCH__
    return __funnelshift_rc(bits, 0, by);
#else
    return by < 32 ? bits >> by : 0;
#endif
}

/* Compares 16 coarse positions with `aim`. Bit 15 - i of the result is set if position i is near.
 */
#if defined(__CUDACC__)

WEFT_INLINE uint32_t weft_sift(const uint32_t *coarse, uint32_t aim, int32_t limit,
                               bool staged = false)
{
    uint32_t mask = 0;
    WEFT_UNROLL
    for (int quarter = 0; quarter < 4; quarter++) {
        uint4 four =
            staged ? ((const uint4 *)coarse)[quarter] : __ldg((const uint4 *)coarse + quarter);
        const uint32_t word[4] = {four.x, four.y, four.z, four.w};
        WEFT_UNROLL
        for (int i = 0; i < 4; i++) {
            int apart = (int)(word[i] - aim);
            mask = __funnelshift_l((uint32_t)__dp4a(apart, apart, -limit), mask, 1);
        }
    }
    return mask;
}

#elif defined(__SSE2__)

/* The squared distances of four positions, last first. */
WEFT_INLINE __m128i weft_sift_four(const uint32_t *coarse, uint32_t aim)
{
    __m128i words = _mm_shuffle_epi32(_mm_load_si128((const __m128i *)coarse), 0x1b);
    __m128i apart = _mm_sub_epi32(words, _mm_set1_epi32((int)aim));
    __m128i odd = _mm_srai_epi16(apart, 8);
    __m128i even = _mm_srai_epi16(_mm_slli_epi16(apart, 8), 8);
    return _mm_add_epi32(_mm_madd_epi16(odd, odd), _mm_madd_epi16(even, even));
}

WEFT_INLINE uint32_t weft_sift(const uint32_t *coarse, uint32_t aim, int32_t limit)
{
    __m128i limits = _mm_set1_epi16((short)limit);
    __m128i late =
        _mm_packs_epi32(weft_sift_four(coarse + 12, aim), weft_sift_four(coarse + 8, aim));
    __m128i early = _mm_packs_epi32(weft_sift_four(coarse + 4, aim), weft_sift_four(coarse, aim));
    return (uint32_t)_mm_movemask_epi8(
        _mm_packs_epi16(_mm_cmplt_epi16(late, limits), _mm_cmplt_epi16(early, limits)));
}

#else

WEFT_INLINE uint32_t weft_sift(const uint32_t *coarse, uint32_t aim, int32_t limit)
{
    uint32_t mask = 0;
    for (int i = 0; i < 16; i++) {
        int32_t squared = 0;
        for (int shift = 0; shift < 32; shift += 8)
            squared += (int8_t)((coarse[i] - aim) >> shift) * (int8_t)((coarse[i] - aim) >> shift);
        mask = mask << 1 | (squared < limit);
    }
    return mask;
}

#endif

WEFT_INLINE void weft_require_neighbours(const weft_thread *k)
{
    const weft_neighbourhood *around = &k->scope->around;
    weft_insist(k, around->tiles != NULL, WEFT_FAULT_NO_PAIRS);
    weft_insist(k, k->view_bytes || !(*k->scope->moved | *around->moved), WEFT_FAULT_STALE);
}

typedef struct weft_range {
    int32_t begin, end;
} weft_range;

/* A row's cell, in the terms of its tile. */
typedef struct weft_home {
    const weft_tile *tile;
    uint32_t x;
    int line; /* as weft_ring_line gives it */
} weft_home;

WEFT_INLINE weft_home weft_home_of(const weft_thread *k, weft_cell_index cell)
{
    int across = (int)(cell % WEFT_TILE_CELLS / WEFT_TILE_X);
    uint32_t y_bits = weft_tile_bits(k->dimensions, 1);
    weft_home home = {
        k->scope->around.tiles + (cell & ~WEFT_CELL_BORDER) / WEFT_TILE_CELLS, cell % WEFT_TILE_X,
        weft_ring_line(k->dimensions, across & ((1 << y_bits) - 1), across >> y_bits)};
    return home;
}

/* The rows of the other table, as indices in WEFT_OTHER_FIELD, in the cell that is dx, dy and dz
 * (each -1, 0 or 1) from the row's own. The 27 ranges never overlap. */
WEFT_INLINE weft_range weft_cell_range(const weft_thread *k, int dx, int dy, int dz)
{
    const weft_neighbourhood *around = &k->scope->around;
    weft_require_neighbours(k);
    weft_insist(k, !k->view_bytes, WEFT_FAULT_UNORDERED);
    weft_home home = weft_home_of(k, around->cell[k->row]);
    int x = (int)home.x + dx;
    weft_stretch stretch = x < 0 ? WEFT_BEFORE : x > home.tile->last ? WEFT_AFTER : WEFT_ALONGSIDE;
    weft_cell_index cell = 0;
    if (k->dimensions == 3 || dz == 0)
        cell = home.tile->first_cell[stretch][home.line + dy + dz * WEFT_RING_WIDTH] +
               (stretch == WEFT_ALONGSIDE ? (uint32_t)x : 0);
    weft_range range = {(int32_t)around->begin[cell] - around->offset,
                        (int32_t)around->begin[cell + 1] - around->offset};
    return range;
}

/* A sweep runs over nine lines of three cells along x (in a plane, three lines), in sheets of equal
 * z. It takes their stretches alongside the row's tile first, and then any before and after it.
 *
 * When the list fills, the window that ends it holds a mark to go on from, so that none of this is
 * kept in registers while the user's code runs. A mark counts the stretch, the sheet and the line
 * in two bits each, and above those the windows of that line that are left, or 0 for all. */
#define WEFT_MARK_SHEET 4U
#define WEFT_MARK_STRETCH 16U
#define WEFT_MARK_WINDOW 64U
#define WEFT_MARK_END (WEFT_STRETCHES * WEFT_MARK_STRETCH)

/* The thread's row, for no mark names a line 3. The compiler cannot tell, and so does not load what
 * follows from the row early, to hold it in registers through other work. */
WEFT_INLINE weft_own_row weft_row_at(const weft_thread *k, uint32_t mark)
{
    return (uint32_t)k->row + (mark & mark >> 1 & 1);
}

typedef struct weft_sweep {
    weft_cursor cursor;
    uint32_t left; /* windows, of the line in which the list filled */
} weft_sweep;

typedef struct weft_line {
    weft_stored_row begin, end;
} weft_line;

/* Leaves out the row itself, which only a `central` line can hold. */
WEFT_INLINE void weft_sweep_keep(const weft_thread *k, weft_sweep *sweep, weft_stored_row base,
                                 uint32_t mask, bool central)
{
    const weft_neighbourhood *around = &k->scope->around;
    if (central)
        mask &= ~weft_shift_down(0x80000000U, (uint32_t)k->row + around->self_offset - base);
    weft_list_put(sweep->cursor, base + (uint32_t)(31 - around->offset), mask);
    if (mask)
        sweep->cursor += weft_cursor_step(k);
}

/* False if the list fills first. */
WEFT_INLINE bool weft_sweep_line(const weft_thread *k, weft_sweep *sweep, weft_line line,
                                 uint32_t aim, bool central)
{
    const uint32_t *coarse = k->scope->around.coarse;
    int32_t limit = k->scope->around.grid.coarse_limit;
    if (weft_list_full(k, sweep->cursor))
        return false;
    weft_stored_row base = line.begin & ~3U;
    uint32_t mask = weft_sift(coarse + base, aim, limit) << 16 & ~0U >> (line.begin & 3);
    WEFT_NO_UNROLL
    while (line.end - base > 16) {
        mask |= weft_sift(coarse + base + 16, aim, limit);
        if (line.end - base <= 32)
            break;
        weft_sweep_keep(k, sweep, base, mask, central);
        base += 32;
        if (weft_list_full(k, sweep->cursor)) {
            sweep->left = (line.end - base + 31) / 32;
            return false;
        }
        mask = weft_sift(coarse + base, aim, limit) << 16;
    }
    weft_sweep_keep(k, sweep, base, mask & ~weft_shift_down(~0U, line.end - base), central);
    return true;
}

/* What is left of line i of the mark's sheet. */
WEFT_INLINE weft_line weft_line_from(weft_line line, uint32_t i, uint32_t mark)
{
    weft_stored_row base = line.begin & ~3U;
    uint32_t left = mark / WEFT_MARK_WINDOW;
    uint32_t resumed = left ? base + ((line.end - base + 31) / 32 - left) * 32 : line.begin;
    uint32_t at = mark % WEFT_MARK_SHEET;
    line.begin = i < at ? line.end : i > at ? line.begin : resumed;
    return line;
}

/* Sweeps `width` cells from `x` on, in each line of the mark's stretch. `aim` is the row's coarse
 * position in their terms. Returns the mark at which the list filled, or 0. */
WEFT_INLINE uint32_t weft_sweep_stretch(const weft_thread *k, weft_sweep *sweep, weft_home home,
                                        uint32_t x, uint32_t width, uint32_t aim, uint32_t mark)
{
    const weft_neighbourhood *around = &k->scope->around;
    const int reach = k->dimensions == 3;
    int dz = (int)(mark / WEFT_MARK_SHEET % 4) - reach;
    const weft_cell_index *first_cell =
        &home.tile->first_cell[mark / WEFT_MARK_STRETCH % 4][home.line + dz * WEFT_RING_WIDTH];
    aim -= (uint32_t)dz * around->grid.sheet_step;
    WEFT_NO_UNROLL
    do {
        weft_line lines[3];
        /* The three ranges are asked for before any is needed. */
        WEFT_UNROLL
        for (int i = 0; i < 3; i++) {
            lines[i].begin = around->begin[first_cell[i - 1] + x];
            lines[i].end = around->begin[first_cell[i - 1] + x + width];
        }
        if (__builtin_expect(mark & ~(WEFT_MARK_WINDOW - WEFT_MARK_SHEET), 0)) {
            WEFT_UNROLL
            for (uint32_t i = 0; i < 3; i++)
                lines[i] = weft_line_from(lines[i], i, mark);
            mark &= WEFT_MARK_WINDOW - WEFT_MARK_SHEET;
        }
        WEFT_UNROLL
        for (uint32_t i = 0; i < 3; i++)
            if (!weft_sweep_line(k, sweep, lines[i], aim - (i - 1) * around->grid.line_step,
                                 i == 1))
                return mark + i + sweep->left * WEFT_MARK_WINDOW;
        first_cell += WEFT_RING_WIDTH;
        aim -= around->grid.sheet_step;
        mark += WEFT_MARK_SHEET;
    } while (reach && mark % WEFT_MARK_STRETCH < 3 * WEFT_MARK_SHEET);
    return 0;
}

/* Lists windows from a mark on, and returns the next mark. */
WEFT_INLINE uint32_t weft_sweep_from(const weft_thread *k, weft_sweep *sweep, uint32_t mark)
{
    const weft_neighbourhood *around = &k->scope->around;
    weft_own_row row = weft_row_at(k, mark);
    weft_home home = weft_home_of(k, around->cell[row]);
    uint32_t coarse = around->own_coarse[row] - WEFT_COARSE_GUARD;
    bool lower = home.x == 0;
    bool upper = home.x == home.tile->last;
    WEFT_NO_UNROLL
    do {
        uint32_t stretch = mark / WEFT_MARK_STRETCH % 4;
        bool alongside = stretch == WEFT_ALONGSIDE;
        uint32_t cells_away = alongside                ? 0
                              : stretch == WEFT_BEFORE ? home.tile->before + 1U
                                                       : ~home.x;
        mark = weft_sweep_stretch(k, sweep, home, alongside ? home.x - !lower : 0,
                                  alongside ? 3U - lower - upper : 1,
                                  coarse + (cells_away * around->grid.units[0] << 24), mark);
        if (mark)
            return mark;
        mark = alongside && lower               ? WEFT_BEFORE * WEFT_MARK_STRETCH
               : stretch != WEFT_AFTER && upper ? WEFT_AFTER * WEFT_MARK_STRETCH
                                                : WEFT_MARK_END;
    } while (mark != WEFT_MARK_END);
    return mark;
}

#ifdef __CUDACC__

/* On a stage, a mark has the line, counted from 1, above the staged row to go on from. */
#define WEFT_STAGED_MARK_LINE 4096U

WEFT_INLINE void weft_staged_put(weft_cursor at, uint32_t word)
{
    asm volatile("st.shared.u32 [%0], %1;" ::"r"(at), "r"(word));
}

WEFT_INLINE uint32_t weft_staged_get(weft_cursor at)
{
    uint32_t word;
    asm volatile("ld.shared.u32 %0, [%1];" : "=r"(word) : "r"(at));
    return word;
}

/* Lists what is near in a window of one of the nine lines. */
WEFT_INLINE void weft_staged_keep(const weft_thread *k, weft_cursor *cursor, uint32_t window,
                                  uint32_t line, bool central)
{
    const weft_grid *grid = &k->scope->around.grid;
    uint32_t base = (window & 0xfffc) - 28;
    uint32_t aim = k->coarse - WEFT_COARSE_GUARD - (line % 3 - 1) * grid->line_step -
                   (line / 3 - (k->dimensions == 3)) * grid->sheet_step;
    uint32_t near = weft_sift(weft_staged_coarse(k) + base, aim, grid->coarse_limit, true);
    if (central)
        near &= ~weft_shift_down(0x8000U, k->self - base);
    window =
        (window & ((near << 16) + 0xffff)) | 3; /* a bit's row is the low half less its place */
    weft_staged_put(*cursor, window);
    if (window > 0xffff)
        *cursor += weft_cursor_step(k);
}

/* The middle cell of a line. */
WEFT_INLINE uint32_t weft_staged_cell(const weft_thread *k, uint32_t line)
{
    uint32_t across = line % 3 - 1 + (line / 3 - (k->dimensions == 3)) * WEFT_RING_WIDTH;
    return k->home + across * (weft_step_scope_of(k)->part_width + 2);
}

/* Like weft_sweep_from, but also ends the list. The first window of every line comes first: those
 * always fit in the list, and most lines have no other. */
WEFT_INLINE void weft_staged_sweep(const weft_thread *k, uint32_t mark)
{
    const weft_stage *stage = weft_stage_tables();
    const uint32_t lines = k->dimensions == 3 ? 9 : 3;
    weft_cursor cursor = weft_list_start(k);
    uint32_t unfinished = 0; /* a bit for each line, with the last on top */
    if (mark) {
        unfinished = ~0U << (mark / WEFT_STAGED_MARK_LINE + 31 - lines);
    } else {
        WEFT_UNROLL
        for (uint32_t line = 0; line < lines; line++) {
            uint32_t window = stage->line[weft_staged_cell(k, line)];
            unfinished = __funnelshift_r(unfinished, window, 1);
            weft_staged_keep(k, &cursor, window, line, line == lines / 2);
        }
    }
    for (; unfinished; unfinished &= unfinished - 1) {
        uint32_t line = __ffs((int)unfinished) + lines - 33, cell = weft_staged_cell(k, line);
        int line_mark = (int)((line + 1) * WEFT_STAGED_MARK_LINE);
        uint32_t base = max((stage->begin[cell - 1] & ~3) + 16, (int)mark - line_mark);
        WEFT_NO_UNROLL
        for (uint32_t end = stage->begin[cell + 2]; base < end; base += 16) {
            if (weft_list_full(k, cursor))
                return weft_staged_put(cursor, line_mark + base);
            weft_staged_keep(k, &cursor, weft_staged_window(base, end), line, true);
        }
    }
    weft_staged_put(cursor, WEFT_MARK_END);
}

#endif

#endif
