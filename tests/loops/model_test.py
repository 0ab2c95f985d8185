"""Usage: model_test.py MARGAY, with bench/ on the Python path.

The vote model stays near the times that an H100 took, on the cases that it was not fitted to.
"""

import sys
import tempfile
from pathlib import Path

from votes import RECORDED, mean_error, read_times, translate

with tempfile.TemporaryDirectory() as folder:
    predicted = translate(sys.argv[1], Path(folder))
error = mean_error(predicted, read_times(RECORDED.read_text()), held_out=True)
print(f"mean error {error:.1%}")
sys.exit(error > 0.1)
