/* Fixed-point coordinates: an unsigned integer is a fraction of its axis's span. */
#ifndef WEFT_FRAME_H
#define WEFT_FRAME_H

#include <weft/math.h>

/* The pairs of axes that a tilt joins: the second one's edge leans along the first. */
typedef enum weft_tilt {
    WEFT_XY,
    WEFT_XZ,
    WEFT_YZ
} weft_tilt;

/* A periodic axis spans the box. An open one also spans the reach beyond each face. Coordinates are
 * those of the upright box, from which the slopes lead to the tilted one. */
typedef struct weft_frame {
    double origin[3], span[3], per_span[3];
    double unit[3]; /* the span over 2^bits */
    float per_span_f32[3], unit_f32[3];
    int dimensions, bits;
    unsigned open; /* one bit an axis */
    bool tilted;
    float slope_f32[3];
    double slope[3];  /* by weft_tilt: the tilt over the span of the second axis */
    double height[3]; /* what cells divide: no more than the distance between two faces */
} weft_frame;

/* Turns a vector of the upright box into the tilted one's, and back. */
#define WEFT_LEAN(slope, v)                                                                        \
    do {                                                                                           \
        (v)[0] = weft_fma((slope)[WEFT_XY], (v)[1], weft_fma((slope)[WEFT_XZ], (v)[2], (v)[0]));   \
        (v)[1] = weft_fma((slope)[WEFT_YZ], (v)[2], (v)[1]);                                       \
    } while (0)
#define WEFT_RIGHT(slope, v)                                                                       \
    do {                                                                                           \
        (v)[1] = weft_fma(-(slope)[WEFT_YZ], (v)[2], (v)[1]);                                      \
        (v)[0] = weft_fma(-(slope)[WEFT_XY], (v)[1], weft_fma(-(slope)[WEFT_XZ], (v)[2], (v)[0])); \
    } while (0)

/* An upright coordinate in the box's units. It is below the upper end of the axis. */
WEFT_FUNCTION double weft_frame_decode(const weft_frame *frame, int axis, uint64_t raw)
{
    if (frame->bits == 64)
        raw &= ~(uint64_t)0xfff;
    return weft_fma_f64((double)raw, frame->unit[axis], frame->origin[axis]);
}

/* One coordinate of a point, from all three fixed-point ones. */
WEFT_FUNCTION double weft_frame_position(const weft_frame *frame, int axis, uint64_t x, uint64_t y,
                                         uint64_t z)
{
    double at = weft_frame_decode(frame, axis, axis == 0 ? x : axis == 1 ? y : z);
    if (!frame->tilted || axis == 2)
        return at;
    double up = weft_frame_decode(frame, 2, z) - frame->origin[2];
    if (axis == 1)
        return weft_fma_f64(frame->slope[WEFT_YZ], up, at);
    return weft_fma_f64(frame->slope[WEFT_XY], weft_frame_decode(frame, 1, y) - frame->origin[1],
                        weft_fma_f64(frame->slope[WEFT_XZ], up, at));
}

/* The same for a row of an array of fixed-point positions. */
WEFT_FUNCTION double weft_frame_position_in(const weft_frame *frame, int axis, const void *array,
                                            int64_t row)
{
    uint64_t raw[3] = {0, 0, 0};
    WEFT_UNROLL
    for (int i = 0; i < 3; i++)
        if (i < frame->dimensions && (i == axis || frame->tilted))
            raw[i] = frame->bits == 64 ? ((const uint64_t *)array)[row * frame->dimensions + i]
                                       : ((const uint32_t *)array)[row * frame->dimensions + i];
    return weft_frame_position(frame, axis, raw[0], raw[1], raw[2]);
}

/* One upright coordinate of a point, which has as many as the frame. */
WEFT_FUNCTION double weft_frame_upright(const weft_frame *frame, int axis, const double *point)
{
    if (!frame->tilted || axis == 2)
        return point[axis];
    double up = frame->dimensions == 3 ? point[2] - frame->origin[2] : 0;
    double y = weft_fma_f64(-frame->slope[WEFT_YZ], up, point[1]);
    return axis == 1 ? y
                     : weft_fma_f64(-frame->slope[WEFT_XY], y - frame->origin[1],
                                    weft_fma_f64(-frame->slope[WEFT_XZ], up, point[0]));
}

/* For one axis of such a point: the nearest fixed-point coordinate, and the number of spans taken
 * off to wrap it. False if it is not finite, is beyond an open axis's reach, or is 2^31 spans away.
 */
WEFT_FUNCTION bool weft_frame_encode(const weft_frame *frame, int axis, const double *point,
                                     uint64_t *raw, int32_t *image)
{
    double turns =
        (weft_frame_upright(frame, axis, point) - frame->origin[axis]) / frame->span[axis];
    if (!(weft_abs_f64(turns) < 2147483646.0))
        return false;
    double whole = weft_floor_f64(turns);
    double range = frame->bits == 64 ? 18446744073709551616.0 : 4294967296.0;
    double scaled = weft_rint_f64((turns - whole) * range);
    if (scaled >= range) {
        scaled = 0;
        whole += 1;
    }
    *raw = (uint64_t)scaled;
    *image = (int32_t)whole;
    return whole == 0 || !(frame->open >> axis & 1);
}

#endif
