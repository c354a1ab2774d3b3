#version 300 es
precision highp float;
precision highp int;

uniform highp sampler2D tile;
uniform vec2 cells;     // The tile's columns and rows.
uniform vec2 corner;    // Its top left, in pixels from the bottom left.
uniform vec2 cellSize;  // In pixels.
uniform ivec2 reach;    // How many cells a pixel searches for one that is not finite.
uniform vec2 range;
uniform vec3 ramp[5];
uniform vec3 special[3];  // NaN, +Inf and -Inf.

out vec4 colour;

float valueAt(ivec2 cell) {
  return texelFetch(tile, ivec2(cell.x >> 2, cell.y), 0)[cell.x & 3];
}

// An index into `special`, or -1. It reads bits, since a driver may assume that isnan() is false.
int kindOf(float value) {
  uint bits = floatBitsToUint(value);
  if ((bits & 0x7f800000u) != 0x7f800000u) return -1;
  return (bits & 0x007fffffu) != 0u ? 0 : 1 + int(bits >> 31);
}

void main() {
  vec2 place = vec2(gl_FragCoord.x - corner.x, corner.y - gl_FragCoord.y) / cellSize;
  if (any(lessThan(place, vec2(0.0))) || any(greaterThanEqual(place, cells))) discard;
  ivec2 cell = ivec2(place);
  for (int y = 0; y < reach.y; y++) {
    for (int x = 0; x < reach.x; x++) {
      int kind = kindOf(valueAt(clamp(cell + ivec2(x, y) - reach / 2, ivec2(0), ivec2(cells) - 1)));
      if (kind < 0) continue;
      colour = vec4(special[kind], 1.0);
      return;
    }
  }
  float value = valueAt(cell);
  float at = 4.0 * clamp((value - range.x) / (range.y - range.x), 0.0, 1.0);
  int stop = min(int(at), 3);
  bool empty = value < -2e38;
  colour = empty ? vec4(0.0) : vec4(mix(ramp[stop], ramp[stop + 1], at - float(stop)), 1.0);
}
