"""The bundled dpd's default fluid, as one step kernel that is launched in batches.

A step leaves the particles at their new positions with half-step velocities. It owes the forces
there, and the half-kick by them. The next step's kernel pays that before its own kick and drift,
unless `settle` has. The roundings are the same either way.
"""

import math

import numpy as np

import weft

KERNELS = """
#define WEFT_BLOCKS_AT_ONCE 10
#include <weft/kernel.h>

typedef struct bead {
    weft_token token;
    float velocity[3];
} bead;

WEFT_INLINE void find_force(weft_thread *k, const bead *own, float force[3])
{
    float a = WEFT_PARAMETER(k, "a"), gamma = WEFT_PARAMETER(k, "gamma");
    float noise = WEFT_VALUE(k, float, "noise");
    weft_fixed_sum pairs = weft_sum_within(WEFT_VALUE(k, float, "force_range"));
    WEFT_FOR_NEIGHBOURS (k, n) {
        const bead other = WEFT_SEEN(k, bead, n.row);
        const float *v = own->velocity, *u = other.velocity;
        float per_r = weft_rsqrt(n.r2), w = weft_fma(-n.r2, per_r, 1.0f);
        float parting = weft_fma(n.d[1], u[1] - v[1], n.d[2] * (u[2] - v[2]));
        parting = weft_fma(n.d[0], u[0] - v[0], parting) * per_r;
        /* Odd integers are symmetric about zero. */
        float xi = (float)(int32_t)(weft_pair_bits(own->token, other.token, 0) | 1);
        float push = weft_fma(-gamma * w, parting, weft_fma(noise, xi, a));
        weft_sum_add_vector(&pairs, -push * (w * per_r), n.d);
    }
    weft_sum_vector(k, &pairs, force);
}

WEFT_INLINE void kick(weft_thread *k, const float from[3], const float force[3], int halves,
                      bool drift)
{
    float dt = WEFT_PARAMETER(k, "dt"), v[3];
    WEFT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        v[axis] = from[axis];
        for (int half = 0; half < halves; half++)
            v[axis] = weft_fma(0.5f * dt, force[axis], v[axis]);
    }
    if (drift)
        weft_move(k, dt * v[0], dt * v[1], dt * v[2]);
    WEFT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        WEFT_VECTORS(k, float, 3, "velocity")[k->row][axis] = v[axis];
}

WEFT_STEP_KERNEL(step, k, bead)
{
    const bead own = WEFT_SEEN(k, bead, k->row);
    float force[3];
    find_force(k, &own, force);
    kick(k, own.velocity, force, 2, true);
}

WEFT_STEP_KERNEL(store_force, k, bead)
{
    const bead own = WEFT_SEEN(k, bead, k->row);
    find_force(k, &own, WEFT_VECTORS(k, float, 3, "force")[k->row]);
}

WEFT_KERNEL(half_kick, k)
{
    kick(k, WEFT_VECTORS(k, float, 3, "velocity")[k->row],
         WEFT_VECTORS(k, float, 3, "force")[k->row], 1, false);
}

WEFT_KERNEL(half_kick_and_drift, k)
{
    kick(k, WEFT_VECTORS(k, float, 3, "velocity")[k->row],
         WEFT_VECTORS(k, float, 3, "force")[k->row], 1, true);
}

/* Each pair is met from both sides, so both of its sums come out doubled, as does the kinetic. */
WEFT_STEP_KERNEL(measure, k, bead)
{
    float a = WEFT_PARAMETER(k, "a"), totals[3];
    weft_fixed_sum sum = weft_sum_within(a + 1);
    WEFT_FOR_NEIGHBOURS (k, n) {
        float r = n.r2 * weft_rsqrt(n.r2);
        const float parts[3] = {0.5f * (1 - r), r, 0};
        weft_sum_add_vector(&sum, a * (1 - r), parts);
    }
    weft_sum_vector(k, &sum, totals);
    const float *v = WEFT_VECTORS(k, float, 3, "velocity")[k->row];
    double x = (double)v[0], y = (double)v[1], z = (double)v[2];
    WEFT_SUM(k, "kinetic", x * x + y * y + z * z);
    WEFT_SUM(k, "potential", totals[0]);
    WEFT_SUM(k, "virial", totals[1]);
}
"""


