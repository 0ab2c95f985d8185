// From a grey picture to its edges. Each function takes width × height bytes, row after row.
#pragma once

// Spreads the greys so that each is about as common as any other.
void edges_equalise(int width, int height, unsigned char *grey);

// Sets to 1 the pixels where the slope is steep, and steeper than on either side; the others to 0.
void edges_find(int width, int height, const unsigned char *grey, unsigned char *edges);
