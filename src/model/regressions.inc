// Written by bench/model/fit.py.
static const regression on_cpu = {0, {0}, {0}};
static const regression on_gpu = {0, {0}, {0}};
