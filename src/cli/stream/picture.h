// Saves a graph in Graphviz's language, or as the picture that its name asks for.
#pragma once

#include "base/diag.h"

bool cli_save_graph(const char *path, const char *text, diag *error);
