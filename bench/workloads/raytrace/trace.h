#include "../../harness/portable.h"

typedef struct {
  float x, y, z;
} Vector;

PORTABLE float inner(Vector a, Vector b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

PORTABLE Vector along(Vector from, Vector direction, float distance) {
  Vector to = {from.x + direction.x * distance, from.y + direction.y * distance,
               from.z + direction.z * distance};
  return to;
}

PORTABLE Vector unit(Vector a) {
  float scale = 1 / sqrtf(inner(a, a));
  Vector scaled = {a.x * scale, a.y * scale, a.z * scale};
  return scaled;
}

PORTABLE Vector from_centre(GLOBAL const float *sphere, Vector point) {
  Vector offset = {point.x - sphere[0], point.y - sphere[1], point.z - sphere[2]};
  return offset;
}

// The first sphere that the ray meets, or -1.
PORTABLE int nearest(GLOBAL const float *spheres, int count, Vector origin, Vector ray,
                     float *distance) {
  int found = -1;
  *distance = 1e30F;
  for (int i = 0; i < count; i++) {
    Vector offset = from_centre(spheres + 4 * i, origin);
    float radius = spheres[4 * i + 3], middle = -inner(offset, ray);
    float reach = middle * middle - inner(offset, offset) + radius * radius;
    if (reach < 0) continue;
    float t = middle - sqrtf(reach);
    if (t > 1e-3F && t < *distance) *distance = t, found = i;
  }
  return found;
}

PORTABLE float trace(GLOBAL const float *spheres, int count, int x, int y, int width, int height) {
  Vector sun = {0.48F, 0.6F, -0.64F}, origin = {0, 0, 0};
  Vector ray = {x - 0.5F * width, 0.5F * height - y, 0.9F * width};
  ray = unit(ray);
  float light = 0, weight = 1, distance;
  for (int bounce = 0; bounce < 4; bounce++) {
    int hit = nearest(spheres, count, origin, ray, &distance);
    if (hit < 0) return light + weight * (0.3F + 0.2F * ray.y);
    origin = along(origin, ray, distance);
    Vector normal = unit(from_centre(spheres + 4 * hit, origin));
    float facing = inner(normal, sun);
    if (facing > 0 && nearest(spheres, count, origin, sun, &distance) < 0)
      light += weight * 0.6F * facing;
    ray = along(ray, normal, -2 * inner(ray, normal));
    weight *= 0.5F;
  }
  return light;
}
