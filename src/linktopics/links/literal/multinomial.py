"""Drawing from a conditional that is known up to a constant."""

import math

from linktopics.base.arrays import FloatArray
from linktopics.base.kernel import Stream, kernel, uniform


@kernel(inline=True)
def draw_from_logs(logs: FloatArray, stream: Stream) -> int:
    """An index, with a probability in proportion to exp(`logs`). It overwrites `logs`."""
    largest, total = -math.inf, 0.0
    for log in logs:
        largest = max(largest, log)
    for index in range(len(logs)):
        total += math.exp(logs[index] - largest)
        logs[index] = total
    target = uniform(stream) * total
    for index in range(len(logs) - 1):
        if target < logs[index]:
            return index
    return len(logs) - 1
