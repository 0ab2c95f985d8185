// Margay's auditor substitutes its own libraries for NVIDIA's, whatever path they are asked for by.
#pragma once

// A path with this in place of a slash is left alone.
#define BASE_REAL_LIBRARY_MARK "/././"
