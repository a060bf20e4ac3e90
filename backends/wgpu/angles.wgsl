const TURN = 6.283185307179586;

// The same angle between -pi and pi, the only range in which WGSL's sin and cos are accurate.
fn principal(angle: vec4f) -> vec4f {
    let rest = fma(round(angle * (1.0 / TURN)), vec4f(-TURN), angle);
    return clamp(rest, vec4f(-TURN / 2.0), vec4f(TURN / 2.0));
}
