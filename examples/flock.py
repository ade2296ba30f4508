# Vicsek's flock: each bird turns to its neighbours' mean heading, give or take some noise.
import weft

KERNELS = """
WEFT_KERNEL(scatter, k) {
    float side = WEFT_PARAMETER(k, "side");
    weft_move(k, side * weft_uniform_f32(weft_draw(k, 0, 0)),
              side * weft_uniform_f32(weft_draw(k, 0, 1)), 0);
    WEFT_FIELD(k, float, "angle")[k->row] = 6.2831853f * weft_uniform_f32(weft_draw(k, 0, 2));
}
WEFT_KERNEL(steer, k) {
    const float *angle = WEFT_OTHER_FIELD(k, float, "angle");
    float x = weft_cos(angle[k->row]), y = weft_sin(angle[k->row]);
    WEFT_FOR_NEIGHBOURS (k, n)
        x += weft_cos(angle[n.row]), y += weft_sin(angle[n.row]);
    float error = WEFT_PARAMETER(k, "noise") * (weft_uniform_f32(weft_draw(k, 1, 0)) - 0.5f);
    WEFT_FIELD(k, float, "next")[k->row] = weft_atan2(y, x) + error;
}
WEFT_KERNEL(fly, k) {
    float angle = WEFT_FIELD(k, float, "angle")[k->row] = WEFT_FIELD(k, float, "next")[k->row];
    weft_move(k, 0.3f * weft_cos(angle), 0.3f * weft_sin(angle), 0);
}"""


class Flock(weft.Model):
    parameters = {"noise": 1.0, "side": 20.0}
    particles, observables = 1000, ["order"]

    def prepare(self, run: weft.Run) -> None:
        self.kernels = weft.Module(run.context, KERNELS)
        self.birds = weft.Table(run.context, "particles", box=weft.Box([run["side"]] * 2))
        self.birds.add("angle", "float32", ghost=True)
        self.birds.add("next", "float32", scratch=True)
        if run.origin == "fresh":
            self.birds.generate(run.particles)
            self.birds.launch(self.kernels.scatter)
        self.sky = weft.Space(self.birds, radius=1)

    def step(self, run: weft.Run) -> None:
        self.sky.update()
        self.birds.launch_neighbours(self.kernels.steer)
        self.birds.launch(self.kernels.fly)

    def observe(self, run: weft.Run) -> dict[str, float]:
        x, y = self.birds.reduce("cos(angle)").sum, self.birds.reduce("sin(angle)").sum
        return {"order": (x * x + y * y) ** 0.5 / self.birds.total}


Flock().main()
