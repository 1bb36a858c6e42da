"""Seeded random scorecards."""

import random

import rulec
from tests.support.generate import LABELS, RandomPolicy, literal, quoted, random_clause


def random_card(seed):
    """With few distinct points, so that ties are common."""
    rng, kinds = random.Random(seed), RandomPolicy(seed).kinds
    labels, link = list(map(literal, LABELS[seed % 3])), "share" if seed % 4 == 3 else "softmax"
    lines = [f"INPUT {quoted(name, '`')} {kind}" for name, kind in kinds.items()]
    lines += [f"TARGET y IN ({', '.join(labels)}) SCORECARD {link} TIES TO ({rng.choice(labels)})"]

    def points():
        chosen = rng.sample(labels, rng.randint(0, 2))
        return ", ".join(f"{rng.choice([0.1, 0.2, 0.3, 1, 900])} TO {each}" for each in chosen) or "NOTHING"

    for number in range(4):
        lines.append(f"LIST {number}")
        for _ in range(rng.randint(0, 3)):
            tests = [random_clause(rng, *each)[0] for each in rng.sample(list(kinds.items()), 2)]
            lines.append(f"IF {' AND '.join(tests)} THEN ADD {points()}")
        lines.append(f"OTHERWISE ADD {points()}")
    if seed % 4 == 1:
        means, variances = (", ".join(f"{each}: {rng.choice([1e-9, 2, 3e7])}" for each in labels) for _ in range(2))
        lines.append(f"NORMAL {quoted(next(iter(kinds)), '`')} MEAN ({means}) VARIANCE ({variances})")
    return rulec.parse("\n".join(lines))
