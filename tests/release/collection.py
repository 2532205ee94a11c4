"""The made-up notes that the stored models were fitted to."""

import csv

import numpy as np

SUBJECTS = {
    "bees": "hive queen drone nectar pollen swarm comb honey wax clover larva forager smoker brood",
    "bread": "flour yeast dough crust oven loaf starter rye crumb gluten salt bran baguette café",
    "sailing": "mast keel rudder tide harbour anchor jib hull buoy wind chart rope sail compass",
    "stars": "comet orbit planet lens nebula moon eclipse galaxy mirror dusk meteor tripod sky sun",
}
EVERYDAY = "morning winter village friend notebook weather mistake summer"
SENTENCES = (
    "The {} is behind the {}, and so is the {}.",
    "Without a {} there is no {} for the {}.",
    "We had the {} before the {}, but not the {}.",
    "Is the {} above the {} or under the {}?",
)
N_NOTES, N_UNLINKED, N_LATER = 128, 8, 4


def write_collection(folder):
    """Notes cite their subject's first two notes most. Only a ranker can learn that."""
    rng = np.random.default_rng(0)
    subjects, notes = list(SUBJECTS), []
    for row in range(N_NOTES + N_LATER):
        subject = subjects[row % 4]
        own = SUBJECTS[subject].split()
        words = [*rng.choice(own, 5).tolist() * 2, *own, f"{own[1]}s", *EVERYDAY.split()]
        words += SUBJECTS[rng.choice(subjects)].split()[:4]
        text = " ".join(
            rng.choice(SENTENCES).format(*rng.choice(words, 3)) for _ in range(rng.integers(4, 10))
        )
        title = "The {} and the {}".format(*rng.choice(own, 2, replace=False))
        notes.append((f"{subject}-{row // 4}", title, text, f"https://example.org/{row}"))
    rows = np.arange(N_NOTES - N_UNLINKED)
    chance = np.where(rows[:, None] % 4 == rows % 4, np.where(rows < 8, 0.7, 0.05), 0.002)
    linked = (rng.random(chance.shape) < chance) & (rows[:, None] != rows)
    links = [(notes[a][0], notes[b][0], 1 + (a + b) % 5 // 4) for a, b in np.argwhere(linked)]
    for name, header, table in (
        ("notes", "id title text url", notes[:N_NOTES]),
        ("later", "id title text url", notes[N_NOTES:]),
        ("links", "source target weight", links),
    ):
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([header.split(), *table])
