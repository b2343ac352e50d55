"""The solver at TACRED's size and at a tenth of its rows, on synthetic vectors."""

import sys

import numpy as np
from measuring import run_measured, timed

SIZES = {"train": 68_124, "dev": 22_631, "test": 15_509}
WIDTH = 2_000
CLASSES = (2, 17, 10, 10, 2, 2, 45, 45, 45, 45, 10, 6, 5, 5)


def synthetic(share):
    """Variances that fall as 1 / rank, along random axes; skewed, noisy, linear labels."""
    generator = np.random.default_rng(0)
    spectrum = np.arange(1, WIDTH + 1, dtype=np.float32) ** -0.5
    mixing = spectrum[:, None] * np.linalg.qr(generator.standard_normal((WIDTH, WIDTH), "f4")).Q
    rules = [1.5 * generator.standard_normal((WIDTH, classes), "f4") for classes in CLASSES]
    vectors, labels = {}, {task: {} for task in range(len(CLASSES))}
    for split, size in SIZES.items():
        vectors[split] = rows = np.empty((int(size * share), WIDTH), np.float32)
        for block in np.array_split(rows, 16):
            block[:] = generator.standard_normal(block.shape, "f4") @ mixing
        for task, rule in enumerate(rules):
            logits = rows @ rule - 2 * np.log(np.arange(1, rule.shape[1] + 1))
            labels[task][split] = (logits + generator.gumbel(size=logits.shape)).argmax(1).tolist()
    return vectors, labels


if len(sys.argv) > 1:
    import probing

    seconds, results = timed(probing.probe, *synthetic(float(sys.argv[1])))
    accuracy = np.mean([result.accuracy for result in results.values()])
    print(seconds, accuracy, sum(result.converged for result in results.values()))
else:
    times = []
    for share in (0.1, 1):
        _, memory, output = run_measured(sys.executable, __file__, share)
        seconds, accuracy, converged = map(float, output.split())
        times.append(seconds)
        print(
            f"{int(SIZES['train'] * share):,} x {WIDTH:,}: {seconds:.0f} s, peak {memory:.2f} GB "
            f"with the vectors, mean accuracy {accuracy:.1f}, "
            f"{converged:.0f} of {len(CLASSES)} converged"
        )
    print(f"ten times the rows take {times[1] / times[0]:.1f} times as long")
