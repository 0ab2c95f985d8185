// Written by bench/model/fit.py.
// 7 components; median error 47% on a case that is left out.
static const regression on_cpu = {
    -0.0377,
    {-2.0873, -1.9277, -1.5458, -1.8960, -2.5696, -1.6801, -2.6504},
    {0.2307, 0.4999, 0.2417, 0.2284, 0.4383, 0.2472, 0.2543}};
// 7 components; median error 16% on a case that is left out.
static const regression on_gpu = {
    -0.0345,
    {-1.6379, -1.7836, -2.4235, -1.6116, -1.9845, -2.4791, -1.7905},
    {-0.0214, 0.0025, 0.1004, -0.0835, -0.0273, -0.0121, 0.0496}};