class Fluid(weft.Model):
    """dissipative particle dynamics of a simple fluid"""

    parameters = {
        "a": weft.Parameter(25.0, "[0, 1e6]", "the repulsion between two particles at one point"),
        "gamma": weft.Parameter(4.5, "[0, 1e6]", "the friction"),
        "kT": weft.Parameter(1.0, "(0, 1e6]", "the thermostat's temperature"),
        "dt": weft.Parameter(0.01, "[1e-6, 1]", "the time step"),
        "density": weft.Parameter(3.0, "(0, inf)", "particles per unit volume, at the start"),
    }
    observables = ["temperature", "potential_energy", "pressure"]
    particles = 3000

    def start(self, run: weft.Run) -> None:
        context, total = run.context, run.particles
        side = weft.map_arrays(context, "cbrt(_1)", [total / run["density"]])[0]
        if side < 2:
            raise weft.UsageError("the box would be under two cutoffs wide: use more particles")
        beads = weft.Table(context, "particles", box=weft.Box([side] * 3))
        beads.add("velocity", np.float32, 3, ghost=True)
        beads.generate(total)
        streams = weft.Streams(context, total)
        streams.fill_field(beads, "position", "bits")
        streams.fill_field(beads, "velocity", "normal", scale=math.sqrt(run["kT"]))
        streams.table.close()
        for axis in range(3):
            drift = beads.reduce(f"velocity[{axis}]").sum / total
            context.values.set("drift", drift, np.float32, scratch=True)
            beads.transform(f"velocity[{axis}] -= drift")

    def prepare(self, run: weft.Run) -> None:
        context = run.context
        self.kernels = weft.Module(context, KERNELS)
        self.tallies = [weft.Tally(context, name) for name in ("kinetic", "potential", "virial")]
        a, gamma, kT, dt = run["a"], run["gamma"], run["kT"], run["dt"]
        noise = math.sqrt(3 * (2 * gamma * kT / dt))  # the largest random force
        closing = min(32 * math.sqrt(kT + a), 1 / dt)  # far more than any pair's speed
        context.values.set("noise", noise / 2**31, np.float32, scratch=True)
        strongest = 1.25 * (a + noise + gamma * closing)
        context.values.set("force_range", max(strongest, 1e-19), np.float32, scratch=True)
        run.set_time_step(dt)

        self.beads = weft.Table(context, "particles")
        self.beads.add("velocity", np.float32, 3, ghost=True)
        self.beads.add("force", np.float32, 3)
        self.space = weft.Space(self.beads, radius=1)
        self.space.show(self.beads, weft.TOKEN, "velocity")
        self.space.update()
        # A checkpoint's forces came from half-step velocities, so they cannot be found again.
        if run.origin in ("fresh", "imported"):
            self.beads.launch_step(self.kernels.store_force)
        self.beads.add("force", np.float32, 3, recomputed=True)
        self.kick_owed = False

    def step(self, run: weft.Run) -> None:
        if self.kick_owed:
            self.space.launch_steps(self.kernels.step, last=run.horizon)
        else:
            self.beads.launch(self.kernels.half_kick_and_drift)
            self.space.advance()
        self.kick_owed = True

    def settle(self, run: weft.Run) -> None:
        if self.kick_owed:
            self.space.update()
            self.beads.launch_step(self.kernels.store_force)
            self.beads.launch(self.kernels.half_kick)
        self.kick_owed = False

    def observe(self, run: weft.Run) -> dict[str, float]:
        self.beads.launch_step(self.kernels.measure)
        kinetic, potential, virial = (totals.sum for totals in weft.take(*self.tallies))
        box, count = self.beads.box, self.beads.total
        assert box is not None
        volume = float(np.prod(np.subtract(box.upper, box.lower)))
        return {
            "temperature": kinetic / (3 * count - 3),
            "potential_energy": potential / 2 / count,
            "pressure": (kinetic + virial / 2) / (3 * volume),
        }


if __name__ == "__main__":
    Fluid().main()
