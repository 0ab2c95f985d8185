#include "../../harness/portable.h"

// The normal distribution function, by a fifth-degree approximation.
PORTABLE float normal_below(float d) {
  float k = 1 / (1 + 0.2316419F * fabsf(d));
  float series =
      k * (0.31938153F +
           k * (-0.356563782F + k * (1.781477937F + k * (-1.821255978F + k * 1.330274429F))));
  float tail = 0.39894228F * expf(-0.5F * d * d) * series;
  return d > 0 ? 1 - tail : tail;
}

PORTABLE void price_option(float spot, float strike, float years, GLOBAL float *call,
                           GLOBAL float *put) {
  const float rate = 0.02F, volatility = 0.3F;
  float spread = volatility * sqrtf(years);
  float d = (logf(spot / strike) + (rate + 0.5F * volatility * volatility) * years) / spread;
  float delta = normal_below(d), exercised = normal_below(d - spread);
  float discounted = strike * expf(-rate * years);
  *call = spot * delta - discounted * exercised;
  *put = discounted * (1 - exercised) - spot * (1 - delta);
}
